/* The options that choose events and say how to sample them. */
#include <strings.h>

#include "lib/base/text.h"
#include "record/events/events.h"
#include "record/events/values.h"

#define SETTER(name)                                                                   \
	static int name(void *field, const char *text, const struct ep_option *option, \
			struct ep_error *err)

#define ARGUMENT_SETTER(name, kind)                               \
	SETTER(name)                                              \
	{                                                         \
		struct ep_event_options *options = field;         \
		ep_vec_push(&options->arguments, { kind, text }); \
		return 0;                                         \
	}

ARGUMENT_SETTER(add_events, EP_ARGUMENT_EVENTS)
ARGUMENT_SETTER(add_filter, EP_ARGUMENT_FILTER)
ARGUMENT_SETTER(exclude_self, EP_ARGUMENT_EXCLUDE_SELF)
ARGUMENT_SETTER(add_cgroups, EP_ARGUMENT_CGROUPS)

#define EVENT(name) offsetof(struct ep_event_options, name)

const struct ep_option ep_event_option_table[] = {
	{ 'e', "event", "EVENTS", add_events, 0, "the events to use; see 'evprof list --help'" },
	{ 0, "filter", "EXPRESSION", add_filter, 0,
	  "keep only the matching hits of the tracepoints in the -e before it" },
	{ 0, "exclude-perf", NULL, exclude_self, 0,
	  "leave out the hits of those tracepoints in evprof's main thread" },
	{ 'G', "cgroup", "NAME,...", add_cgroups, 0,
	  "observe only these cgroups: one for all events before it, or one for each" },
	{ 0, "all-user", NULL, ep_set_true, EVENT(all_user), "observe only user code" },
	{ 0, "all-kernel", NULL, ep_set_true, EVENT(all_kernel), "observe only the kernel" },
	{ 'v', "verbose", NULL, ep_set_counter, EVENT(verbose),
	  "print each attr that is tried; twice, each descriptor too" },
	{ 0 },
};

void ep_event_options_free(struct ep_event_options *options)
{
	ep_vec_free(&options->arguments);
}

SETTER(set_frequency)
{
	if (strcasecmp(text, "max") != 0)
		return ep_set_positive(field, text, option, err);
	*(uint64_t *)field = UINT64_MAX;
	return 0;
}

SETTER(set_period)
{
	if (ep_set_positive(field, text, option, err) < 0)
		return -1;
	if (*(uint64_t *)field > INT64_MAX)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' is too large", text);
	return 0;
}

SETTER(ask_for_stacks)
{
	enum ep_call_graph *method = field;
	if (*method == EP_CALL_GRAPH_DEFAULT || *method == EP_CALL_GRAPH_NONE)
		*method = EP_CALL_GRAPH_DWARF;
	return 0;
}

SETTER(set_call_graph)
{
	struct ep_sampling_options *options = field;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_text_split(&words, text, ',');
	if (ep_parse_call_graph(words.count ? words.items[0] : "", &options->call_graph, err) < 0)
		return -1;
	options->dump_size = options->max_stack = 0;
	if (words.count == 1)
		return 0;
	if (words.count == 2 && options->call_graph == EP_CALL_GRAPH_DWARF)
		return ep_parse_dump_size(words.items[1], &options->dump_size, err);
	if (words.count == 2 && options->call_graph == EP_CALL_GRAPH_FP)
		return ep_parse_stack_depth(words.items[1], &options->max_stack, err);
	return ep_fail(err, EP_ERR_USAGE, 0, NULL, "only dwarf takes a size, and only fp a depth");
}

#define FIELD_SETTER(name, bits)              \
	SETTER(name)                          \
	{                                     \
		*(uint64_t *)field |= (bits); \
		return 0;                     \
	}

