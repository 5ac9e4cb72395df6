#include "format/json.h"
#include "lib/base/output.h"
#include "report/views/view.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_FOLDED
};

struct settings {
	struct ep_inputs inputs;
	struct ep_view_options view;
	const char *sort, *output;
	enum format format;
};

#define AT(member) offsetof(struct settings, member)

static const struct ep_option options[] = {
	{ 's', "sort", "KEYS", ep_set_string, AT(sort),
	  "tell rows apart by these: comm, pid, tid, cpu, run, dso, symbol, inline, srcfile, "
	  "srcline (default: comm,dso,symbol)" },
	{ 'n', "show-nr-samples", NULL, ep_set_true, AT(view.show_samples),
	  "show the number of samples" },
	{ 0, "percent-limit", "PERCENT", ep_set_percent, AT(view.percent_limit),
	  "leave out rows with a smaller share" },
	{ 0, "format", "text|json|folded", ep_set_choice, AT(format),
	  "how to print (default: text)" },
	{ 'o', "output", "FILE", ep_set_string, AT(output), "write to this file" },
	{ 0, "stdio", NULL, ep_set_nothing },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(inputs) },
	{ NULL, options },
	{ "Filters", ep_filter_option_table, AT(inputs.filter) },
	{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
	  AT(inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "report",
	.usage = "[OPTIONS] [FILE...]",
	.description = "Shows where the samples fell: one histogram per event. Self is the cost of "
		       "a function's own code, "
		       "and Total adds what it called. Several files are summed.",
	.examples = "evprof report\nevprof report --sort dso -n run.evp\nevprof report --format "
		    "folded >stacks.txt",
	.groups = groups,
};

static int print(const struct ep_profile *profile, struct settings *settings, struct ep_error *err)
{
	static void (*const views[])(const struct ep_profile *, const struct ep_view_options *,
				     FILE *) = {
		[FORMAT_TEXT] = ep_view_text,
		[FORMAT_JSON] = ep_view_json,
		[FORMAT_FOLDED] = ep_view_folded,
	};
	EP_CLEANUP(ep_output_discard) struct ep_output out = { 0 };
	if (ep_output_open(&out, settings->output, 0666, err) < 0)
		return -1;
	settings->view.terminal = ep_terminal_of(out.stream);
	settings->view.notes = &settings->inputs.notes;
	pid_t pager =
		out.stream == stdout && settings->format == FORMAT_TEXT ? ep_pager_start() : 0;
	views[settings->format](profile, &settings->view, out.stream);
	ep_pager_wait(pager);
	return ep_output_commit(&out, err);
}

int main(int argc, char **argv)
{
	struct settings settings = { .sort = "comm,dso,symbol" };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();

	struct ep_error err;
	struct ep_profile profile = { 0 };
	struct ep_profile_options loading = { .lines = settings.format == FORMAT_FOLDED };
	bool failed = ep_sort_parse(&loading.sort, settings.sort, &err) < 0 ||
		      ep_inputs_choose(&settings.inputs, argv + first, true, &err) < 0 ||
		      ep_profile_load(&profile, &settings.inputs, &loading, &err) < 0 ||
		      print(&profile, &settings, &err) < 0;
	int status = failed ? ep_command_fail(&command, &err)
			    : ep_profile_conclude(&profile, &settings.inputs);
	ep_profile_free(&profile);
	ep_inputs_free(&settings.inputs);
	return status;
}
