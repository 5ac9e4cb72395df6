#include "lib/base/clock.h"
#include "lib/base/options.h"
#include "tools/compare/experiment.h"
#include "tools/join/child.h"

/* These two check the value now, and not after minutes of runs. */
static int pass_on_percent(void *field, const char *text, const struct ep_option *option,
			   struct ep_error *err)
{
	return ep_set_percent(&(double){ 0 }, text, option, err) < 0
		       ? -1
		       : ep_pass_on(field, text, option, err);
}

static int pass_on_choice(void *field, const char *text, const struct ep_option *option,
			  struct ep_error *err)
{
	return ep_set_choice(&(int){ 0 }, text, option, err) < 0
		       ? -1
		       : ep_pass_on(field, text, option, err);
}

#define AT(member) offsetof(struct ep_experiment, member)

static const struct ep_option options[] = {
	{ 0, "max-time", "TIME", ep_set_seconds, AT(max_time_ns),
	  "start no more runs after this long (default: 1m)" },
	{ 0, "warmup", "N", ep_set_u64, AT(warmups), "runs a side that do not count (default: 1)" },
	{ 'o', "output", "DIR", ep_set_string, AT(directory),
	  "keep base.evp, new.evp, diff.html and diff.md in this folder" },
	{ 'q', "quiet", NULL, ep_set_true, AT(quiet), "show no progress" },
	{ 0 },
};

static const struct ep_option diff_options[] = {
	{ 0, "fail-above", "PERCENT", pass_on_percent, AT(diff_options),
	  "exit with 4 if a time or a function is clearly slower, and by more than this" },
	{ 0, "strict", NULL, ep_pass_on, AT(diff_options),
	  "also exit with 4 if that stays undecided" },
	{ 0, "min-share", "PERCENT", pass_on_percent, AT(diff_options),
	  "smaller functions cannot fail the gate, or leave it undecided (default: 2%)" },
	{ 0, "confidence", "PERCENT", pass_on_percent, AT(diff_options),
	  "that all the intervals hold at once (default: 95%)" },
	{ 0, "total", NULL, ep_pass_on, AT(diff_options),
	  "compare each function together with what it called" },
	{ 0, "inlines", NULL, ep_pass_on, AT(diff_options),
	  "give inlined functions rows of their own" },
	{ 0, "all", NULL, ep_pass_on, AT(diff_options),
	  "also list the small functions that have no verdict" },
	{ 0, "format", "text|json|markdown|html|svg", pass_on_choice, AT(view_options),
	  "how to print (default: text)" },
	{ 0 },
};

static const struct ep_option record_options[] = {
	{ 0, "sampler", "auto|perf|ptrace", pass_on_choice, AT(record_options),
	  "how to take samples" },
	{ 'e', "event", "EVENTS", ep_pass_on, AT(record_options), "what to sample" },
	{ 'F', "freq", "HZ", ep_pass_on, AT(record_options), "samples a second" },
	{ 'c', "count", "N", ep_pass_on, AT(record_options), "sample once in this many events" },
	{ 0, "off-cpu", NULL, ep_pass_on, AT(record_options),
	  "add the time that threads spend blocked" },
	{ 0, "label", "KEY=VALUE", ep_pass_on, AT(record_options),
	  "store this label in both recordings" },
	{ 0 },
};

static const struct ep_command command = {
	.name = "compare",
	.usage = "[OPTIONS] 'BASE COMMAND' 'NEW COMMAND'",
	.description = "Says whether one command is slower than another, and in which function. It "
		       "runs the two "
		       "in a balanced random order until the answer is clear, and prints the table "
		       "of 'evprof diff' "
		       "with wall time, CPU time and peak memory.\n"
		       "Each command is split into words as a shell would split it. Its input is "
		       "empty, and its "
		       "output is shown only if it fails, which ends the comparison.",
	.examples = "evprof compare 'old/app input.txt' 'new/app input.txt'\n"
		    "evprof compare --fail-above 10% --max-time 5m -o results base/app new/app\n"
		    "evprof compare 'xz -k -c -3 data' 'xz -k -c -4 data'",
	.groups = (const struct ep_option_group[]){ { "Options", options },
						    { "As in diff", diff_options },
						    { "As in record", record_options },
						    { 0 } },
};

int main(int argc, char **argv)
{
	struct ep_experiment experiment = { .max_time_ns = 60 * EP_NS_PER_SECOND, .warmups = 1 };
	int first = ep_command_parse(&command, argc, argv, &experiment), status;
	struct ep_error err;
	if (argc - first == 2) {
		memcpy(experiment.commands, argv + first, sizeof(experiment.commands));
		status = ep_experiment_run(&experiment, &err);
	} else {
		status = ep_fail(&err, EP_ERR_USAGE, 0,
				 "put each in quotes, as in 'old/app input' 'new/app input'",
				 "this takes two commands, and was given %d", argc - first);
	}
	ep_string_vec_free(&experiment.record_options);
	ep_string_vec_free(&experiment.diff_options);
	ep_string_vec_free(&experiment.view_options);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
