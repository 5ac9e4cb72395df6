#include "lib/base/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define USUAL_WIDTH 80

static bool is_set(const char *value)
{
	return value && *value;
}

struct ep_terminal ep_terminal_of(FILE *stream)
{
	struct ep_terminal terminal = { .present = isatty(fileno(stream)), .width = SIZE_MAX };
	const char *kind = getenv("TERM"), *columns = getenv("COLUMNS");
	if (terminal.present) {
		struct winsize size = { 0 };
		ioctl(fileno(stream), TIOCGWINSZ, &size);
		terminal.width = size.ws_col ? size.ws_col : USUAL_WIDTH;
		terminal.color =
			!is_set(getenv("NO_COLOR")) && !(kind && strcmp(kind, "dumb") == 0);
	}
	if (columns && strtol(columns, NULL, 10) > 0)
		terminal.width = (size_t)strtol(columns, NULL, 10);
	return terminal;
}

const char *ep_style(const struct ep_terminal *terminal, enum ep_style style)
{
	static const char *const sequences[] = {
		[EP_STYLE_PLAIN] = "\033[m",   [EP_STYLE_BOLD] = "\033[1m",
		[EP_STYLE_DIM] = "\033[2m",    [EP_STYLE_RED] = "\033[31m",
		[EP_STYLE_GREEN] = "\033[32m", [EP_STYLE_YELLOW] = "\033[33m",
		[EP_STYLE_CYAN] = "\033[36m",
	};
	return terminal->color ? sequences[style] : "";
}

pid_t ep_pager_start(void)
{
	const char *command = getenv("EVPROF_PAGER") ? getenv("EVPROF_PAGER") : getenv("PAGER");
	if (!command)
		command = "command -v less >/dev/null && exec less || exec cat";
	int ends[2];
	if (!*command || !isatty(STDOUT_FILENO) || fflush(stdout) != 0 ||
	    pipe2(ends, O_CLOEXEC) < 0)
		return 0;

	pid_t pager = fork();
	if (pager == 0) {
		dup2(ends[0], STDIN_FILENO);
		/* Quit if the text fits the screen, pass colours through, and do not clear the
		 * screen. */
		setenv("LESS", "FRX", 0);
		execl("/bin/sh", "sh", "-c", command, (char *)NULL);
		_exit(127);
	}
	if (pager > 0) {
		dup2(ends[1], STDOUT_FILENO);
		/* The pager has the terminal now. Wait for it to end, whatever keys the user
		 * presses. */
		signal(SIGINT, SIG_IGN);
		signal(SIGPIPE, SIG_IGN);
	}
	close(ends[0]);
	close(ends[1]);
	return EP_MAX(pager, 0);
}

void ep_pager_wait(pid_t pager)
{
	if (!pager)
		return;
	fflush(stdout);
	clearerr(stdout); /* Leaving the pager early is no failure. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	waitpid(pager, NULL, 0);
}
