#include "lib/base/number.h"
#include "lib/base/output.h"
#include "report/cli/extension.h"
#include "report/cli/inputs.h"
#include "report/diff/compare.h"
#include "report/diff/options.h"
#include "report/diff/sides.h"
#include "report/diff/views.h"
#include "report/diff/wording.h"

struct settings {
	struct ep_sides sides;
	struct ep_inputs inputs;
	struct ep_diff_options diff;
	struct ep_diff_view_options view;
	const char *output;
	struct ep_output out;
};

#define AT(member) offsetof(struct settings, member)

static const struct ep_option options[] = {
	{ 0, "base", "FILE", ep_set_append, AT(sides.paths[EP_BASE]),
	  "a recording from before the change; repeat it, or list more files after it" },
	{ 0, "new", "FILE", ep_set_append, AT(sides.paths[EP_NEW]),
	  "a recording from after the change; likewise" },
	{ 0 },
};

static const struct ep_option output_options[] = {
	{ 'o', "output", "FILE", ep_set_string, AT(output), "write to this file" },
	{ 'f', "force", NULL, ep_set_nothing },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", options },
	{ NULL, ep_diff_option_table, AT(diff) },
	{ NULL, ep_diff_view_option_table, AT(view) },
	{ NULL, output_options },
	{ "Filters, for both sides", ep_filter_option_table, AT(inputs.filter) },
	{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
	  AT(inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "diff",
	.usage = "[OPTIONS] [BASE NEW | FILE]\n[OPTIONS] --base FILE... --new FILE...",
	.description =
		"Says what got slower or faster, function by function, and whether the change "
		"stands "
		"out from the noise. It learns the noise from several runs a side: use 'record "
		"--repeat', or several files. Files from 'stat record' are compared event by "
		"event.\n"
		"Without files, it compares the last two recordings: evprof.evp.old and "
		"evprof.evp. Given one file of folded stacks with two counts a line, it compares "
		"those.",
	.examples = "evprof diff main.evp branch.evp\n"
		    "evprof diff --fail-above 10% --format markdown main.evp branch.evp\n"
		    "evprof diff --format html -o diff.html main.evp branch.evp\n"
		    "evprof diff --base main-*.evp --new branch-*.evp",
	.groups = groups,
};

static int choose_files(struct settings *settings, char **arguments, struct ep_error *err)
{
	ep_string_vec *base = &settings->sides.paths[EP_BASE],
		      *new = &settings->sides.paths[EP_NEW];
	if (!*arguments && !base->count && !new->count) {
		ep_vec_push(base, ep_strdup(EP_DEFAULT_INPUT ".old"));
		ep_vec_push(new, ep_strdup(EP_DEFAULT_INPUT));
	}
	if (*arguments && !arguments[1] && !base->count && !new->count) {
		settings->sides.share_one_file = true;
		ep_vec_push(base, ep_strdup(*arguments));
	}
	for (int side = 0; side < EP_SIDES; side++)
		if (!settings->sides.paths[side].count && *arguments)
			ep_vec_push(&settings->sides.paths[side], ep_strdup(*arguments++));
	if (settings->diff.strict && settings->diff.fail_above < 0)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "--strict needs --fail-above");
	const char *remedy = "give BASE and NEW, or --base FILE... --new FILE...";
	if (*arguments)
		return ep_fail(err, EP_ERR_USAGE, 0, remedy, "which side is '%s' on?", *arguments);
	if (!base->count || !new->count)
		return ep_fail(err, EP_ERR_USAGE, 0, remedy, "the %s side has no recording",
			       ep_side_name(base->count ? EP_NEW : EP_BASE));
	size_t from_stdin = 0;
	for (int side = 0; side < EP_SIDES; side++)
		ep_vec_for(path, &settings->sides.paths[side])
			from_stdin += strcmp(*path, "-") == 0;
	if (from_stdin > 1)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "standard input can be read only once");
	return 0;
}

/* Turns "--base a b" into "--base a --base b", so that a shell's patterns can be used. */
static void repeat_side_options(ep_string_vec *words, char **argv)
{
	const char *side = NULL;
	size_t files = 0;
	for (bool options_ended = false; *argv; argv++) {
		options_ended |= strcmp(*argv, "--") == 0;
		if (options_ended || (**argv == '-' && (*argv)[1])) {
			bool is_side = strcmp(*argv, "--base") == 0 || strcmp(*argv, "--new") == 0;
			side = is_side && !options_ended ? *argv : NULL;
			files = 0;
		} else if (side && files++) {
			ep_vec_push(words, ep_strdup(side));
		}
		ep_vec_push(words, ep_strdup(*argv));
	}
	ep_vec_push(words, NULL);
}

