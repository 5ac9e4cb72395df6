/* Attrs for `record`. */
#include <inttypes.h>
#include <sys/utsname.h>
#include <time.h>

#include "lib/unwind/unwind.h"
#include "record/events/events_private.h"
#include "record/events/tracefs.h"

/* The kernel counts its IDs up from 1. This one is still exact as a JSON number. */
#define OFF_CPU_ID (UINT64_C(1) << 52)
#define HEAP_ID (OFF_CPU_ID + 8)

/* Two sets of registers, 64 branches, the chain's markers and every field of one word. */
#define OTHER_FIELDS_SIZE (4 * EP_KIB)
#define LARGEST_TRACE_RECORD (8 * EP_KIB)

#define IDENTITY_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* 0 if this machine's stacks cannot be unwound. */
static uint64_t unwinding_registers(void)
{
	struct utsname host;
	const struct ep_arch *arch = uname(&host) == 0 ? ep_arch_find(host.machine) : NULL;
	return arch ? ep_arch_register_mask(arch) : 0;
}

/* Such events come in bursts, where counters and timers come at a steady pace. */
static bool is_sampled_by_hits(const struct ep_selector *selector)
{
	const struct perf_event_attr *attr = &selector->evsel->attr;
	return !attr->freq && !ep_evsel_counts_time(selector->evsel) &&
	       (selector->probe || attr->type == PERF_TYPE_SOFTWARE ||
		attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT);
}

static uint64_t highest_frequency(const struct ep_events *events)
{
	return (uint64_t)ep_system_setting(events->system, "max_sample_rate", 100000);
}

/* The event's terms win over the options, and those over the event's usual period. */
static void choose_rate(const struct ep_sampling_options *options,
			const struct ep_event_terms *terms, uint64_t *period, uint64_t *frequency)
{
	bool by_terms = terms->period || terms->frequency;
	*period = by_terms ? terms->period : options->period;
	*frequency = by_terms ? terms->frequency : options->frequency;
	if (!*period && !*frequency)
		*period = terms->usual_period;
	if (!*period && !*frequency)
		*frequency = EP_DEFAULT_FREQUENCY;
}

