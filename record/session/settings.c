#include "record/session/settings.h"

#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#include "format/evp/block.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/output.h"
#include "lib/base/shell.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "record/source/heap/ring.h"

#define MAX_RING_SIZE (1024 * EP_MIB)
#define LARGEST_HEAP_INTERVAL (256 * EP_MIB)
#define MIN_SWITCH_NS (10 * EP_NS_PER_MS)

#define SETTER(name)                                                                   \
	static int name(void *field, const char *text, const struct ep_option *option, \
			struct ep_error *err)

static bool is_number(const char *text)
{
	return text && *text && !text[strspn(text, "0123456789 ")];
}

SETTER(set_ring_size)
{
	uint64_t page = (uint64_t)getpagesize(), size;
	if (strchr(text, ','))
		return ep_fail(err, EP_ERR_USAGE, 0, "give one size",
			       "AUX-area tracing is not supported");
	if (ep_parse_size(text, &size, err) < 0)
		return -1;
	uint64_t unit = is_number(text) ? page : 1;
	if (!size || size > MAX_RING_SIZE / unit)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be from one page to %s",
			       ep_show_size(MAX_RING_SIZE).text);
	for (*(uint64_t *)field = page; *(uint64_t *)field < size * unit;)
		*(uint64_t *)field *= 2;
	return 0;
}

/* perf's -z takes its level in the same word, if at all. No command is called "3". */
SETTER(set_level)
{
	struct ep_record_settings *settings = field;
	uint64_t level = EP_EVP_DEFAULT_LEVEL;
	if (!text && is_number(settings->argv[optind - 1]))
		text = settings->argv[optind++ - 1];
	if (text && ep_parse_u64(text, &level, err) < 0)
		return -1;
	if (level > EP_EVP_MAX_LEVEL)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be from 1 to %d",
			       EP_EVP_MAX_LEVEL);
	settings->store.files.level = (int)EP_MAX(level, 1);
	return 0;
}

/* As in perf, 10m is minutes and 10M is mebibytes. */
static int add_switch_trigger(struct ep_record_settings *settings, const char *text,
			      struct ep_error *err)
{
	if (strcasecmp(text, "signal") == 0) {
		settings->switch_on_signal = true;
		return 0;
	}
	uint64_t value;
	bool has_unit = !strchr("0123456789.", text[strlen(text) - 1]);
	if (has_unit && !ep_ends_with(text, "M") && ep_parse_duration(text, 1, &value, err) == 0) {
		settings->switch_ns = value;
		return value >= MIN_SWITCH_NS
			       ? 0
			       : ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be at least 10ms");
	}
	if (has_unit && ep_parse_size(text, &value, err) == 0 && value) {
		settings->store.files.switch_size = value;
		return 0;
	}
	return ep_fail(err, EP_ERR_USAGE, 0, NULL,
		       "'%s' is not 'signal', a time such as 30s or a size such as 10M", text);
}

SETTER(set_switch_output)
{
	struct ep_record_settings *settings = field;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec triggers = { 0 };
	ep_text_split(&triggers, text ? text : "", ',');
	settings->store.files.switches = true;
	settings->switch_on_signal |= !triggers.count;
	ep_vec_for(trigger, &triggers)
		if (add_switch_trigger(settings, *trigger, err) < 0)
			return -1;
	return 0;
}

SETTER(set_duration)
{
	if (ep_set_seconds(field, text, option, err) < 0)
		return -1;
	return *(uint64_t *)field ? 0 : ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be more than 0");
}

SETTER(set_runtimes)
{
	struct ep_record_settings *settings = field;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	if (ep_set_list(&names, text, option, err) < 0)
		return -1;
	settings->has_runtimes = true;
	ep_vec_for(name, &names) {
		int i = 0;
		while (i < EP_RUNTIME_COUNT && strcasecmp(*name, ep_runtimes[i]->name) != 0)
			i++;
		if (i < EP_RUNTIME_COUNT)
			settings->runtimes |= 1u << i;
		else if (strcasecmp(*name, "none") != 0)
			return ep_fail(err, EP_ERR_USAGE, 0, "choose from " EP_RUNTIME_CHOICES,
				       "'%s' is not a runtime that evprof knows", *name);
	}
	return 0;
}

SETTER(set_heap)
{
	struct ep_heap_choice *heap = field;
	uint64_t interval = 0;
	*heap = (struct ep_heap_choice){ true, text && strcasecmp(text, "all") == 0,
					 .registers = EP_HEAP_REGISTER_MASK };
	if (!text || heap->takes_all)
		return 0;
	if (ep_parse_size(text, &interval, err) < 0 || !interval ||
	    interval > LARGEST_HEAP_INTERVAL)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "'%s' is neither 'all' nor a size from 1 to 256M", text);
	heap->interval = (uint32_t)interval;
	return 0;
}

