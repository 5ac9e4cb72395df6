#include <unistd.h>

#include "lib/base/output.h"
#include "lib/base/text.h"
#include "report/cli/counts.h"
#include "report/cli/live.h"
#include "report/cli/stats.h"
#include "report/info/facts.h"
#include "report/script/dump.h"
#include "report/tui/tui.h"

struct settings {
	struct ep_inputs inputs;
	struct ep_request request;
	struct ep_counts_options counts;
	struct ep_annotate_options annotating;
	struct ep_live_options live;
	bool tui, stdio, header, header_only, stats, dump;
};

#define AT(member) offsetof(struct settings, member)

static int set_stdio(void *field, const char *text, const struct ep_option *option,
		     struct ep_error *err)
{
	struct settings *settings = field;
	settings->tui = false;
	settings->stdio = true;
	return 0;
}

static const struct ep_option options[] = {
	{ 0, "tui", NULL, ep_set_true, AT(tui), "browse in the terminal" },
	{ 0, "stdio", NULL, set_stdio, 0, "print text, as is the default" },
	{ 0, "header", NULL, ep_set_true, AT(header), "first print what 'evprof info' does" },
	{ 0, "header-only", NULL, ep_set_true, AT(header_only), "print only that" },
	{ 0, "stats", NULL, ep_set_true, AT(stats), "count the records of each type" },
	{ 'D', "dump-raw-trace", NULL, ep_set_true, AT(dump),
	  "print each record as it is stored, with its offset, ID and event" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(inputs) },
	{ NULL, ep_request_output_option_table, AT(request) },
	{ NULL, options },
	{ "Following", ep_live_option_table, AT(live) },
	{ "Rows", ep_request_row_option_table, AT(request) },
	{ "Call graphs", ep_request_graph_option_table, AT(request) },
	{ "Source and code, in the browser and the page", ep_annotate_option_table,
	  AT(annotating) },
	{ "Filters", ep_filter_option_table, AT(inputs.filter) },
	{ "Counts, for files that stat made", ep_stored_counts_option_table, AT(counts) },
	{ NULL, ep_counts_option_table, AT(counts) },
	{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
	  AT(inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "report",
	.usage = "[OPTIONS] [FILE...]",
	.description =
		"Shows where the samples fell: one histogram per event. Self is the cost of a "
		"function's own code, and Total adds what it called. Several recordings are "
		"summed. The files of --switch-output are one recording.",
	.examples = "evprof report\n"
		    "evprof report -g --percent-limit 1 run.evp\n"
		    "evprof report --callers malloc\n"
		    "evprof report --sort srcline --focus parse --time +1s,+2s\n"
		    "evprof report --time 14:03,14:05 --sort tod,symbol run.evp.*\n"
		    "evprof report --waits\n"
		    "evprof report --tui\n"
		    "evprof report -o run.html",
	.groups = groups,
};

/* perf takes "-g caller", whose value getopt would leave behind as a file's name. */
static char **take_graph_value(struct ep_request *request, char **arguments)
{
	if (!request->call_graph || *request->call_graph)
		return arguments;
	for (char **word = arguments; *word; word++) {
		if (access(*word, F_OK) == 0 || !ep_request_is_graph_value(*word))
			continue;
		request->call_graph = *word;
		memmove(arguments + 1, arguments, (size_t)(word - arguments) * sizeof(*word));
		return arguments + 1;
	}
	return arguments;
}

static void suggest_symbolizing(const struct ep_profile *profile, struct ep_notes *notes)
{
	if (ep_percent(ep_profile_quality(profile).unnamed_in_files, ep_profile_samples(profile)) >
	    25)
		ep_note(notes, "many samples have no function name; if their code is stripped, "
			       "install its debug files or set DEBUGINFOD_URLS, and run "
			       "'evprof symbolize'");
}

static int show_profile(struct settings *settings, const struct ep_profile *profile, FILE *out)
{
	struct ep_request *request = &settings->request;
	bool is_text = request->format == EP_REPORT_TEXT;
	request->view.terminal = ep_terminal_of(out);
	request->view.notes = &settings->inputs.notes;
	EP_AUTO_FREE char *filters = ep_filter_describe(&settings->inputs.filter);
	request->view.filters = filters;
	request->view.source_dirs = &settings->annotating.source_dirs;
	pid_t pager = out == stdout && is_text ? ep_pager_start() : 0;
	if (settings->header_only || (settings->header && is_text))
		ep_facts_print(profile, &request->view.terminal, out);
	if (!settings->header_only) {
		fputs(settings->header && is_text ? "\n" : "", out);
		request->print(profile, &request->view, out);
	}
	ep_pager_wait(pager);
	if (is_text)
		suggest_symbolizing(profile, &settings->inputs.notes);
	fflush(out);
	return ep_profile_conclude(profile, &settings->inputs);
}

static int show_counts(struct settings *settings, const struct ep_profile *profile, FILE *out,
		       struct ep_error *err)
{
	struct ep_terminal terminal = ep_terminal_of(out);
	if (settings->header && settings->request.format == EP_REPORT_TEXT)
		ep_facts_print(profile, &terminal, out);
	int status = ep_report_counts(profile, &settings->inputs, &settings->request,
				      settings->counts, out, err);
	ep_inputs_close(&settings->inputs);
	return status < 0 ? -1 : ep_profile_conclude(profile, &settings->inputs);
}

static int browse(struct settings *settings, struct ep_error *err)
{
	struct ep_request *request = &settings->request;
	if (request->output || request->format != EP_REPORT_TEXT || request->subject)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--tui goes with neither -o nor --format, nor another view");
	struct ep_tui_options tui = { &request->view, .annotating = &settings->annotating };
	settings->annotating.symbol_paths = &settings->inputs.symbols;
	EP_CLEANUP(ep_profile_free) struct ep_profile profile = { 0 };
	request->loading.leave_counts = true;
	if (ep_tui_prepare(&tui, &request->loading, err) < 0 ||
	    ep_profile_load(&profile, &settings->inputs, &request->loading, err) < 0)
		return -1;
	if (ep_profile_has_counts(&profile)) /* One short table: there is nothing to browse. */
		return show_counts(settings, &profile, stdout, err);
	if (ep_tui_run(&profile, &tui, err) < 0)
		return -1;
	return ep_profile_conclude(&profile, &settings->inputs);
}

static int follow(struct settings *settings, struct ep_error *err)
{
	struct ep_request *request = &settings->request;
	struct ep_tui_options tui = { &request->view, .annotating = &settings->annotating };
	settings->annotating.symbol_paths = &settings->inputs.symbols;
	bool browses = settings->tui || (!settings->stdio && request->format == EP_REPORT_TEXT &&
					 isatty(STDOUT_FILENO) && EP_HAVE_NCURSES);
	return ep_report_live(&settings->live, &settings->inputs, request, browses ? &tui : NULL,
			      err);
}

/* Returns the exit status, or -1. */
static int report(struct settings *settings, FILE *out, struct ep_error *err)
{
	if (settings->tui)
		return browse(settings, err);
	if (settings->stats)
		return ep_stats_print(&settings->inputs, out, err);
	EP_CLEANUP(ep_profile_free) struct ep_profile profile = { 0 };
	settings->request.loading.as_recorded = settings->header_only;
	settings->request.loading.leave_counts = !settings->header_only;
	if (ep_profile_load(&profile, &settings->inputs, &settings->request.loading, err) < 0)
		return -1;
	if (ep_profile_has_counts(&profile) && !settings->header_only)
		return show_counts(settings, &profile, out, err);
	const struct ep_request *request = &settings->request;
	if (request->subject && request->loading.waits && !profile.waits.has_event)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "record with --off-cpu",
			       "%s has no off-CPU time",
			       ep_input_name(settings->inputs.paths.items[0]));
	if (settings->counts.aggregation)
		ep_note(&settings->inputs.notes, "-A and the --per options split counts; split "
						 "samples with --sort cpu or tid");
	return show_profile(settings, &profile, out);
}

static int run(struct settings *settings, char **arguments, struct ep_error *err)
{
	struct ep_request *request = &settings->request;
	arguments = take_graph_value(request, arguments);
	EP_CLEANUP(ep_printout_discard) struct ep_printout out = { 0 };
	if (ep_inputs_choose(&settings->inputs, arguments, !settings->stats, err) < 0 ||
	    ep_inputs_open_output(&settings->inputs, &out.output, request->output, err) < 0 ||
	    ep_request_complete(request, err) < 0)
		return -1;
	request->view.time_of_day |=
		ep_time_ranges_have_time_of_day(&settings->inputs.filter.times);
	if (settings->live.follow)
		return follow(settings, err);
	if (settings->dump)
		return ep_dump_records(&settings->inputs, &out, err);
	int status = report(settings, out.output.stream, err);
	return status < 0 || ep_printout_commit(&out, err) < 0 ? -1 : status;
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();
	struct ep_error err;
	int status = run(&settings, argv + first, &err);
	ep_string_vec_free(&settings.annotating.source_dirs);
	ep_request_free(&settings.request);
	ep_inputs_free(&settings.inputs);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