static void set_rate(const struct ep_events *events, struct ep_selector *selector)
{
	struct perf_event_attr *attr = &selector->evsel->attr;
	uint64_t period, frequency;
	choose_rate(&events->sampling, &selector->terms, &period, &frequency);
	uint64_t highest = period ? 0 : highest_frequency(events);
	if (period && ep_evsel_counts_time(selector->evsel))
		period = EP_MAX(period, EP_SHORTEST_TICK_NS);
	attr->freq = !period;
	attr->sample_period = period ? period : EP_MIN(frequency, highest);
	/* Given this bit, the kernel would ignore the period and sample every hit. */
	if (!is_sampled_by_hits(selector) || period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static enum ep_call_graph choose_call_graph(const struct ep_sampling_options *options,
					    const struct ep_selector *selector)
{
	const struct ep_event_terms *terms = &selector->terms;
	if (terms->call_graph)
		return terms->call_graph;
	if (terms->dump_size)
		return EP_CALL_GRAPH_DWARF;
	if (options->call_graph)
		return options->call_graph;
	bool asked = terms->max_stack || options->user_callchains || options->kernel_callchains ||
		     selector->role != EP_ROLE_TYPED || selector->probe;
	return asked || !is_sampled_by_hits(selector) ? EP_CALL_GRAPH_DWARF : EP_CALL_GRAPH_NONE;
}

static uint32_t choose_dump_size(const struct ep_sampling_options *options,
				 const struct ep_selector *selector)
{
	uint32_t size = selector->terms.dump_size ? selector->terms.dump_size : options->dump_size;
	bool bursts = selector->role == EP_ROLE_TYPED && is_sampled_by_hits(selector);
	if (!size)
		size = bursts ? options->burst_dump_size : options->default_dump_size;
	return size && size < EP_MAX_DUMP_SIZE ? (uint32_t)EP_ALIGN8(size) : EP_MAX_DUMP_SIZE;
}

/* Many kernels fit the dump to a record's 16-bit size, and then add the interrupt's registers,
 * so that the size wraps. With those, the dump must leave room for all else. */
static uint32_t largest_dump(const struct ep_events *events, const struct perf_event_attr *attr)
{
	if (!events->sampling.interrupt_registers)
		return EP_MAX_DUMP_SIZE;
	uint64_t frames = attr->sample_max_stack
				  ? attr->sample_max_stack
				  : (uint64_t)ep_system_setting(events->system, "max_stack", 127);
	uint64_t others = OTHER_FIELDS_SIZE + 8 * frames + 24 * events->selectors.count +
			  (attr->type == PERF_TYPE_TRACEPOINT ? LARGEST_TRACE_RECORD : 0);
	return EP_MAX_DUMP_SIZE - (uint32_t)EP_MIN(others, EP_MAX_DUMP_SIZE - 8);
}

static void set_call_graph(const struct ep_events *events, const struct ep_selector *selector,
			   struct perf_event_attr *attr)
{
	const struct ep_sampling_options *options = &events->sampling;
	enum ep_call_graph method = choose_call_graph(options, selector);
	/* The kernel refuses to read user memory, which can fault, from inside any function. */
	attr->exclude_callchain_user = selector->is_function_tracer;
	if (method == EP_CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack =
		selector->terms.max_stack ? selector->terms.max_stack : options->max_stack;
	/* Newer kernels refuse a kernel chain to those who may not sample the kernel. */
	attr->exclude_callchain_kernel =
		attr->exclude_kernel || options->user_callchains || events->options->all_user;
	attr->exclude_callchain_user |= options->kernel_callchains;
	if (attr->exclude_callchain_user)
		return;

	if (method == EP_CALL_GRAPH_LBR) {
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS |
					   PERF_SAMPLE_BRANCH_HW_INDEX;
	} else if (method == EP_CALL_GRAPH_DWARF && unwinding_registers()) {
		/* The kernel's walk of the user stack stays: it goes on where the dump ends. */
		attr->sample_regs_user = unwinding_registers();
		attr->sample_stack_user =
			EP_MIN(choose_dump_size(options, selector), largest_dump(events, attr));
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
	} else if (method == EP_CALL_GRAPH_DWARF) {
		ep_note(events->notes, "stacks follow frame pointers, as evprof cannot unwind on "
				       "this architecture");
	}
}

static uint64_t choose_branch_filter(const struct ep_sampling_options *options,
				     const struct ep_event_terms *terms)
{
	if (terms->no_branches)
		return 0;
	return terms->branch_filter ? terms->branch_filter : options->branch_filter;
}

static void set_requested_fields(const struct ep_sampling_options *options,
				 const struct ep_selector *selector, struct ep_evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->attr;
	attr->sample_type |= options->fields;
	if ((attr->type == PERF_TYPE_TRACEPOINT && !selector->probe) ||
	    ep_attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT))
		attr->sample_type |= PERF_SAMPLE_RAW;
	attr->branch_sample_type |= choose_branch_filter(options, &selector->terms);
	attr->sample_regs_intr = options->interrupt_registers;
	attr->sample_regs_user |= options->user_registers;
	if (options->user_registers)
		evsel->flags |= EP_EVSEL_KEEP_USER_REGS;
	attr->inherit_stat = options->thread_counts;
	if (options->thread_counts || options->running_time)
		attr->read_format |=
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
}

static bool overwrites(const struct ep_sampling_options *options,
		       const struct ep_selector *selector)
{
	enum ep_switch own = selector->terms.overwrite;
	return selector->role == EP_ROLE_TYPED && (own ? own == EP_ON : options->overwrite);
}

static void set_ring(const struct ep_sampling_options *options, const struct ep_selector *selector,
		     struct perf_event_attr *attr)
{
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = options->clock.chosen ? options->clock.id : CLOCK_MONOTONIC;
	attr->write_backward = overwrites(options, selector);
	attr->watermark = !options->no_buffering && options->wakeup_bytes;
	attr->wakeup_events = options->no_buffering ? 1 : options->wakeup_bytes;
}

static void set_side_records(const struct ep_events *events, struct ep_evsel *evsel)
{
	const struct ep_sampling_options *options = &events->sampling;
	struct perf_event_attr *attr = &evsel->attr;
	bool tracks = evsel->index == events->tracker;
	attr->mmap = attr->mmap2 = attr->build_id = tracks;
	attr->comm = attr->comm_exec = attr->task = tracks;
	attr->mmap_data = tracks && options->fields & PERF_SAMPLE_ADDR;
	attr->ksymbol = tracks && !options->no_bpf_event;
	attr->namespaces = tracks && options->namespaces;
	attr->cgroup = tracks && options->fields & PERF_SAMPLE_CGROUP;
	attr->context_switch = evsel->index == events->switch_tracker &&
			       (options->switch_events || options->off_cpu);
}

/* With :S the leader's samples carry the members' counts, and the members take none. */
static void set_group_reads(const struct ep_events *events, const struct ep_selector *sampler,
			    struct ep_selector *selector)
{
	struct perf_event_attr *attr = &selector->evsel->attr;
	if (!sampler->reads_in_samples)
		return;
	attr->sample_type |= PERF_SAMPLE_READ;
	if (ep_group_size(events, selector) > 1)
		attr->read_format |= PERF_FORMAT_GROUP;
	if (selector != sampler)
		attr->freq = attr->sample_period = 0;
}

/* The heap's samples are made by a library in the program, whatever the options say. */
static void configure_heap(const struct ep_events *events, struct ep_selector *selector)
{
	struct perf_event_attr *attr = &selector->evsel->attr;
	attr->sample_type = (IDENTITY_FIELDS & ~(uint64_t)PERF_SAMPLE_CPU) | PERF_SAMPLE_IP |
			    PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT;
	attr->sample_period = events->sampling.heap.interval ?: 1;
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
	set_ring(&events->sampling, selector, attr);
	if (selector->role != EP_ROLE_HEAP_ALLOCATED)
		return;
	attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = events->sampling.heap.registers;
	attr->sample_stack_user = EP_MAX_DUMP_SIZE;
}

static void configure(const struct ep_events *events, struct ep_selector *selector)
{
	const struct ep_sampling_options *options = &events->sampling;
	struct perf_event_attr *attr = &selector->evsel->attr;
	const struct ep_selector *leader = ep_selector_leader(events, selector);
	const struct ep_selector *sampler = leader->reads_in_samples ? leader : selector;

	if (ep_evsel_has_blocks(selector->evsel)) {
		configure_heap(events, selector);
		return;
	}
	attr->sample_type = IDENTITY_FIELDS | PERF_SAMPLE_IP;
	attr->read_format = PERF_FORMAT_ID | EP_FORMAT_LOST;
	attr->branch_sample_type = attr->sample_regs_user = attr->sample_stack_user = 0;
	set_rate(events, selector);
	if (selector->role != EP_ROLE_TRACKING && selector->role != EP_ROLE_UNINHERITED)
		set_call_graph(events, sampler, attr);
	if (selector->role == EP_ROLE_TYPED)
		set_requested_fields(options, sampler, selector->evsel);
	attr->sample_type |= (selector->role == EP_ROLE_WAKERS ? PERF_SAMPLE_ADDR : 0) |
			     (selector->role == EP_ROLE_WAKINGS ? PERF_SAMPLE_RAW : 0);
	set_group_reads(events, sampler, selector);
	/* It takes no samples itself, and a software event has no branches. */
	if (selector != sampler)
		attr->branch_sample_type = 0;
	attr->sample_type |= (attr->branch_sample_type ? PERF_SAMPLE_BRANCH_STACK : 0) |
			     (attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0) |
			     (attr->sample_regs_intr ? PERF_SAMPLE_REGS_INTR : 0);
	set_ring(options, sampler, attr);
	set_side_records(events, selector->evsel);
	ep_selector_set_start(events, selector,
			      options->start_disabled && selector->role != EP_ROLE_TRACKING);
}

static int check_frequency(const struct ep_events *events, const struct ep_selector *selector,
			   struct ep_error *err)
{
	uint64_t period, frequency;
	choose_rate(&events->sampling, &selector->terms, &period, &frequency);
	if (period || frequency == UINT64_MAX || frequency <= highest_frequency(events))
		return 0;
	if (events->sampling.strict_frequency)
		return ep_fail(err, EP_ERR_LIMIT, 0, "lower -F, or raise that setting",
			       "%" PRIu64 " Hz is over kernel.perf_event_max_sample_rate (%" PRIu64
			       ")",
			       frequency, highest_frequency(events));
	ep_note(events->notes,
		"sampling at %" PRIu64 " Hz instead of %" PRIu64
		", the most that kernel.perf_event_max_sample_rate allows",
		highest_frequency(events), frequency);
	return 0;
}

static void check_tick(const struct ep_events *events, const struct ep_selector *selector)
{
	uint64_t period, frequency;
	choose_rate(&events->sampling, &selector->terms, &period, &frequency);
	ep_note_short_tick(events, period);
}

static int check_event(const struct ep_events *events, const struct ep_selector *selector,
		       const struct ep_target *target, struct ep_error *err)
{
	const struct ep_sampling_options *options = &events->sampling;
	const char *name = selector->evsel->name;
	if (selector->evsel->flags & EP_EVSEL_TOOL)
		return ep_fail(err, EP_ERR_USAGE, 0, "use it with 'evprof stat'",
			       "'%s' cannot be sampled", name);
	if (selector->terms.inherit == EP_ON && target->per_thread)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "'%s' cannot be inherited with --per-thread", name);
	if (choose_call_graph(options, selector) == EP_CALL_GRAPH_LBR &&
	    choose_branch_filter(options, &selector->terms))
		return ep_fail(err, EP_ERR_USAGE, 0, "choose another --call-graph",
			       "'%s' cannot use the branch records for both stacks and branches",
			       name);
	if (selector->terms.time == EP_OFF)
		ep_note(events->notes,
			"'%s' keeps its times, which tell what was mapped at each sample", name);
	if (ep_evsel_counts_time(selector->evsel))
		check_tick(events, selector);
	return check_frequency(events, selector, err);
}

static int check_options(const struct ep_sampling_options *options, struct ep_error *err)
{
	if (options->period && options->frequency)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "-c and -F exclude each other");
	if (options->user_callchains && options->kernel_callchains)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--user-callchains and --kernel-callchains exclude each other");
	return 0;
}