#define REFUSAL(name, remedy, cause)                                 \
	SETTER(name)                                                 \
	{                                                            \
		return ep_fail(err, EP_ERR_USAGE, 0, remedy, cause); \
	}

REFUSAL(refuse_aux, "use perf for hardware traces", "evprof does not record AUX-area traces")
REFUSAL(refuse_group, "put the events in braces, as in -e '{a,b}'", "not supported")
REFUSAL(refuse_no_samples, "count with 'evprof stat'", "not supported")
REFUSAL(refuse_kcore, "--embed-code stores the sampled code", "not supported")
REFUSAL(refuse_timestamp, "--switch-output puts the time in each file's name", "not supported")
REFUSAL(refuse_control, "use -D, --duration, --switch-output or --overwrite", "not supported")

#define FIELD(member) offsetof(struct ep_record_settings, member)

const struct ep_option ep_record_output_option_table[] = {
	{ 'o', "output", "FILE", ep_set_string, FIELD(output),
	  "where to write; - is stdout (default: " EP_DEFAULT_OUTPUT ")" },
	{ 0, "label", "KEY=VALUE", ep_set_label, FIELD(labels),
	  "store this label, as in commit=4f2a; repeat it for more" },
	{ 'q', "quiet", NULL, ep_set_true, FIELD(store.quiet), "print nothing but errors" },
	{ 'z', "compression-level", "[LEVEL]", set_level, 0, "zstd's level, 1 to 22 (default: 6)" },
	{ 0, "raw", NULL, ep_set_true, FIELD(store.raw),
	  "store the kernel's records as they are, stack memory included, and no names" },
	{ 0, "no-lines", NULL, ep_set_true, FIELD(store.no_lines),
	  "do not look up source lines and inlined calls" },
	{ 0, "embed-code", NULL, ep_set_true, FIELD(store.embed_code),
	  "store the machine code of the sampled functions" },
	{ 0, "embed-source", NULL, ep_set_true, FIELD(store.embed_source),
	  "store the source files of the sampled lines" },
	{ 0, "max-size", "SIZE", ep_set_size, FIELD(store.files.max_size),
	  "stop recording once this much is written" },
	{ 0, "switch-output", "[WHEN]", set_switch_output, 0,
	  "begin a new file after a time (30s), at a size (10M) or on SIGUSR2 (signal)" },
	{ 0, "switch-max-files", "N", ep_set_positive, FIELD(store.files.max_files),
	  "keep only the last N of those files" },
	{ 0 },
};

const struct ep_option ep_record_control_option_table[] = {
	{ 0, "sampler", "auto|perf|ptrace", ep_set_choice, FIELD(sampler),
	  "how to take samples (default: auto, which is perf events, or ptrace where they are "
	  "refused)" },
	{ 0, "runtime", "NAMES", set_runtimes, 0,
	  "show the functions of " EP_RUNTIME_CHOICES
	  "; an interpreter is read by ptrace, which does so unless this is none" },
	{ 'D', "delay", "MS", ep_set_millis, FIELD(delay_ns), "begin sampling after this long" },
	{ 0, "duration", "SECONDS", set_duration, FIELD(duration_ns), "stop after this long" },
	{ 0, "repeat", "N", ep_set_positive, FIELD(repeat),
	  "run the command N times, and store each run" },
	{ 0, "heap", "[BYTES|all]", set_heap, FIELD(sampling.heap),
	  "add what allocates, holds the peak and leaks, from a sample in every BYTES or from all "
	  "blocks (default: an interval that follows the heap)" },
	{ 0, "off-cpu", NULL, ep_set_true, FIELD(sampling.off_cpu),
	  "add the time that threads spend blocked" },
	{ 0, "wakers", NULL, ep_set_true, FIELD(sampling.wakers),
	  "--off-cpu, with the thread and the stack that ended each wait" },
	{ 0, "argv", NULL, ep_set_true, FIELD(sampling.argv),
	  "store each process's command line, and mask no secret in any" },
	{ 0, "overwrite", NULL, ep_set_true, FIELD(sampling.overwrite),
	  "keep only the latest samples, and write them on SIGUSR2 and at the end" },
	{ 'm', "mmap-pages", "PAGES|SIZE", set_ring_size, FIELD(ring_size),
	  "the size of each ring (default: enough for 60 ms of samples)" },
	/* For compare. */
	{ 0, "expand", NULL, ep_set_true, FIELD(expands) },
	/* For tests. */
	{ 0, "table-limit", "SIZE", ep_set_size, FIELD(store.table_limit) },
	{ 0, "backlog-limit", "SIZE", ep_set_size, FIELD(backlog_limit) },
	/* perf's, about work that evprof never does or always does. */
	{ 'N', "no-buildid-cache", NULL, ep_set_nothing },
	{ 'B', "no-buildid", NULL, ep_set_nothing },
	{ 0, "buildid-all", NULL, ep_set_nothing },
	{ 0, "timestamp-boundary", NULL, ep_set_nothing },
	{ 0, "tail-synthesize", NULL, ep_set_nothing },
	{ 0, "aio", "[N]", ep_set_nothing },
	{ 0, "proc-map-timeout", "MS", ep_set_nothing },
	/* perf's, which get a better answer than "unknown". */
	{ 'S', "snapshot", "[OPTIONS]", refuse_aux },
	{ 0, "aux-sample", "[OPTIONS]", refuse_aux },
	{ 0, "group", NULL, refuse_group },
	{ 'n', "no-samples", NULL, refuse_no_samples },
	{ 0, "kcore", NULL, refuse_kcore },
	{ 0, "timestamp-filename", NULL, refuse_timestamp },
	{ 0, "control", "SPEC", refuse_control },
	{ 0 },
};