FIELD_SETTER(add_data, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
FIELD_SETTER(add_physical, PERF_SAMPLE_PHYS_ADDR)
FIELD_SETTER(add_data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE)
FIELD_SETTER(add_code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE)
FIELD_SETTER(add_weight, PERF_SAMPLE_WEIGHT_STRUCT)
FIELD_SETTER(add_transaction, PERF_SAMPLE_TRANSACTION)
FIELD_SETTER(add_raw, PERF_SAMPLE_RAW)
FIELD_SETTER(add_cgroup, PERF_SAMPLE_CGROUP)
FIELD_SETTER(add_any_branch, PERF_SAMPLE_BRANCH_ANY)

SETTER(set_branch_filter)
{
	return ep_parse_branch_filter(text, field, err);
}

SETTER(set_registers)
{
	return ep_parse_registers(text, field, err);
}

SETTER(set_clock)
{
	struct ep_clock_choice *clock = field;
	clock->chosen = true;
	return ep_parse_clock(text, &clock->id, err);
}

#define SAMPLING(name) offsetof(struct ep_sampling_options, name)

const struct ep_option ep_sampling_option_table[] = {
	{ 'F', "freq", "HZ", set_frequency, SAMPLING(frequency),
	  "samples per second, or 'max' (default 999; by ptrace, 250)" },
	{ 0, "strict-freq", NULL, ep_set_true, SAMPLING(strict_frequency),
	  "fail if the kernel allows less, instead of lowering it" },
	{ 'c', "count", "N", set_period, SAMPLING(period), "take a sample every N events" },
	{ 'g', NULL, NULL, ask_for_stacks, SAMPLING(call_graph),
	  "take stacks for every event, also for those sampled by hit count" },
	{ 0, "call-graph", "METHOD", set_call_graph, 0,
	  "how to take stacks: dwarf[,SIZE] (the default), fp[,DEPTH], lbr or none" },
	{ 0, "user-callchains", NULL, ep_set_true, SAMPLING(user_callchains),
	  "keep only the user part of each stack" },
	{ 0, "kernel-callchains", NULL, ep_set_true, SAMPLING(kernel_callchains),
	  "keep only the kernel part of each stack" },
	{ 'd', "data", NULL, add_data, SAMPLING(fields), "record data addresses and their source" },
	{ 0, "phys-data", NULL, add_physical, SAMPLING(fields), "record physical data addresses" },
	{ 0, "data-page-size", NULL, add_data_page_size, SAMPLING(fields),
	  "record the page size at the data address" },
	{ 0, "code-page-size", NULL, add_code_page_size, SAMPLING(fields),
	  "record the page size at the code address" },
	{ 'W', "weight", NULL, add_weight, SAMPLING(fields), "record weights, such as latency" },
	{ 0, "transaction", NULL, add_transaction, SAMPLING(fields),
	  "record why a memory transaction ended" },
	{ 'R', "raw-samples", NULL, add_raw, SAMPLING(fields), "record every event's raw data" },
	{ 'b', "branch-any", NULL, add_any_branch, SAMPLING(branch_filter),
	  "record the last branches taken" },
	{ 'j', "branch-filter", "KIND,...", set_branch_filter, SAMPLING(branch_filter),
	  "record the last branches of some kinds, as in any_call,u" },
	{ 'I', "intr-regs", "[NAME,...]", set_registers, SAMPLING(interrupt_registers),
	  "record the registers at the interrupt; -I? lists them" },
	{ 0, "user-regs", "[NAME,...]", set_registers, SAMPLING(user_registers),
	  "record the registers of user code" },
	{ 's', "stat", NULL, ep_set_true, SAMPLING(thread_counts),
	  "record each new thread's and child's counts when it ends" },
	{ 0, "running-time", NULL, ep_set_true, SAMPLING(running_time),
	  "record the times enabled and running with the counts of :S" },
	{ 0, "switch-events", NULL, ep_set_true, SAMPLING(switch_events),
	  "record context switches" },
	{ 0, "namespaces", NULL, ep_set_true, SAMPLING(namespaces), "record tasks' namespaces" },
	{ 0, "all-cgroups", NULL, add_cgroup, SAMPLING(fields), "record each sample's cgroup" },
	{ 0, "no-bpf-event", NULL, ep_set_true, SAMPLING(no_bpf_event),
	  "do not record the names of BPF programs as they load" },
	{ 'k', "clockid", "CLOCK", set_clock, SAMPLING(clock),
	  "the clock for times: monotonic (the default), monotonic_raw, realtime, boottime or "
	  "tai" },
	{ 0, "no-buffering", NULL, ep_set_true, SAMPLING(no_buffering),
	  "take each sample from the kernel at once" },
	{ 0, "sample-cpu", NULL, ep_set_nothing, 0, "record each sample's CPU (always on)" },
	{ 0, "sample-identifier", NULL, ep_set_nothing },
	{ 'T', "timestamp", NULL, ep_set_nothing },
	{ 'P', "period", NULL, ep_set_nothing },
	{ 0, "buildid-mmap", NULL, ep_set_nothing },
	{ 0 },
};