/* Whether the first event sees all that any event sees. */
static bool first_covers_target(const struct ep_events *events, const struct ep_target *target)
{
	const struct ep_selector *first = events->selectors.items;
	if (overwrites(&events->sampling, first))
		return false;
	ep_vec_for(selector, &events->selectors) {
		if (selector->role != EP_ROLE_TYPED)
			continue;
		bool with_first = selector->evsel->leader == 0;
		/* An older kernel will not let a group that reads in samples be inherited. */
		if (!with_first && (selector->terms.inherit != first->terms.inherit ||
				    (first->reads_in_samples && target->inherit)))
			return false;
		if (with_first && selector->pmu && selector->pmu->has_cpus &&
		    (selector->pmu->is_uncore || selector->pmu->cpus.count < target->online.count))
			return false;
	}
	return true;
}

static struct ep_selector *add_own_event(struct ep_events *events, enum ep_selector_role role,
					 const char *name, uint64_t config, uint32_t flags)
{
	struct ep_evsel *evsel = ep_evlist_add(&events->evlist, name);
	struct ep_selector *selector = ep_selector_add(&events->selectors, evsel);
	evsel->attr.type = PERF_TYPE_SOFTWARE;
	evsel->attr.config = config;
	evsel->flags = flags;
	selector->role = role;
	selector->terms.period = 1;
	return selector;
}

