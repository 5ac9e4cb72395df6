#include <unistd.h>

#include "format/evp/block.h"
#include "format/json.h"
#include "lib/base/clock.h"
#include "lib/base/reaper.h"
#include "lib/profile/labels.h"
#include "record/stat/replay.h"
#include "record/stat/session.h"

#define DEFAULT_FILE "evprof.evp"

static int set_period(void *field, const char *text, const struct ep_option *option,
		      struct ep_error *err)
{
	if (ep_set_millis(field, text, option, err) < 0)
		return -1;
	if (*(uint64_t *)field < EP_NS_PER_MS)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be at least 1ms");
	return 0;
}

#define AT(member) offsetof(struct ep_stat_settings, member)

static const struct ep_option event_options[] = {
	{ 'd', "detailed", NULL, ep_set_counter, AT(detail),
	  "add the data caches; twice, instruction cache and TLBs; three times, prefetches" },
	{ 'g', "group", NULL, ep_set_true, AT(one_group),
	  "count all events in one group, at the same times" },
	{ 'T', "transaction", NULL, ep_set_true, AT(transactions),
	  "count memory transactions (Intel TSX)" },
	{ 'n', "null", NULL, ep_set_true, AT(no_events), "only measure the time" },
	{ 0 },
};

static const struct ep_option control_options[] = {
	{ 'r', "repeat", "N", ep_set_u64, AT(repeat),
	  "run N times, and show the mean and its standard error; 0 runs until Ctrl-C" },
	{ 'I', "interval-print", "MS", set_period, AT(interval_ns),
	  "show what was counted in each interval of this length" },
	{ 0, "interval-count", "N", ep_set_positive, AT(interval_count), "stop after N intervals" },
	{ 'D', "delay", "MS", ep_set_millis, AT(delay_ns), "begin counting after this long" },
	{ 0, "timeout", "MS", set_period, AT(timeout_ns),
	  "stop after this long, and end the command" },
	{ 'q', "quiet", NULL, ep_set_true, AT(quiet), "print nothing but errors on stderr" },
	{ 0 },
};

static const struct ep_option text_options[] = {
	{ 'o', "output", "FILE", ep_set_string, AT(output),
	  "print to this file, and not to stderr; - is stdout" },
	{ 0, "append", NULL, ep_set_true, AT(append), "add to that file's end" },
	{ 0 },
};

static const struct ep_option record_options[] = {
	{ 'o', "output", "FILE", ep_set_string, AT(file),
	  "where to store the counts; - is stdout (default: " DEFAULT_FILE ")" },
	{ 0, "label", "KEY=VALUE", ep_set_label, AT(labels),
	  "store this label, as in commit=4f2a; repeat it for more" },
	{ 0 },
};

static const struct ep_option report_options[] = {
	{ 'i', "input", "FILE", ep_set_string, AT(file),
	  "the counts, or - for standard input (default: " DEFAULT_FILE ", else perf.data)" },
	{ 0 },
};

#define COUNTING_GROUPS(output_options)                                                   \
	(const struct ep_option_group[])                                                  \
	{                                                                                 \
		{ "Events", ep_event_option_table, AT(events) }, { NULL, event_options }, \
			{ "Target", ep_target_option_table, AT(target) },                 \
			{ "Control", control_options },                                   \
			{ "Aggregation", ep_counts_option_table, AT(counts) },            \
			{ "Output", output_options },                                     \
			{ NULL, ep_counts_layout_option_table, AT(counts) }, { 0 },       \
	}

static const struct ep_command stat_command = {
	.name = "stat",
	.usage = "[OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "[OPTIONS] -p PID|-t TID|-u USER|-a|-C CPUS [-- COMMAND [ARGUMENT...]]\n"
		 "record [OPTIONS] [-o FILE] -- COMMAND [ARGUMENT...]\n"
		 "report [OPTIONS] [FILE]",
	.description = "Counts events in a command with its threads and children, or in running "
		       "processes, "
		       "or on the whole machine, and prints the counts on stderr. 'stat record' "
		       "stores them "
		       "too, and 'stat report' prints what was stored; each has its own --help.\n"
		       "The exit status is the command's; 125 if evprof fails, 126 if the command "
		       "cannot be "
		       "run, and 127 if it is not found.",
	.examples = "evprof stat -- ./program\n"
		    "evprof stat -r 10 -e '{cycles,instructions},page-faults' -- ./program\n"
		    "evprof stat -a --per-core -I 1000 -x,\n"
		    "evprof stat -p 1234 --per-thread --timeout 5s\n"
		    "evprof stat record -r 10 -o base.evp -- ./program",
	.groups = COUNTING_GROUPS(text_options),
	.runs_program = true,
};

