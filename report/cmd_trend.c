#include "format/json.h"
#include "lib/base/output.h"
#include "report/cli/extension.h"
#include "report/cli/inputs.h"
#include "report/trend/views.h"

#define FORMATS "text|json|markdown|html"

static ep_trend_view *const views[] = { ep_trend_text, ep_trend_json, ep_trend_markdown,
					ep_trend_page };

struct settings {
	struct ep_inputs inputs;
	struct ep_history history;
	struct ep_trend_options trend;
	const char *output;
	int format;
};

#define AT(member) offsetof(struct settings, member)

static const struct ep_option options[] = {
	{ 0, "by", "KEY", ep_set_string, AT(trend.by),
	  "runs with one value of this label are one point (default: the one label that varies, "
	  "else each recording)" },
	{ 0, "total", NULL, ep_set_true, AT(history.children),
	  "follow each function together with what it called" },
	{ 0, "inlines", NULL, ep_set_true, AT(history.inlines),
	  "give inlined functions rows of their own" },
	{ 0, "normalize", NULL, ep_set_true, AT(trend.normalize),
	  "follow shares instead of costs, for runs from different machines" },
	{ 0, "fail-above", "PERCENT", ep_set_percent, AT(trend.fail_above),
	  "exit with 4 if the newest point clearly costs more, and by more than this, or if it "
	  "cannot be compared" },
	{ 0, "strict", NULL, ep_set_true, AT(trend.strict),
	  "also exit with 4 if the gate is inconclusive" },
	{ 0, "ignore-failure", NULL, ep_set_true, AT(trend.ignore_failure),
	  "count runs whatever their exit status" },
	{ 0, "min-share", "PERCENT", ep_set_percent, AT(trend.min_share),
	  "leave out functions that never reach this share (default: 2%)" },
	{ 0, "confidence", "PERCENT", ep_set_confidence, AT(trend.confidence),
	  "that no change is reported where there is none (default: 95%)" },
	{ 0, "drift", "PERCENT", ep_set_percent, AT(trend.drift),
	  "the most that the machine's speed may change (default: from how the points vary, at "
	  "least 3%)" },
	{ 0, "format", FORMATS, ep_set_choice, AT(format),
	  "how to print (default: by the output's extension, else text)" },
	{ 'o', "output", "FILE", ep_set_string, AT(output), "write to this file" },
	{ 0 },
};

static const struct ep_command command = {
	.name = "trend",
	.usage = "[OPTIONS] FILE...",
	.description = "Finds the points at which the total or a function became slower or faster, "
		       "over many "
		       "recordings of one job. Points are in the order in which they were first "
		       "recorded. A change "
		       "that comes with a new host or sampler is shown as that.",
	.examples = "evprof trend --by commit nightly/*.evp\n"
		    "evprof trend --by commit --fail-above 10% -o trend.html nightly/*.evp",
	.groups =
		(const struct ep_option_group[]){
			{ "Options", options },
			{ "Filters", ep_filter_option_table, AT(inputs.filter) },
			{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
			  AT(inputs.symbols) },
			{ 0 } },
};

static int check(struct settings *settings, char **arguments, struct ep_error *err)
{
	if (!*arguments)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "there are no recordings to follow");
	if (settings->trend.strict && settings->trend.fail_above < 0)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "--strict needs --fail-above");
	if (ep_format_by_extension(&settings->format, settings->output, FORMATS, err) < 0)
		return -1;
	return ep_inputs_choose(&settings->inputs, arguments, true, err);
}

/* Returns the exit status, or -1. */
static int run(struct settings *settings, struct ep_error *err)
{
	EP_CLEANUP(ep_trend_free) struct ep_trend trend = { 0 };
	EP_CLEANUP(ep_output_discard) struct ep_output out = { 0 };
	if (ep_inputs_open_output(&settings->inputs, &out, settings->output, err) < 0 ||
	    ep_history_load(&settings->history, &settings->inputs, err) < 0 ||
	    ep_trend_find(&trend, &settings->history, &settings->trend, err) < 0)
		return -1;
	views[settings->format](&trend, out.stream);
	if (ep_output_commit(&out, err) < 0)
		return -1;
	ep_notes_print(&settings->inputs.notes);
	if ((ep_trend_fails(&trend) || trend.undecided) && (settings->output || settings->format)) {
		EP_AUTO_BUFFER ep_buffer outcome = { 0 };
		ep_trend_say_outcome(&outcome, &trend);
		ep_say("%s", ep_buffer_string(&outcome));
	}
	return settings->history.is_partial ? EP_EXIT_RECOVERED
	       : ep_trend_fails(&trend)	    ? EP_EXIT_GATE
					    : EP_EXIT_OK;
}

int main(int argc, char **argv)
{
	struct settings settings = {
		.trend = { .confidence = 95, .min_share = 2, .drift = -1, .fail_above = -1 },
		.format = EP_FORMAT_UNSET
	};
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();
	struct ep_error err;
	int status = check(&settings, argv + first, &err) < 0 ? -1 : run(&settings, &err);
	ep_history_free(&settings.history);
	ep_inputs_free(&settings.inputs);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