static struct ep_selector *add_dummy(struct ep_events *events, enum ep_selector_role role)
{
	struct ep_selector *selector =
		add_own_event(events, role, "dummy:u", PERF_COUNT_SW_DUMMY, EP_EVSEL_TRACKING);
	selector->evsel->attr.exclude_kernel = selector->evsel->attr.exclude_hv = 1;
	return selector;
}

static void add_tracking_event(struct ep_events *events)
{
	struct ep_selector *selector = add_dummy(events, EP_ROLE_TRACKING);
	ep_vec_for(other, &events->selectors)
		if (other->terms.inherit == EP_ON)
			selector->terms.inherit = EP_ON;
	events->tracker = selector->evsel->index;
}

/* By role: the events whose samples the recorder makes. */
static const struct {
	const char *name, *option;
} made_events[] = {
	[EP_ROLE_OFF_CPU_RESULT] = { "off-cpu", "--off-cpu" },
	[EP_ROLE_WAKERS] = { "wakers", "--wakers" },
	[EP_ROLE_HEAP_PEAK] = { "heap-peak", "--heap" },
	[EP_ROLE_HEAP_LIVE] = { "heap-live", "--heap" },
	[EP_ROLE_HEAP_ALLOCATED] = { "heap-allocated", "--heap" },
};

