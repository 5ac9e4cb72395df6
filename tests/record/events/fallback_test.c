/* Opens events on simulated kernels, PMUs and paranoid levels. */
#include <errno.h>
#include <time.h>

#include "tests/support/made_machine.h"
#include "tests/support/unit.h"

#define MACHINE(...) ep_made_machine_new((struct ep_made_kernel){ __VA_ARGS__ })

static const struct perf_event_attr *opened(struct ep_made_machine *m, const char *text)
{
	ep_assert_ok(ep_made_open(m, text), m->err);
	return &ep_made_evsel(m, 0)->attr;
}

static void expect_refusal(struct ep_made_machine *m, const char *text, const char *words)
{
	ck_assert_msg(ep_made_open(m, text) < 0, "%s opened", text);
	ep_assert_contains(ep_made_error(m), words);
}

EP_TEST(each_kernel_gets_all_that_it_has_and_no_more)
{
	struct ep_made_machine *m = MACHINE(.counters = 4);
	m->sampling.fields = PERF_SAMPLE_WEIGHT_STRUCT;
	m->sampling.call_graph = EP_CALL_GRAPH_LBR;
	for (int major = 3; major <= 6; major++) {
		for (int minor = major == 3 ? 14 : 0; minor <= 20; minor++) {
			int version = m->kernel.version = EP_LINUX(major, minor);
			const struct perf_event_attr *attr = opened(m, "cycles:S");
			ck_assert_int_eq(attr->inherit, version >= EP_LINUX(6, 12));
			ck_assert_int_eq(!!(attr->read_format & EP_FORMAT_LOST), major == 6);
			ck_assert_int_eq(attr->build_id, version >= EP_LINUX(5, 12));
			ck_assert_int_eq(!(attr->sample_type & PERF_SAMPLE_WEIGHT), attr->build_id);
			ck_assert_int_eq(!!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX),
					 version >= EP_LINUX(5, 7));
			ck_assert_int_eq(attr->ksymbol, version >= EP_LINUX(5, 1));
			ck_assert_int_eq(attr->use_clockid, version >= EP_LINUX(4, 1));
			ck_assert_int_eq(attr->mmap2, version >= EP_LINUX(3, 16));
			ck_assert(attr->mmap && attr->sample_period && !attr->exclude_kernel);
			ck_assert_uint_eq(m->notes.lines.count,
					  !attr->inherit + !attr->use_clockid);
			ck_assert_uint_eq(ep_events_descriptors(m->events)->count, 4);
		}
	}
	ep_made_machine_free(m);
}

EP_TEST(what_was_asked_for_is_never_dropped)
{
	const struct {
		struct ep_sampling_options options;
		int since;
		const char *words;
	} requests[] = {
		{ { .branch_filter = PERF_SAMPLE_BRANCH_ANY | EP_BRANCH_COUNTERS },
		  EP_LINUX(6, 8),
		  "branch counters; leave that out; it needs Linux 6.8" },
		{ { .fields = PERF_SAMPLE_DATA_PAGE_SIZE }, EP_LINUX(5, 11), "page sizes" },
		{ { .fields = PERF_SAMPLE_CODE_PAGE_SIZE }, EP_LINUX(5, 11), "Linux 5.11" },
		{ { .fields = PERF_SAMPLE_CGROUP }, EP_LINUX(5, 7), "--all-cgroups" },
		{ { .fields = PERF_SAMPLE_PHYS_ADDR }, EP_LINUX(4, 14), "--phys-data" },
		{ { .namespaces = true }, EP_LINUX(4, 12), "--namespaces" },
		{ { .max_stack = 20 }, EP_LINUX(4, 8), "a stack depth" },
		{ { .overwrite = true }, EP_LINUX(4, 7), "overwriting" },
		{ { .switch_events = true }, EP_LINUX(4, 3), "context-switch records" },
		{ { .clock = { true, CLOCK_MONOTONIC } }, EP_LINUX(4, 1), "this clock" },
		{ { .interrupt_registers = 1 }, EP_LINUX(3, 19), "--intr-regs" },
	};
	struct ep_made_machine *m = MACHINE(.counters = 4);
	for (size_t i = 0; i < EP_ARRAY_LEN(requests); i++) {
		m->sampling = requests[i].options;
		m->kernel.version = requests[i].since;
		opened(m, "cycles");
		m->kernel.version--;
		expect_refusal(m, "cycles", requests[i].words);
	}
	ep_made_machine_free(m);
}

EP_TEST(precision_steps_down_and_says_so_unless_the_most_was_asked_for)
{
	struct ep_made_machine *m = MACHINE(.counters = 4, .version = EP_LINUX(5, 4));
	for (unsigned most = 0; most <= 3; most++) {
		m->kernel.most_precision = most;
		ck_assert_uint_eq(opened(m, "cycles:P")->precise_ip, most);
		ck_assert_str_eq(ep_made_notes(m), "");
		ck_assert_uint_eq(opened(m, "cycles:pp")->precise_ip, EP_MIN(most, 2));
		ck_assert_int_eq(!!strstr(ep_made_notes(m), "instead of 2"), most < 2);
	}
	ep_made_machine_free(m);
}