static const struct ep_command record_command = {
	.name = "stat record",
	.usage = "[OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "[OPTIONS] -p PID|-t TID|-u USER|-a|-C CPUS [-- COMMAND [ARGUMENT...]]",
	.description = "Counts as 'evprof stat' does, and stores the raw counts with the machine's "
		       "topology, for 'stat report', 'report' and 'diff'.",
	.examples = "evprof stat record -r 10 -o base.evp -- ./program\n"
		    "evprof stat record -a -I 1000 --timeout 1m",
	.groups = COUNTING_GROUPS(record_options),
	.runs_program = true,
};

static const struct ep_command report_command = {
	.name = "stat report",
	.usage = "[OPTIONS] [FILE]",
	.description =
		"Prints on stderr the counts that 'evprof stat record' or 'perf stat record' "
		"stored, split as they were then or in another way.",
	.examples = "evprof stat report\nevprof stat report --per-socket -x, -o - counts.evp",
	.groups =
		(const struct ep_option_group[]){
			{ "Input", report_options },
			{ "Aggregation", ep_stored_counts_option_table, AT(counts) },
			{ NULL, ep_counts_option_table, AT(counts) },
			{ "Output", text_options },
			{ NULL, ep_counts_layout_option_table, AT(counts) },
			{ 0 },
		},
};

static const char *conflict_in(const struct ep_stat_settings *settings)
{
	const struct ep_target_options *target = &settings->target;
	if (settings->interval_count && !settings->interval_ns)
		return "--interval-count needs -I";
	if (settings->file && settings->repeat > EP_MAX_RUNS)
		return "--repeat is at most 65,536, the runs that a file can hold";
	if (settings->repeat != 1 && !settings->command)
		return "--repeat needs a command";
	if (settings->append && !settings->output)
		return "--append needs -o";
	if (settings->no_events &&
	    (settings->events.arguments.count || settings->detail || settings->transactions))
		return "--null counts no events, so it cannot go with -e, -d or -T";
	if (target->per_thread && settings->counts.aggregation)
		return "counts are split in one way at a time, and --per-thread is one";
	if (target->per_thread &&
	    !(target->pids.count || target->tids.count || target->user || target->all_cpus))
		return "--per-thread shows threads that are already running, so it needs -p, -t, "
		       "-u or -a";
	return NULL;
}

static int count(struct ep_stat_settings *settings, char **arguments,
		 const struct ep_inherited_state *inherited, struct ep_error *err)
{
	settings->command = *arguments ? arguments : NULL;
	const char *conflict = conflict_in(settings);
	if (conflict)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "%s", conflict);
	if (settings->target.per_thread)
		settings->counts.aggregation = EP_AGGREGATE_THREAD;
	return ep_stat(settings, inherited, err);
}

static int report(struct ep_stat_settings *settings, char **arguments, struct ep_error *err)
{
	if (*arguments && (settings->file || arguments[1]))
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "this takes one file");
	if (settings->target.per_thread)
		settings->counts.aggregation = EP_AGGREGATE_THREAD;
	bool only_perfs = access(DEFAULT_FILE, F_OK) < 0 && access("perf.data", F_OK) == 0;
	if (!settings->file)
		settings->file = *arguments ?: only_perfs ? "perf.data" : DEFAULT_FILE;
	return ep_stat_replay(settings, err);
}

/* As in perf, options may stand before the subcommand too. After "--" it is a program's name. */
static const struct ep_command *subcommand_at(char **argv, int index)
{
	if (!argv[index] || strcmp(argv[index - 1], "--") == 0)
		return NULL;
	if (strcmp(argv[index], "record") == 0)
		return &record_command;
	return strcmp(argv[index], "report") == 0 ? &report_command : NULL;
}

int main(int argc, char **argv)
{
	ep_reap_if_first_process();
	EP_AUTO_FREE struct ep_inherited_state *inherited = ep_inherited_state_save();
	ep_json_init();
	struct ep_stat_settings settings = { .argv = argv + 1, .repeat = 1 };
	int first = ep_command_parse(&stat_command, argc, argv, &settings);
	const struct ep_command *command = subcommand_at(argv, first);
	if (command == &record_command)
		settings.file = DEFAULT_FILE;
	if (command)
		first += ep_command_parse(command, argc - first, argv + first, &settings);

	struct ep_error err = { 0 };
	int status = command == &report_command ? report(&settings, argv + first, &err)
						: count(&settings, argv + first, inherited, &err);
	if (err.kind) {
		int failure = ep_command_fail(command ?: &stat_command, &err);
		status = status < 0 ? failure : status;
	}
	ep_event_options_free(&settings.events);
	ep_target_options_free(&settings.target);
	ep_string_vec_free(&settings.labels);
	return status;
}
