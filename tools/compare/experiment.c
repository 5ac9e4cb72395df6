#include "tools/compare/experiment.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <paths.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/number.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "lib/base/secrets.h"
#include "lib/base/shell.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"
#include "tools/join/child.h"

#define SIDES 2
#define FIRST_LOOK 4
#define FEWEST_PAIRS 2
#define MOST_PAIRS 5000
#define ROOM_FOR_A_RUN (256 * EP_KIB)
#define MOST_OUTPUT_SHOWN (64 * EP_KIB)

static const char *const side_names[SIDES] = { "base", "new" };

struct session {
	const struct ep_experiment *asked;
	ep_string_vec commands[SIDES]; /* Expanded, so never to be stored or printed. */
	char *scratch;
	int log; /* The output of the last child. */
	size_t pairs;
	uint64_t start_ns;
	struct ep_terminal terminal;
	char *outcome; /* Of the last look. */
};

static void show_progress(const struct session *s, bool is_done)
{
	if (s->asked->quiet || !s->terminal.present)
		return;
	EP_AUTO_BUFFER ep_buffer fitted = { 0 };
	EP_AUTO_FREE char *line =
		ep_format("%zu runs a side in %s. %s", s->pairs,
			  ep_show_duration(ep_now_ns() - s->start_ns).text, s->outcome ?: "");
	EP_AUTO_FREE char *safe = ep_text_safe(is_done ? "" : line);
	ep_text_fit(&fitted, safe, s->terminal.width - 1);
	fprintf(stderr, "\r\033[K%s", ep_buffer_string(&fitted));
}

static int run_logged(struct session *s, struct ep_child *child, struct ep_error *err)
{
	ep_close(&s->log);
	child->out = child->errors = s->log = ep_open_temporary();
	if (s->log >= 0)
		return ep_child_run(child, err);
	ep_string_vec_free(&child->words);
	return ep_fail(err, EP_ERR_SYSTEM, errno, "set TMPDIR", "cannot make a temporary file");
}

static void show_log(const struct session *s)
{
	show_progress(s, true);
	uint64_t size = (uint64_t)EP_MAX(lseek(s->log, 0, SEEK_END), 0);
	size_t shown = EP_MIN(size, MOST_OUTPUT_SHOWN);
	EP_AUTO_FREE char *text = ep_alloc(shown + 1);
	if (shown < size)
		ep_say("showing the last %s of the output", ep_show_size(shown).text);
	if (ep_pread_full(s->log, text, shown, size - shown) == (ssize_t)shown)
		fwrite(text, 1, shown, stderr);
}

static char *file_of(const struct session *s, int side, size_t run)
{
	return ep_format("%s/%s-%zu.evp", s->scratch, side_names[side], run);
}

static int prepare(struct session *s, int side, struct ep_error *err)
{
	const ep_string_vec *preparations = &s->asked->preparations;
	if (!preparations->count)
		return 0;
	struct ep_child child = { _PATH_BSHELL };
	ep_child_add(&child, "-c");
	ep_child_add(&child, preparations->items[(size_t)side % preparations->count]);
	int status = run_logged(s, &child, err);
	if (status <= 0 || ep_interrupt())
		return EP_MIN(status, 0);
	show_log(s);
	return ep_fail(err, EP_ERR_SYSTEM, 0, NULL,
		       "the --prepare command of the %s side ended with status %d",
		       side_names[side], status);
}

/* Whether it is the command's own status, and not that of a recorder which failed to run it. */
static bool is_own_status(int status)
{
	return status < EP_EXIT_OWN_FAILURE || status > 128;
}

/* An interrupted run is no failure, and is never read. */
static int record(struct session *s, int side, struct ep_error *err)
{
	struct ep_child child = { "record" };
	ep_child_add_all(&child, &s->asked->record_options);
	ep_child_add(&child, "-qo");
	ep_vec_push(&child.words, file_of(s, side, s->pairs));
	ep_child_add(&child, "--expand");
	ep_child_add(&child, "--");
	ep_child_add(&child, s->asked->commands[side]);
	int status = run_logged(s, &child, err);
	if (status <= 0 || ep_interrupt() || (s->asked->ignore_failure && is_own_status(status)))
		return EP_MIN(status, 0);
	show_log(s);
	EP_AUTO_FREE char *command = ep_mask_line(s->asked->commands[side]);
	return ep_fail(err, EP_ERR_SYSTEM, 0,
		       is_own_status(status) ? "if it is meant to, pass --ignore-failure" : NULL,
		       "the %s command, %s, ended with status %d", side_names[side], command,
		       status);
}

static int record_pair(struct session *s, int first, struct ep_error *err)
{
	show_progress(s, false);
	for (int turn = 0; turn < SIDES && !ep_interrupt(); turn++)
		if (prepare(s, first ^ turn, err) < 0 ||
		    (!ep_interrupt() && record(s, first ^ turn, err) < 0))
			return -1;
	return 0;
}