static int check_runtime(const struct ep_record_settings *settings,
			 const struct ep_runtime *runtime, struct ep_error *err)
{
	const char *name = runtime->name;
	if (settings->store.raw)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--raw stores no names, so it cannot go with --runtime");
	if (runtime->compiler && !runtime->compiler->map_program && !settings->command)
		return ep_fail(err, EP_ERR_USAGE, 0, "give the command to run",
			       "%s names its code only if it is told to when it starts, so "
			       "--runtime %s cannot attach",
			       name, name);
	if (runtime->interpreter && settings->sampler == EP_SAMPLER_PERF)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--runtime %s is read from stopped threads, so it cannot go with "
			       "--sampler perf",
			       name);
	if (runtime->interpreter && settings->sampling.call_graph == EP_CALL_GRAPH_NONE)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--runtime %s adds its functions to stacks, which --call-graph none "
			       "leaves out",
			       name);
	return 0;
}

static const char *conflict_in(const struct ep_record_settings *settings)
{
	const struct ep_store_options *store = &settings->store;
	if (store->raw && (store->embed_code || store->embed_source))
		return "--raw stores no names, so it cannot embed their code or source";
	if (store->raw && settings->sampling.off_cpu)
		return "--raw stores only what the kernel wrote, so use --switch-events for "
		       "--off-cpu";
	if (settings->sampling.heap.is_wanted && !settings->command)
		return "--heap needs a command, as its library must be there when a program starts";
	if (settings->sampling.heap.is_wanted && (store->raw || settings->sampling.overwrite))
		return "--heap follows each block to its free, so it cannot go with --raw or "
		       "--overwrite";
	if (store->no_lines && store->embed_source)
		return "--embed-source needs the lines that --no-lines leaves out";
	if (store->files.max_files && !store->files.switches)
		return "--switch-max-files needs --switch-output";
	if (settings->repeat > EP_MAX_RUNS)
		return "--repeat is at most 65,536, the runs that a file can hold";
	if (settings->repeat > 1 && !settings->command)
		return "--repeat needs a command";
	if (settings->repeat > 1 && store->files.switches)
		return "--repeat keeps its runs in one file, so it cannot go with --switch-output";
	if (store->files.switches && ep_path_is_stream(settings->output))
		return "--switch-output needs a file to write to, and not a pipe or a device";
	return NULL;
}

int ep_record_settings_take_command(struct ep_record_settings *settings, char *const *words,
				    struct ep_error *err)
{
	settings->command = *words ? words : NULL;
	if (!settings->expands)
		return 0;
	if (!words[0] || words[1])
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--expand takes the command as one word");
	if (ep_shell_expand(&settings->expanded, *words, err) < 0)
		return -1;
	settings->line = *words;
	ep_shell_split(&settings->typed, *words);
	ep_vec_push(&settings->typed, NULL);
	ep_vec_push(&settings->expanded, NULL);
	settings->command = settings->expanded.items;
	return 0;
}

int ep_record_settings_check(const struct ep_record_settings *settings, struct ep_error *err)
{
	const char *conflict = conflict_in(settings);
	if (conflict)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "%s", conflict);
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (settings->runtimes >> i & 1 && check_runtime(settings, ep_runtimes[i], err) < 0)
			return -1;
	return 0;
}

void ep_record_settings_free(struct ep_record_settings *settings)
{
	ep_event_options_free(&settings->events);
	ep_target_options_free(&settings->target);
	ep_string_vec_free(&settings->labels);
	ep_string_vec_free(&settings->typed);
	ep_string_vec_free(&settings->expanded);
}
