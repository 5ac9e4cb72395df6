#include "record/events/fallbacks.h"

#include "lib/base/text.h"

#define FALLBACK(name)                                                                     \
	static void name(struct perf_event_attr *attr, const struct ep_selector *selector, \
			 const struct ep_events *events)
#define NOTIFY(name)                                                                         \
	static void name(const struct perf_event_attr *wanted, struct ep_selector *selector, \
			 const struct ep_events *events)

/* Defines a fallback that clears some bits of one field. */
#define CLEARS(name, field, bits)                 \
	FALLBACK(name)                            \
	{                                         \
		attr->field &= ~(uint64_t)(bits); \
	}

FALLBACK(inherit_with_reads)
{
	if (attr->sample_type & PERF_SAMPLE_READ && ep_selector_leads(selector))
		attr->inherit = 0;
}

NOTIFY(note_no_inherit)
{
	ep_note(events->notes,
		"'%s' does not follow new threads and children: with :S that needs Linux 6.12",
		selector->evsel->name);
}

CLEARS(lost_counts, read_format, EP_FORMAT_LOST)
CLEARS(build_ids, build_id, 1)
CLEARS(kernel_symbols, ksymbol, 1)

FALLBACK(weight_parts)
{
	if (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
		attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
}

CLEARS(branch_index, branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX)

FALLBACK(default_clock)
{
	if (!events->sampling.clock.chosen)
		attr->use_clockid = attr->clockid = 0;
}

NOTIFY(note_clock)
{
	ep_note(events->notes, "times are the scheduler's: CLOCK_MONOTONIC needs Linux 4.1");
}

FALLBACK(rich_mappings)
{
	attr->mmap2 = attr->comm_exec = 0;
}

FALLBACK(count_guests)
{
	if (!selector->guest_chosen)
		attr->exclude_guest = 0;
}

/* Apple's cores cannot count in guests. */
FALLBACK(leave_out_guests)
{
	if (!selector->guest_chosen)
		attr->exclude_guest = 1;
}

#define CAPS_PRECISION(name, most)                                 \
	FALLBACK(name)                                             \
	{                                                          \
		attr->precise_ip = EP_MIN(attr->precise_ip, most); \
	}

CAPS_PRECISION(precision_2, 2)
CAPS_PRECISION(precision_1, 1)
CAPS_PRECISION(precision_0, 0)

NOTIFY(note_precision)
{
	if (!selector->most_precise)
		ep_note(events->notes,
			"'%s' has precision %d instead of %d, the most the PMU gives",
			selector->evsel->name, (int)selector->evsel->attr.precise_ip,
			(int)wanted->precise_ip);
}

FALLBACK(leave_out_kernel)
{
	if (selector->levels_chosen || selector->needs_kernel)
		return;
	attr->exclude_kernel = attr->exclude_hv = 1;
	attr->exclude_callchain_kernel = !!(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
}

NOTIFY(note_user_only)
{
	char **name = &selector->evsel->name;
	bool colon = !selector->name_ends_in_modifiers && !ep_ends_with(*name, "/");
	ep_replace_string(name, ep_format("%s%su", *name, colon ? ":" : ""));
	selector->name_ends_in_modifiers = true;
	ep_note(events->notes,
		"the kernel is left out, as kernel.perf_event_paranoid is %ld; level 1 or root "
		"would show it",
		ep_system_setting(events->system, "paranoid", 2));
}

FALLBACK(timer_for_cycles)
{
	if (events->counting || attr->type != PERF_TYPE_HARDWARE ||
	    (uint32_t)attr->config != PERF_COUNT_HW_CPU_CYCLES || !attr->sample_period ||
	    attr->branch_sample_type)
		return;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	if (selector->is_precise_by_default)
		attr->precise_ip = 0;
	if (!attr->freq)
		attr->sample_period = EP_MAX(attr->sample_period, EP_SHORTEST_TICK_NS);
}

NOTIFY(note_timer)
{
	char **name = &selector->evsel->name;
	/* What follows "cycles", or "cpu_core/cycles/". */
	const char *rest = selector->pmu ? ep_basename(*name) : *name + strcspn(*name, ":/");
	if (!selector->has_own_name)
		ep_replace_string(
			name, ep_format("cpu-clock%s%s", selector->pmu && *rest ? ":" : "", rest));
	ep_note(events->notes, "sampling cpu-clock instead of cycles, as %s",
		ep_pmus_count_cores(&events->pmus) ? "this machine's PMU cannot sample them"
						   : "this machine has no PMU");
	ep_note_short_tick(events, wanted->freq ? 0 : wanted->sample_period);
}

CLEARS(branch_counters, branch_sample_type, EP_BRANCH_COUNTERS)
CLEARS(page_sizes, sample_type, PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)
CLEARS(physical_addresses, sample_type, PERF_SAMPLE_PHYS_ADDR)
CLEARS(namespaces, namespaces, 1)
CLEARS(stack_depth, sample_max_stack, UINT16_MAX)
CLEARS(overwriting, write_backward, 1)
CLEARS(switch_records, context_switch, 1)
CLEARS(interrupt_registers, sample_type, PERF_SAMPLE_REGS_INTR)

FALLBACK(cgroup_ids)
{
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
	attr->cgroup = 0;
}

FALLBACK(chosen_clock)
{
	attr->use_clockid = attr->clockid = 0;
}

FALLBACK(branches)
{
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = 0;
}

FALLBACK(stack_dumps)
{
	attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_USER);
	attr->sample_regs_user = attr->sample_stack_user = 0;
}

FALLBACK(stacks)
{
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
}

FALLBACK(exclusions)
{
	if (selector->levels_chosen)
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
	attr->exclude_idle = attr->exclude_host = attr->exclude_guest = 0;
}

FALLBACK(sampling)
{
	attr->freq = attr->sample_period = 0;
}

#define REJECTED (EP_OPEN_INVALID | EP_OPEN_UNSUPPORTED)
#define NEEDS_LINUX(version) .remedy = "leave that out; it needs Linux " version

const struct ep_fallback ep_fallbacks[] = {
	/* What older kernels lack, the newest first. */
	{ inherit_with_reads, EP_OPEN_INVALID, note_no_inherit }, /* 6.12 */
	{ lost_counts, EP_OPEN_INVALID },			  /* 6.0 */
	{ build_ids, EP_OPEN_INVALID },				  /* 5.12 */
	{ weight_parts, EP_OPEN_INVALID },			  /* 5.12 */
	{ branch_index, EP_OPEN_INVALID },			  /* 5.7 */
	{ kernel_symbols, EP_OPEN_INVALID },			  /* 5.1 */
	{ default_clock, EP_OPEN_INVALID, note_clock },		  /* 4.1 */
	{ rich_mappings, EP_OPEN_INVALID },			  /* 3.16 */

	/* What some PMUs and users lack. */
	{ count_guests, EP_OPEN_INVALID },
	{ leave_out_guests, EP_OPEN_UNSUPPORTED },
	{ precision_2, REJECTED | EP_OPEN_NO_EVENT, note_precision },
	{ precision_1, REJECTED | EP_OPEN_NO_EVENT, note_precision },
	{ precision_0, REJECTED | EP_OPEN_NO_EVENT, note_precision },
	{ leave_out_kernel, EP_OPEN_DENIED, note_user_only },
	{ timer_for_cycles, EP_OPEN_NO_EVENT | EP_OPEN_UNSUPPORTED, note_timer },

	/* What the user asked for. */
	{ branch_counters, REJECTED, .request = "branch counters", NEEDS_LINUX("6.8") },
	{ page_sizes, EP_OPEN_INVALID, .request = "page sizes in samples", NEEDS_LINUX("5.11") },
	{ cgroup_ids, EP_OPEN_INVALID, .request = "--all-cgroups", NEEDS_LINUX("5.7") },
	{ physical_addresses, EP_OPEN_INVALID | EP_OPEN_DENIED, .request = "--phys-data",
	  NEEDS_LINUX("4.14") },
	{ namespaces, EP_OPEN_INVALID | EP_OPEN_DENIED, .request = "--namespaces",
	  NEEDS_LINUX("4.12") },
	{ stack_depth, EP_OPEN_INVALID, .request = "a stack depth", NEEDS_LINUX("4.8") },
	{ overwriting, EP_OPEN_INVALID, .request = "overwriting", NEEDS_LINUX("4.7") },
	{ switch_records, EP_OPEN_INVALID, .request = "context-switch records",
	  NEEDS_LINUX("4.3") },
	{ chosen_clock, EP_OPEN_INVALID, .request = "this clock",
	  .remedy = "hardware events take only -k monotonic and -k monotonic_raw" },
	{ interrupt_registers, REJECTED | EP_OPEN_DENIED, .request = "--intr-regs",
	  .remedy = "leave that out, or name fewer registers" },
	{ branches, REJECTED | EP_OPEN_DENIED, .request = "these branch records",
	  .remedy = "-b, -j and --call-graph lbr need a hardware event on a CPU that keeps them" },
	{ stack_dumps, REJECTED, .request = "user registers and stack dumps",
	  .remedy = "use --call-graph fp" },
	{ stacks, REJECTED, .request = "stacks", .remedy = "use --call-graph none" },
	{ exclusions, REJECTED, .request = "counting only at some levels",
	  .remedy = "leave out the modifiers, --all-user and --all-kernel" },
	{ sampling, REJECTED, .request = "sampling it", .remedy = "count it with 'evprof stat'" },
	{ 0 },
};

_Static_assert(EP_ARRAY_LEN(ep_fallbacks) <= 64, "a set of fallbacks is one word");