static struct ep_child new_diff(const struct session *s)
{
	struct ep_child child = { "diff", .out = STDOUT_FILENO, .errors = STDERR_FILENO };
	ep_child_add(&child, "--sequential");
	ep_child_add_all(&child, &s->asked->diff_options);
	return child;
}

static struct ep_child diff_of_runs(const struct session *s)
{
	struct ep_child child = new_diff(s);
	for (int side = 0; side < SIDES; side++) {
		ep_vec_push(&child.words, ep_format("--%s", side_names[side]));
		for (size_t run = 0; run < s->pairs; run++)
			ep_vec_push(&child.words, file_of(s, side, run));
	}
	return child;
}

/* Returns whether more runs are of no use, or -1. */
static int look(struct session *s, struct ep_error *err)
{
	struct ep_child child = diff_of_runs(s);
	EP_AUTO_FREE char *path = ep_format("%s/look.json", s->scratch);
	ep_child_add(&child, "--format=json");
	ep_vec_push(&child.words, ep_format("--output=%s", path));
	int status = run_logged(s, &child, err);
	if (status < 0 || ep_interrupt())
		return EP_MIN(status, 0);
	if (status != EP_EXIT_OK && status != EP_EXIT_GATE) {
		show_log(s);
		return ep_fail(err, EP_ERR_FORMAT, 0, NULL, "the runs cannot be compared");
	}
	json_t *result = json_load_file(path, 0, NULL);
	free(s->outcome);
	s->outcome = ep_strdup(json_string_value(json_object_get(result, "outcome")) ?: "");
	bool is_settled = json_is_true(json_object_get(result, "settled"));
	json_decref(result);
	return is_settled;
}

/* Returns why it ended, or NULL. */
static const char *record_until_clear(struct session *s, struct ep_error *err)
{
	for (uint64_t i = 0; i < s->asked->warmups; i++)
		if (record_pair(s, 0, err) < 0)
			return NULL;
	uint64_t dice = ep_now_ns();
	int first = 0;
	for (size_t next_look = FIRST_LOOK; s->pairs < MOST_PAIRS;) {
		/* Each two pairs are ABBA or BAAB, so that a steady drift hits both sides alike. */
		dice = dice * 6364136223846793005u + 1442695040888963407u;
		first = s->pairs % 2 ? !first : (int)(dice >> 63);
		if (record_pair(s, first, err) < 0)
			return NULL;
		if (ep_interrupt())
			return "it was interrupted";
		if (++s->pairs >= FEWEST_PAIRS &&
		    ep_now_ns() - s->start_ns >= s->asked->max_time_ns)
			return "--max-time has passed";
		if (s->pairs < next_look)
			continue;
		/* Each check reads every run so far, so checks become rarer. */
		next_look += 2 * (1 + s->pairs / 20);
		int is_settled = look(s, err);
		if (is_settled)
			return is_settled < 0 ? NULL : "the answer is clear";
	}
	return "that is the most that it takes";
}

/* What the last child said as it failed. Returns a new string, which may be empty. */
static char *last_words(const struct session *s)
{
	char tail[sizeof(struct ep_error)] = "";
	off_t size = lseek(s->log, 0, SEEK_END), wanted = EP_MIN(size, (off_t)sizeof(tail) - 1);
	if (wanted > 0) /* Without the last newline. */
		ep_pread_full(s->log, tail, (size_t)wanted - 1, (uint64_t)(size - wanted));
	const char *newline = strrchr(tail, '\n'), *line = newline ? newline + 1 : tail;
	return ep_strdup(ep_starts_with(line, "evprof: ") ? line + strlen("evprof: ") : line);
}

static int must_succeed(struct session *s, struct ep_child *child, struct ep_error *err)
{
	int status = run_logged(s, child, err);
	if (status <= 0 || status == EP_EXIT_GATE)
		return EP_MIN(status, 0);
	/* The verdict comes between this and the error, so the error must hold the cause. */
	EP_AUTO_FREE char *cause = last_words(s);
	if (*cause)
		return ep_fail(err, EP_ERR_SYSTEM, 0, NULL, "cannot keep the results: %s", cause);
	return ep_fail(err, EP_ERR_SYSTEM, 0, NULL,
		       "cannot keep the results: evprof %s ended with status %d", child->command,
		       status);
}

static int merge_side(struct session *s, int side, const char *directory, struct ep_error *err)
{
	struct ep_child child = { "convert" };
	ep_vec_push(&child.words, ep_format("--output=%s/%s.evp", directory, side_names[side]));
	for (size_t run = 0; run < s->pairs; run++)
		ep_vec_push(&child.words, file_of(s, side, run));
	return must_succeed(s, &child, err);
}

static struct ep_child final_diff(const struct session *s, const char *directory)
{
	struct ep_child child = new_diff(s);
	child.directory = directory;
	ep_child_add(&child, "base.evp");
	ep_child_add(&child, "new.evp");
	return child;
}

