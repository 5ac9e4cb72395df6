#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <paths.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/libc.h"
#include "lib/base/output.h"
#include "lib/base/reaper.h"
#include "record/session/settings.h"
#include "report/cli/live.h"
#include "tools/join/child.h"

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

static bool has_browser(const struct settings *settings)
{
	return !settings->stdio && isatty(STDOUT_FILENO) && EP_HAVE_NCURSES;
}

static void show_all_of(int fd)
{
	char text[PIPE_BUF];
	uint64_t shown = 0;
	for (ssize_t got; (got = ep_pread_full(fd, text, sizeof(text), shown)) > 0;
	     shown += (uint64_t)got)
		fwrite(text, 1, (size_t)got, stderr);
}

static pid_t start_recorder(struct settings *settings, char *const *words, struct ep_child child,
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

/* Only a recording tells which fields its tracepoints have, so this makes one of nothing.
 * Returns the status of a report on it, or -1. */
static int try_sort_key(struct settings *settings, const char *key, struct ep_error *err)
{
	EP_AUTO_CLOSE int file = ep_open_temporary();
	EP_AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (file < 0)
		return ep_fail_write(err, EP_TEMPORARY_NAME);
	pid_t recorder =
		start_recorder(settings, (char *const[]){ (char *)_PATH_BSHELL, NULL },
			       (struct ep_child){ "record", .out = file, .errors = nowhere }, err);
	if (recorder < 0 || ep_child_wait(recorder)) /* The real one will say what is wrong. */
		return recorder < 0 ? -1 : 0;
	struct ep_child report = { "report", .in = file, .out = nowhere, .errors = nowhere };
	ep_child_add(&report, "--input=-");
	ep_vec_push(&report.words, ep_format("--sort=%s", key));
	return ep_child_run(&report, err);
}

/* Finds every mistake that would end the view, before the command is started. */
static int check(struct settings *settings, char **words, struct ep_error *err)
{
	settings->record.command = *words ? words : NULL;
	settings->record.output = "-";
	if (ep_record_settings_check(&settings->record, err) < 0 ||
	    ep_request_complete(&settings->request, err) < 0)
		return -1;
	struct ep_sort sort = settings->request.loading.sort;
	for (size_t i = 0; *words && i < sort.count; i++) {
		int status = sort.keys[i] == &ep_tracepoint_field_key
				     ? try_sort_key(settings, sort.field_names[i], err)
				     : 0;
		if (status < 0 || status == EP_EXIT_USAGE)
			return status < 0 ? -1 : ep_sort_fail_unknown(sort.field_names[i], err);
	}
	/* The browser adds these. */
	return has_browser(settings) && (ep_sort_add(&sort, "tid", err) < 0 ||
					 ep_sort_add(&sort, "comm", err) < 0)
		       ? -1
		       : 0;
}

struct children {
	pid_t recorder, viewer; /* 0 once they have ended. */
	int recorded, viewed;	/* As waitpid() gives them. */
	int stream;		/* From the one to the other. */
};

/* An interrupt ends both. Without the recorder, the browser would show old samples as live. */
static void await_viewer(struct children *c, bool is_browser)
{
	while (c->viewer) {
		int status;
		pid_t ended = waitpid(-1, &status, 0);
		if (ended == c->viewer) {
			c->viewer = 0;
			c->viewed = status;
		} else if (ended == c->recorder) {
			c->recorder = 0;
			c->recorded = status;
			if (is_browser && WIFSIGNALED(status))
				kill(c->viewer, SIGTERM);
		} else if (ended < 0) {
			kill(c->viewer, SIGTERM);
			if (c->recorder)
				ep_child_interrupt(c->recorder);
		}
	}
}

/* It must not block on the pipe meanwhile. */
static void await_recorder(struct children *c)
{
	char rest[PIPE_BUF];
	for (ssize_t got; c->recorder && (got = read(c->stream, rest, sizeof(rest)));)
		if (got < 0)
			ep_child_interrupt(c->recorder);
	while (c->recorder && waitpid(c->recorder, &c->recorded, 0) < 0)
		ep_child_interrupt(c->recorder);
}

static int exit_status(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Returns the exit status, or -1. */
static int watch(struct settings *settings, struct children *c, const char *program,
		 struct ep_error *err)
{
	/* If the recorder cannot begin, its own message says why. */
	struct pollfd stream = { c->stream, POLLIN };
	while (poll(&stream, 1, -1) < 0)
		ep_child_interrupt(c->recorder);
	bool has_view = stream.revents & POLLIN && !ep_interrupt();
	if (has_view && (c->viewer = start_viewer(settings, c->stream, err)) < 0) {
		ep_error_print(err);
		c->viewer = 0;
		c->viewed = EP_EXIT_OWN_FAILURE << 8;
	}
	await_viewer(c, has_browser(settings));
	bool is_left_running = c->recorder && !ep_interrupt();
	bool has_quit = is_left_running && has_view && has_browser(settings) && !c->viewed;
	if (has_quit || (is_left_running && c->viewed && !program))
		kill(c->recorder, SIGTERM);
	else if (is_left_running && c->viewed)
		ep_say("the view has ended; waiting for %s to end", program);
	await_recorder(c);
	if (ep_interrupt())
		return 128 + ep_interrupt();
	if (WIFSIGNALED(c->recorded))
		return ep_fail(err, EP_ERR_SYSTEM, 0,
			       program ? "the command was left running" : NULL,
			       "the recorder died: %s", strsignal(WTERMSIG(c->recorded)));
	int recorded = has_quit || (c->viewed && !program) ? 0 : exit_status(c->recorded);
	return recorded ?: exit_status(c->viewed);
}

/* Returns the exit status, or -1. */
static int top(struct settings *settings, char **words, struct ep_error *err)
{
	bool hides_output = has_browser(settings);
	EP_AUTO_CLOSE int said = hides_output ? ep_open_temporary() : dup(STDERR_FILENO);
	int ends[2];
	if (said < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "check TMPDIR, and ulimit -n",
			       "cannot make a pipe and a temporary file");
	ep_catch_interrupts();
	/* The keyboard is the browser's. If this program is killed, a command runs on. */
	struct ep_child recorder = { "record", .out = ends[1], .errors = said,
				     .keeps_stdin = !hides_output || !isatty(STDIN_FILENO),
				     .ends_with_parent = !*words };
	struct children children = { start_recorder(settings, words, recorder, err),
				     .stream = ends[0] };
	close(ends[1]);
	int status = children.recorder < 0 ? -1 : watch(settings, &children, *words, err);
	close(ends[0]);
	if (hides_output)
		show_all_of(said);
	return status;
}

int main(int argc, char **argv)
{
	ep_reap_if_first_process();
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	struct ep_error err;
	int status =
		check(&settings, argv + first, &err) < 0 ? -1 : top(&settings, argv + first, &err);
	ep_string_vec_free(&settings.target);
	ep_string_vec_free(&settings.recording);
	ep_string_vec_free(&settings.reporting);
	ep_record_settings_free(&settings.record);
	ep_request_free(&settings.request);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