const char *ep_option_that_adds_event(const char *name)
{
	for (size_t role = 0; role < EP_ARRAY_LEN(made_events); role++)
		if (made_events[role].name && strcmp(made_events[role].name, name) == 0)
			return made_events[role].option;
	return NULL;
}

static int add_waker_events(struct ep_events *events, struct ep_error *err)
{
	const char *tracepoint = "sched:sched_waking";
	EP_AUTO_FREE char *directory = ep_tracefs_find(events->system, err);
	struct ep_selector *result =
		add_own_event(events, EP_ROLE_WAKERS, made_events[EP_ROLE_WAKERS].name,
			      PERF_COUNT_SW_BPF_OUTPUT, EP_EVSEL_WAKERS);
	ep_evlist_add_id(&events->evlist, result->evsel, OFF_CPU_ID + 1);
	struct ep_selector *wakings =
		add_own_event(events, EP_ROLE_WAKINGS, tracepoint, 0, EP_EVSEL_TRACKING);
	wakings->needs_kernel = true;
	if (!directory || ep_tracefs_describe(directory, tracepoint, wakings->evsel, err) < 0)
		return ep_error_prefix(err, "--wakers needs %s", tracepoint);
	return 0;
}

/* The switches come last, so that they can be taken away if they are not permitted. */
static int add_off_cpu_events(struct ep_events *events, struct ep_error *err)
{
	struct ep_selector *result = add_own_event(events, EP_ROLE_OFF_CPU_RESULT,
						   made_events[EP_ROLE_OFF_CPU_RESULT].name,
						   PERF_COUNT_SW_BPF_OUTPUT, EP_EVSEL_OFF_CPU);
	ep_evlist_add_id(&events->evlist, result->evsel, OFF_CPU_ID);
	if (events->sampling.wakers && add_waker_events(events, err) < 0)
		return -1;
	struct ep_selector *switches =
		add_own_event(events, EP_ROLE_OFF_CPU_SWITCHES, "context-switches",
			      PERF_COUNT_SW_CONTEXT_SWITCHES, EP_EVSEL_TRACKING);
	const char *cgroup = events->selectors.items[0].evsel->cgroup;
	switches->evsel->cgroup = cgroup ? ep_strdup(cgroup) : NULL;
	switches->needs_kernel = true;
	return 0;
}