static int keep_results(struct session *s, const char *directory, struct ep_error *err)
{
	if (merge_side(s, 0, directory, err) < 0 || merge_side(s, 1, directory, err) < 0)
		return -1;
	static const char *const kept[][2] = { { "--format=html", "--output=diff.html" },
					       { "--format=markdown", "--output=diff.md" } };
	for (size_t i = 0; s->asked->directory && i < EP_ARRAY_LEN(kept); i++) {
		struct ep_child child = final_diff(s, directory);
		ep_child_add(&child, kept[i][0]);
		ep_child_add(&child, kept[i][1]);
		if (must_succeed(s, &child, err) < 0)
			return -1;
	}
	return 0;
}

/* A full disk makes any child fail, and its log cannot say so. If that is the case, this puts it in
 * place of the child's failure. */
static bool blame_full_scratch(struct ep_error *err)
{
	signal(SIGXFSZ, SIG_IGN);
	EP_AUTO_CLOSE int fd = ep_open_temporary();
	int cause = fd < 0 ? errno : posix_fallocate(fd, 0, ROOM_FOR_A_RUN);
	if (cause != ENOSPC && cause != EDQUOT)
		return false;
	errno = cause;
	return ep_fail_write(err, EP_TEMPORARY_NAME);
}

/* The verdict needs no room on any disk, so it is printed even if the results cannot be kept. */
static int conclude(struct session *s, struct ep_error *err)
{
	const char *directory = s->asked->directory ?: s->scratch;
	bool is_kept = keep_results(s, directory, err) == 0;
	if (!is_kept)
		blame_full_scratch(err);
	struct ep_child child = is_kept ? final_diff(s, directory) : diff_of_runs(s);
	int status = ep_child_run(&child, err);
	return is_kept || !s->asked->directory ? status : -1;
}

/* The files are written by other commands, which do not know what these two are given. */
static int check_outputs(struct session *s, struct ep_error *err)
{
	static const char *const names[] = { "base.evp", "new.evp", "diff.html", "diff.md" };
	sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);
	int status = 0;
	for (size_t i = 0; !status && i < SIDES * EP_ARRAY_LEN(names); i++) {
		EP_AUTO_FREE char *path = ep_format("%s/%s", s->asked->directory, names[i / SIDES]);
		EP_CLEANUP(ep_output_discard) struct ep_output out = { 0 };
		struct ep_output_options options = { path,
						     .command = s->commands[i % SIDES].items };
		status = ep_path_is_stream(path) ? 0 : ep_output_open(&out, &options, err);
	}
	signal(SIGXFSZ, inherited);
	return status;
}

static int make_directories(struct session *s, struct ep_error *err)
{
	const char *kept = s->asked->directory;
	if (kept && ((mkdir(kept, 0777) < 0 && errno != EEXIST) || access(kept, W_OK | X_OK) < 0))
		return ep_fail(err, EP_ERR_SYSTEM, errno, "give -o a folder that you may write to",
			       "cannot use the folder %s", kept);
	if (kept && check_outputs(s, err) < 0)
		return -1;
	s->scratch = ep_format("%s/evprof-compare-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (mkdtemp(s->scratch))
		return 0;
	ep_error_set(err, EP_ERR_SYSTEM, errno, "set TMPDIR", "cannot make %s", s->scratch);
	free(s->scratch);
	s->scratch = NULL;
	return -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void free_session(struct session *s)
{
	if (s->scratch)
		nftw(s->scratch, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	for (int side = 0; side < SIDES; side++)
		ep_string_vec_free(&s->commands[side]);
	ep_close(&s->log);
	free(s->scratch);
	free(s->outcome);
}

int ep_experiment_run(const struct ep_experiment *experiment, struct ep_error *err)
{
	EP_CLEANUP(free_session)
	struct session s = { experiment, .log = -1, .start_ns = ep_now_ns(),
			     .terminal = ep_terminal_of(stderr) };
	for (int side = 0; side < SIDES; side++) {
		if (ep_shell_expand(&s.commands[side], experiment->commands[side], err) < 0)
			return -1;
		ep_vec_push(&s.commands[side], NULL);
	}
	if (experiment->preparations.count > SIDES)
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "give it once for both sides, or once for each",
			       "--prepare was given %zu times", experiment->preparations.count);
	ep_catch_interrupts();
	const char *reason = make_directories(&s, err) < 0 ? NULL : record_until_clear(&s, err);
	show_progress(&s, true);
	if (!reason && s.scratch && blame_full_scratch(err) && s.pairs >= FEWEST_PAIRS) {
		struct ep_child verdict = diff_of_runs(&s);
		ep_child_run(&verdict, err);
	}
	if (!reason)
		return -1;
	if (!experiment->quiet)
		ep_say("stopped after %zu runs a side and %s, as %s", s.pairs,
		       ep_show_duration(ep_now_ns() - s.start_ns).text, reason);
	int status = s.pairs ? conclude(&s, err) : 0;
	return status >= 0 && ep_interrupt() ? 128 + ep_interrupt() : status;
}
