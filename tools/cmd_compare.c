#include "lib/base/clock.h"
#include "lib/base/options.h"
#include "lib/base/reaper.h"
#include "lib/base/text.h"
#include "record/session/settings.h"
#include "report/cli/inputs.h"
#include "report/diff/options.h"
#include "tools/compare/experiment.h"

struct settings {
	struct ep_experiment experiment;
	/* Values are checked into these now, and not after minutes of runs. */
	struct ep_record_settings record;
	struct ep_diff_options diff;
	struct ep_diff_view_options view;
	struct ep_filter_options filter;
};

#define AT(member) offsetof(struct settings, member)
#define FOR_RECORD(...)                                    \
	&(const struct ep_forwarding)                      \
	{                                                  \
		AT(experiment.record_options), __VA_ARGS__ \
	}
#define FOR_DIFF(...)                                    \
	&(const struct ep_forwarding)                    \
	{                                                \
		AT(experiment.diff_options), __VA_ARGS__ \
	}

static const struct ep_option options[] = {
	{ 0, "max-time", "TIME", ep_set_seconds, AT(experiment.max_time_ns),
	  "start no more runs after this long (default: 1m)" },
	{ 0, "warmup", "N", ep_set_u64, AT(experiment.warmups),
	  "runs a side that do not count (default: 1)" },
	{ 0, "prepare", "COMMAND", ep_set_append, AT(experiment.preparations),
	  "run this in a shell before each run, unmeasured; give it twice for one a side" },
	{ 'o', "output", "DIR", ep_set_string, AT(experiment.directory),
	  "keep base.evp, new.evp, diff.html and diff.md in this folder" },
	{ 'q', "quiet", NULL, ep_set_true, AT(experiment.quiet), "show no progress" },
	{ 0 },
};

/* Options are left out if compare sets them itself, or if they would not record whole runs of one
 * command. */
static const struct ep_option_group groups[] = {
	{ "Options", options },
	{ "As in diff", ep_diff_option_table, AT(diff),
	  FOR_DIFF(.except = "resources sequential drift normalize") },
	{ NULL, ep_diff_view_option_table, AT(view), FOR_DIFF() },
	{ "As in record", ep_record_control_option_table, AT(record),
	  FOR_RECORD(.except = "repeat duration overwrite") },
	{ NULL, ep_event_option_table, AT(record.events), FOR_RECORD(.except = "cgroup verbose") },
	{ NULL, ep_sampling_option_table, AT(record.sampling), FOR_RECORD() },
	{ NULL, ep_target_option_table, AT(record.target),
	  FOR_RECORD(.only = "no-inherit per-thread") },
	{ NULL, ep_record_output_option_table, AT(record),
	  FOR_RECORD(.only = "label no-lines embed-code embed-source") },
	{ "Filters, as in diff", ep_filter_option_table, AT(filter),
	  FOR_DIFF(.except = "pid tid cpu time labels") },
	{ 0 },
};

static const struct ep_command command = {
	.name = "compare",
	.usage = "[OPTIONS] 'BASE COMMAND' 'NEW COMMAND'",
	.description =
		"Says whether one command is slower than another, and in which function. It "
		"runs the two "
		"in a balanced random order until the answer is clear, and prints the table "
		"of 'evprof diff' "
		"with wall time, CPU time and peak memory.\n"
		"Each command is split into words as a shell would split it, and its variables, ~ "
		"and patterns are expanded, except in single quotes. Its input is "
		"empty, and its "
		"output is shown only if it fails, which ends the comparison.",
	.examples = "evprof compare 'old/app input.txt' 'new/app input.txt'\n"
		    "evprof compare --fail-above 10% --max-time 5m -o results base/app new/app\n"
		    "evprof compare -e heap-peak --fail-above 10% base/app new/app\n"
		    "evprof compare 'xz -k -c -3 data' 'xz -k -c -4 data'",
	.groups = groups,
};

#define EVENT_OPTION "--event="

/* Takes from one -e the events that an option adds, and returns the rest of it, or NULL. */
static char *take_made_events(const char *names, ep_string_vec *adding_options)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec each = { 0 };
	EP_AUTO_BUFFER ep_buffer rest = { 0 };
	ep_text_split(&each, names, ',');
	size_t before = adding_options->count;
	ep_vec_for(name, &each) {
		const char *option = ep_option_that_adds_event(*name);
		if (option)
			ep_vec_push(adding_options, ep_strdup(option));
		else
			ep_buffer_printf(&rest, "%s%s", rest.count ? "," : EVENT_OPTION, *name);
	}
	if (adding_options->count == before)
		return ep_format(EVENT_OPTION "%s", names);
	return rest.count ? ep_strdup(ep_buffer_string(&rest)) : NULL;
}

/* To record, -e says what to sample. An event that the recorder makes comes on top of that, so
 * naming one is a choice for diff: of those events alone, without the runs' resources. */
static void route_events(struct ep_experiment *experiment)
{
	/* The options that add events come first, so that a typed --heap=all holds. */
	ep_string_vec for_record = { 0 }, typed = { 0 }, chosen = { 0 };
	ep_vec_for(word, &experiment->record_options) {
		bool names_events = ep_starts_with(*word, EVENT_OPTION);
		char *kept = names_events
				     ? take_made_events(*word + strlen(EVENT_OPTION), &for_record)
				     : ep_strdup(*word);
		if (kept)
			ep_vec_push(&typed, kept);
		if (names_events)
			ep_vec_push(&chosen, ep_strdup(*word));
	}
	if (for_record.count)
		ep_vec_for(word, &chosen)
			ep_vec_push(&experiment->diff_options, ep_strdup(*word));
	else
		ep_vec_push(&experiment->diff_options, ep_strdup("--resources"));
	ep_vec_for(word, &typed)
		ep_vec_push(&for_record, *word);
	ep_vec_free(&typed);
	ep_string_vec_free(&chosen);
	ep_string_vec_free(&experiment->record_options);
	experiment->record_options = for_record;
}

int main(int argc, char **argv)
{
	ep_reap_if_first_process();
	struct settings settings = { { .max_time_ns = 60 * EP_NS_PER_SECOND, .warmups = 1 } };
	struct ep_experiment *experiment = &settings.experiment;
	int first = ep_command_parse(&command, argc, argv, &settings), status;
	struct ep_error err;
	if (argc - first == 2) {
		memcpy(experiment->commands, argv + first, sizeof(experiment->commands));
		settings.record.command = argv + first;
		route_events(experiment);
		experiment->ignore_failure = settings.diff.ignore_failure;
		status = ep_record_settings_check(&settings.record, &err) < 0
				 ? -1
				 : ep_experiment_run(experiment, &err);
	} else {
		status = ep_fail(&err, EP_ERR_USAGE, 0,
				 "put each in quotes, as in 'old/app input' 'new/app input'",
				 "this takes two commands, and was given %d", argc - first);
	}
	ep_string_vec_free(&experiment->preparations);
	ep_string_vec_free(&experiment->record_options);
	ep_string_vec_free(&experiment->diff_options);
	ep_record_settings_free(&settings.record);
	ep_filter_options_free(&settings.filter);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