static void add_heap_event(struct ep_events *events, enum ep_selector_role role,
			   enum ep_blocks blocks)
{
	uint32_t flags = blocks == EP_BLOCKS_ALLOCATED ? EP_EVSEL_INTERP_FRAMES : 0;
	struct ep_evsel *evsel =
		add_own_event(events, role, made_events[role].name, PERF_COUNT_SW_BPF_OUTPUT, flags)
			->evsel;
	ep_evlist_add_id(&events->evlist, evsel, HEAP_ID + blocks);
	ep_evsel_set_measure(evsel, (struct ep_measure){ EP_UNIT_BYTES, EP_MEASURE_CHANGE,
							 events->sampling.heap.takes_all
								 ? EP_PRECISION_EXACT
								 : EP_PRECISION_SAMPLED,
							 .blocks = blocks });
}

static int add_own_events(struct ep_events *events, const struct ep_target *target,
			  struct ep_error *err)
{
	bool covers = first_covers_target(events, target);
	/* A task may map its code before the start, on another CPU or in another cgroup. */
	if (!covers || events->sampling.start_disabled || ep_events_have_cgroup(events) ||
	    target->cpus.count < target->online.count)
		add_tracking_event(events);
	events->switch_tracker = covers ? 0 : events->tracker;
	/* To switch faster, the kernel lets a parent and a child trade their events, and a child
	 * that ends with the originals reports no counts. One that is not inherited prevents the
	 * trade. */
	if (events->sampling.thread_counts && target->inherit)
		add_dummy(events, EP_ROLE_UNINHERITED)->terms.inherit = EP_OFF;
	if (events->sampling.heap.is_wanted) {
		add_heap_event(events, EP_ROLE_HEAP_PEAK, EP_BLOCKS_AT_PEAK);
		add_heap_event(events, EP_ROLE_HEAP_LIVE, EP_BLOCKS_LIVE);
		add_heap_event(events, EP_ROLE_HEAP_ALLOCATED, EP_BLOCKS_ALLOCATED);
	}
	return events->sampling.off_cpu ? add_off_cpu_events(events, err) : 0;
}

void ep_events_make_defaults_precise(struct ep_events *events)
{
	ep_vec_for(selector, &events->selectors) {
		if (events->are_defaults && selector->evsel->attr.type == PERF_TYPE_HARDWARE) {
			selector->evsel->attr.precise_ip = EP_MAX_PRECISION;
			selector->most_precise = selector->is_precise_by_default = true;
		}
	}
}

int ep_events_configure_sampling(struct ep_events *events,
				 const struct ep_sampling_options *options,
				 const struct ep_target *target, struct ep_error *err)
{
	events->sampling = *options;
	events->inherit = target->inherit;
	events->is_command = target->is_command;
	if (check_options(options, err) < 0)
		return -1;
	ep_vec_for(selector, &events->selectors)
		if (selector->role == EP_ROLE_TYPED &&
		    check_event(events, selector, target, err) < 0)
			return -1;
	if (!events->configure && add_own_events(events, target, err) < 0)
		return -1;
	events->configure = configure;
	ep_vec_for(selector, &events->selectors) {
		selector->has_opened = false;
		configure(events, selector);
	}
	return 0;
}

static const struct ep_evsel *evsel_in_role(const struct ep_events *events,
					    enum ep_selector_role role)
{
	const struct ep_selector *selector = ep_selector_in_role(events, role);
	return selector ? selector->evsel : NULL;
}

struct ep_off_cpu_events ep_events_off_cpu(const struct ep_events *events)
{
	return (struct ep_off_cpu_events){ evsel_in_role(events, EP_ROLE_OFF_CPU_RESULT),
					   evsel_in_role(events, EP_ROLE_OFF_CPU_SWITCHES),
					   evsel_in_role(events, EP_ROLE_WAKERS),
					   evsel_in_role(events, EP_ROLE_WAKINGS) };
}
