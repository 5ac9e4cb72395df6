#include "tools/join/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/options.h"
#include "lib/base/programs.h"
#include "lib/base/relay.h"

static volatile sig_atomic_t interrupt, is_by_key;
static struct ep_relay relay;

static void note_interrupt(int number, siginfo_t *origin, void *context)
{
	is_by_key = number == SIGINT && origin->si_code == SI_KERNEL;
	interrupt = number;
}

static void stop_relay(void)
{
	ep_relay_stop(&relay);
}

void ep_catch_interrupts(void)
{
	signal(SIGCHLD, SIG_DFL); /* If it is ignored, the kernel keeps no exit status. */
	ep_relay_start(&relay);
	atexit(stop_relay);
	const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction before,
		action = { .sa_sigaction = note_interrupt, .sa_flags = SA_SIGINFO };
	for (size_t i = 0; i < EP_ARRAY_LEN(numbers); i++)
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

int ep_interrupt(void)
{
	return interrupt;
}

void ep_child_add(struct ep_child *child, const char *word)
{
	ep_vec_push(&child->words, ep_strdup(word));
}

void ep_child_add_all(struct ep_child *child, const ep_string_vec *words)
{
	ep_vec_for(word, words)
		ep_child_add(child, *word);
}

static _Noreturn void become(const struct ep_child *child, char *path)
{
	char **argv = ep_alloc_zeroed(child->words.count + 2, sizeof(*argv));
	argv[0] = path;
	for (size_t i = 0; i < child->words.count; i++)
		argv[i + 1] = child->words.items[i];
	int in = child->in || child->keeps_stdin ? child->in
						 : open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (child->ends_with_parent)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (dup2(in, STDIN_FILENO) >= 0 && dup2(child->out, STDOUT_FILENO) >= 0 &&
	    dup2(child->errors, STDERR_FILENO) >= 0 &&
	    (!child->directory || chdir(child->directory) == 0))
		execv(path, argv);
	ep_say("cannot run %s: %s", path, strerror(errno));
	_exit(EP_EXIT_OWN_FAILURE);
}

pid_t ep_child_start(struct ep_child *child, struct ep_error *err)
{
	EP_AUTO_FREE char *path = *child->command == '/' ? ep_strdup(child->command)
							 : ep_program_path(child->command, err);
	pid_t pid = path ? fork() : -1;
	if (pid == 0)
		become(child, path);
	int cause = errno;
	ep_string_vec_free(&child->words);
	if (pid < 0)
		return path ? ep_fail(err, EP_ERR_SYSTEM, cause, NULL, "cannot start %s", path)
			    : -1;
	return pid;
}

void ep_child_interrupt(pid_t pid)
{
	if (!is_by_key) /* The terminal sends Ctrl-C to the child too. */
		ep_relay_signal(&relay, pid, interrupt);
}

int ep_child_wait(pid_t pid)
{
	int status = 0;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		ep_child_interrupt(pid);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int ep_child_run(struct ep_child *child, struct ep_error *err)
{
	pid_t pid = ep_child_start(child, err);
	return pid < 0 ? -1 : ep_child_wait(pid);
}
