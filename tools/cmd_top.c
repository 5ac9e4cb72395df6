#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/libc.h"
#include "record/session/settings.h"
#include "report/cli/live.h"
#include "tools/join/child.h"

#define MOST_SHOWN (8 * EP_KIB) /* Of what was said behind the browser. */

struct settings {
	ep_string_vec target, recording, reporting;
	uint64_t interval_ns;
	bool stdio;
	/* Values are checked into these before anything is started. */
	struct ep_record_settings record;
	struct ep_request request;
	struct ep_live_options live;
};

#define AT(member) offsetof(struct settings, member)
#define KEPT_IN(words, ...)            \
	&(const struct ep_forwarding)  \
	{                              \
		AT(words), __VA_ARGS__ \
	}

static const struct ep_option options[] = {
	{ 'd', "interval", "TIME", ep_set_seconds, AT(interval_ns),
	  "refresh this often (default: 1s)" },
	{ 0, "stdio", NULL, ep_set_true, AT(stdio),
	  "print a table at each interval, as without a terminal" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "View", options },
	{ NULL, ep_live_option_table, AT(live), KEPT_IN(reporting, .except = "follow") },
	{ NULL, ep_request_row_option_table, AT(request),
	  KEPT_IN(reporting, .only = "sort children percent-limit") },
	{ "Target (default: the command, or else the whole machine)", ep_target_option_table,
	  AT(record.target), KEPT_IN(target, .only = "pid tid uid all-cpus cpu") },
	{ NULL, ep_target_option_table, AT(record.target), KEPT_IN(recording) },
	{ "Events", ep_event_option_table, AT(record.events), KEPT_IN(recording) },
	{ "Sampling", ep_sampling_option_table, AT(record.sampling), KEPT_IN(recording) },
	{ NULL, ep_record_control_option_table, AT(record),
	  KEPT_IN(recording, .except = "repeat overwrite") },
	{ 0 },
};

static const struct ep_command command = {
	.name = "top",
	.usage = "[OPTIONS] [-- COMMAND [ARGUMENT...]]",
	.description =
		"Shows where the last seconds went, and keeps that up to date. In the browser, "
		"p pauses, w saves the window as a recording, and q ends it and the command.\n"
		"It is 'evprof record -o -' piped into 'evprof report --follow', which have "
		"more options.",
	.examples = "evprof top -p nginx\n"
		    "evprof top --runtime python -- python3 job.py\n"
		    "evprof top --stdio --interval 5 -a",
	.groups = groups,
	.runs_program = true,
};

static void show_the_end_of(int fd)
{
	char text[MOST_SHOWN];
	uint64_t size = (uint64_t)EP_MAX(lseek(fd, 0, SEEK_END), 0);
	ssize_t got = ep_pread_full(fd, text, sizeof(text), size - EP_MIN(size, sizeof(text)));
	fwrite(text, 1, (size_t)EP_MAX(got, 0), stderr);
}

static pid_t start_recorder(struct settings *settings, char **words, struct ep_child child,
			    struct ep_error *err)
{
	/* Small tables keep each refresh cheap. The browser finds its own lines. */
	ep_child_add(&child, "--output=-");
	ep_child_add(&child, "--no-lines");
	ep_child_add(&child, "--table-limit=16M");
	if (!settings->target.count && !*words)
		ep_child_add(&child, "--all-cpus");
	ep_child_add_all(&child, &settings->target);
	ep_child_add_all(&child, &settings->recording);
	ep_child_add(&child, "--");
	for (; *words; words++)
		ep_child_add(&child, *words);
	return ep_child_start(&child, err);
}

static pid_t start_viewer(struct settings *settings, int in, struct ep_error *err)
{
	struct ep_child child = { "report", .in = in, .out = STDOUT_FILENO, .errors = STDERR_FILENO,
				  .ends_with_parent = true };
	ep_child_add(&child, "--follow");
	ep_child_add(&child, "--input=-");
	if (settings->stdio)
		ep_child_add(&child, "--stdio");
	if (settings->interval_ns)
		ep_vec_push(&child.words,
			    ep_format("--interval=%" PRIu64 "ns", settings->interval_ns));
	ep_child_add_all(&child, &settings->reporting);
	return ep_child_start(&child, err);
}

/* Returns the exit status, or -1. */
static int top(struct settings *settings, char **words, struct ep_error *err)
{
	bool has_browser = !settings->stdio && isatty(STDOUT_FILENO);
	EP_AUTO_CLOSE int said = has_browser ? ep_open_temporary() : dup(STDERR_FILENO);
	int ends[2];
	if (said < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "check TMPDIR, and ulimit -n",
			       "cannot make a pipe and a temporary file");
	ep_catch_interrupts();
	pid_t recorder = start_recorder(settings, words,
					(struct ep_child){ "record", .out = ends[1], .errors = said,
							   .ends_with_parent = true },
					err);
	close(ends[1]);
	if (recorder < 0)
		return -1;
	/* If it cannot begin, its own message says why. */
	struct pollfd stream = { ends[0], POLLIN };
	while (poll(&stream, 1, -1) < 0 && !ep_interrupt())
		continue;
	pid_t viewer = stream.revents & POLLIN ? start_viewer(settings, ends[0], err) : 0;
	int viewed = viewer > 0 ? ep_child_wait(viewer) : viewer;
	int recorded = 0;
	bool has_ended = waitpid(recorder, &recorded, viewer || ep_interrupt() ? WNOHANG : 0) > 0;
	if (!has_ended && (has_browser || viewed || ep_interrupt()))
		kill(recorder, SIGTERM);
	for (char rest[PIPE_BUF]; TEMP_FAILURE_RETRY(read(ends[0], rest, sizeof(rest))) > 0;)
		continue;
	recorded = has_ended ? WEXITSTATUS(recorded) : ep_child_wait(recorder);
	if (has_browser)
		show_the_end_of(said);
	if (ep_interrupt())
		return 128 + ep_interrupt();
	return viewed || (has_browser && !has_ended) ? viewed : recorded;
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	struct ep_error err;
	int status = top(&settings, argv + first, &err);
	ep_string_vec_free(&settings.target);
	ep_string_vec_free(&settings.recording);
	ep_string_vec_free(&settings.reporting);
	ep_record_settings_free(&settings.record);
	ep_request_free(&settings.request);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