EP_TEST(only_cycles_fall_back_to_the_timer)
{
	struct ep_made_machine *m =
		MACHINE(.version = EP_LINUX(4, 19), .unprivileged = true, .paranoid = 2);
	const struct perf_event_attr *attr = opened(m, "cycles");
	ck_assert(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK);
	ck_assert(attr->exclude_kernel && attr->exclude_callchain_kernel);
	ck_assert_str_eq(ep_made_names(m), "cpu-clock:u");
	ep_assert_contains(ep_made_notes(m), "has no PMU");
	ep_assert_contains(ep_made_notes(m), "perf_event_paranoid is 2");
	ck_assert_uint_eq(opened(m, "cycles/period=50/")->sample_period, 10000);
	ep_assert_contains(ep_made_notes(m), "10000 ns instead of 50");
	expect_refusal(m, "instructions", "this machine has no PMU");
	ep_made_machine_free(m);
}

EP_TEST(a_pmu_that_only_counts)
{
	struct ep_made_machine *m = MACHINE(.counters = 4, .cannot_sample = true);
	ep_made_pmu("cpu", "type 4");
	opened(m, "cycles");
	ep_assert_contains(ep_made_notes(m), "PMU cannot sample them");
	expect_refusal(m, "instructions", "count it with 'evprof stat'");
	ep_made_machine_free(m);
}

EP_TEST(guests_are_left_out_where_they_must_be_unless_chosen)
{
	struct ep_made_machine *m = MACHINE(.counters = 4, .cannot_count_guests = true);
	ck_assert(opened(m, "instructions:k")->exclude_guest);
	ck_assert_int_lt(ep_made_open(m, "instructions:G"), 0);
	ep_made_machine_free(m);
}

EP_TEST(a_group_that_does_not_fit_is_split_only_if_weak)
{
	struct ep_made_machine *m = MACHINE(.counters = 2);
	opened(m, "{cycles,branches,cs}:W");
	ck_assert_str_eq(ep_made_names(m), "{cycles branches cs}");
	opened(m, "{cycles,branches,instructions}:W");
	ck_assert_str_eq(ep_made_names(m), "cycles branches instructions");
	ck_assert(ep_made_evsel(m, 2)->attr.enable_on_exec);
	ck_assert_uint_eq(ep_events_descriptors(m->events)->count, 3 * 4);
	ep_assert_contains(ep_made_notes(m), "go singly");
	expect_refusal(m, "{cycles,branches,instructions}", "make it weak with :W");
	ep_made_machine_free(m);
}

EP_TEST(the_frequency_is_clamped_aloud)
{
	struct ep_made_machine *m = MACHINE(0);
	ep_made_file("proc/sys/kernel/perf_event_max_sample_rate", "750\n");
	ck_assert_uint_eq(opened(m, "cpu-clock")->sample_freq, 750);
	ep_assert_contains(ep_made_notes(m), "750 Hz instead of 999");
	m->sampling.frequency = UINT64_MAX;
	ck_assert_uint_eq(opened(m, "cpu-clock")->sample_freq, 750);
	ck_assert_str_eq(ep_made_notes(m), "");
	ep_made_machine_free(m);
}

EP_TEST(debians_level_3_and_ubuntus_level_4)
{
	for (int level = 3; level <= 4; level++) {
		struct ep_made_machine *m =
			MACHINE(.unprivileged = true, .paranoid = level, .forbids_all_from = level);
		EP_AUTO_FREE char *words = ep_format(
			"is %d, which forbids all profiling without privilege; run 'sudo sysctl "
			"kernel.perf_event_paranoid=2'",
			level);
		expect_refusal(m, "cycles", words);
		m->kernel.forbids_all_from = 0; /* An unpatched kernel takes both as 2. */
		opened(m, "cycles");
		expect_refusal(m, "cs", "forbids observing the kernel");
		ep_made_machine_free(m);
	}
}

EP_TEST(each_errno_has_its_own_cause)
{
	const struct {
		int code;
		const char *words;
	} causes[] = {
		{ EBUSY, "holds the PMU" },	  { ESRCH, "process 1234 has ended" },
		{ ENODEV, "CPU is offline" },	  { EACCES, "SELinux, AppArmor" },
		{ EINVAL, "-v shows each attr" }, { ENOMEM, "perf_event_open failed" },
	};
	struct ep_made_machine *m = MACHINE(.counters = 4);
	for (size_t i = 0; i < EP_ARRAY_LEN(causes); i++) {
		m->kernel.refuses_with = causes[i].code;
		expect_refusal(m, "instructions", causes[i].words);
	}
	ep_made_machine_free(m);
}