static int open_output(struct settings *settings, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec inputs = { 0 };
	for (int side = 0; side < EP_SIDES; side++)
		ep_vec_for(path, &settings->sides.paths[side])
			ep_vec_push(&inputs, ep_strdup(*path));
	return ep_output_open(&settings->out,
			      &(struct ep_output_options){ settings->output, &inputs }, err);
}

static int print(const struct ep_comparison *comparison, struct settings *settings,
		 struct ep_error *err)
{
	static ep_diff_view *const views[] = {
		[EP_DIFF_FORMAT_TEXT] = ep_diff_text,	      [EP_DIFF_FORMAT_JSON] = ep_diff_json,
		[EP_DIFF_FORMAT_MARKDOWN] = ep_diff_markdown, [EP_DIFF_FORMAT_HTML] = ep_diff_html,
		[EP_DIFF_FORMAT_SVG] = ep_diff_svg,
	};
	if (comparison->of_counts && settings->view.format >= EP_DIFF_FORMAT_HTML)
		return ep_fail(err, EP_ERR_USAGE, 0, "use text, json or markdown",
			       "counts have no stacks to draw a flame graph from");
	if (!comparison->events.count && settings->view.format == EP_DIFF_FORMAT_SVG)
		return ep_fail(err, EP_ERR_FORMAT, 0, "use another format",
			       "there are no samples to draw a flame graph from");
	FILE *out = settings->out.stream;
	settings->view.terminal = ep_terminal_of(out);
	settings->view.notes = &settings->inputs.notes;
	pid_t pager = out == stdout && settings->view.format == EP_DIFF_FORMAT_TEXT
			      ? ep_pager_start()
			      : 0;
	views[settings->view.format](comparison, &settings->view, out);
	ep_pager_wait(pager);
	return ep_output_commit(&settings->out, err);
}

/* Returns the exit status, or -1. */
static int compare(struct settings *settings, struct ep_error *err)
{
	struct ep_profile *profiles = settings->sides.profiles;
	EP_CLEANUP(ep_comparison_free) struct ep_comparison comparison = { 0 };
	bool failed = ep_compare(&comparison, profiles, settings->sides.costs, &settings->diff,
				 &settings->inputs.filter, err) < 0 ||
		      print(&comparison, settings, err) < 0;
	bool recovered = false;
	for (int side = 0; side < EP_SIDES; side++)
		recovered |= ep_profile_conclude(&profiles[side], &settings->inputs) != EP_EXIT_OK;
	if (failed)
		return -1;
	ep_notes_print(&comparison.warnings);
	/* A log that shows only stderr should still say why the job failed. */
	if ((ep_diff_fails(&comparison) || comparison.gate.undecided) &&
	    (settings->output || settings->view.format != EP_DIFF_FORMAT_TEXT)) {
		EP_AUTO_BUFFER ep_buffer outcome = { 0 };
		ep_diff_say_outcome(&outcome, &comparison);
		ep_say("%s", ep_buffer_string(&outcome));
	}
	return recovered		    ? EP_EXIT_RECOVERED
	       : ep_diff_fails(&comparison) ? EP_EXIT_GATE
					    : EP_EXIT_OK;
}

int main(int argc, char **argv)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	repeat_side_options(&words, argv);
	struct settings settings = { .diff = EP_DIFF_DEFAULTS, .view.format = EP_FORMAT_UNSET };
	int first = ep_command_parse(&command, (int)words.count - 1, words.items, &settings);
	ep_json_init();

	struct ep_error err;
	bool failed = ep_format_by_extension(&settings.view.format, settings.output,
					     EP_DIFF_FORMATS, &err) < 0 ||
		      choose_files(&settings, words.items + first, &err) < 0 ||
		      open_output(&settings, &err) < 0 ||
		      ep_sides_load(&settings.sides, &settings.inputs, &settings.diff, &err) < 0;
	int status = failed ? -1 : compare(&settings, &err);
	ep_output_discard(&settings.out);
	ep_sides_free(&settings.sides);
	ep_inputs_free(&settings.inputs);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
