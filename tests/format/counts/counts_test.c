/* Made-up counts on a made-up machine, checked through what is printed. */
#include "format/counts/printer.h"
#include "lib/base/text.h"
#include "lib/event/names.h"
#include "tests/support/unit.h"

#define SECOND 1000000000u
#define ANY (-1)

struct rig {
	struct ep_header header;
	struct ep_evlist evlist;
	struct ep_counts_options options;
	EP_VEC(struct ep_counts) readings;
	struct ep_error err;
	char *printed;
};

static void next_reading(struct rig *r, uint32_t run, uint64_t elapsed_ns, bool final)
{
	ep_vec_push(&r->readings, { run, elapsed_ns, final });
}

/* 2 sockets of 2 dies of 2 cores of 2 threads. CPU n + 8 shares a core with CPU n. Nodes follow the
 * dies, but backwards. */
static struct rig rig_new(void)
{
	ep_text_init();
	struct rig r = { .options = { .layout = EP_COUNTS_CSV, .separator = ";" } };
	for (int cpu = 0; cpu < 16; cpu++)
		ep_vec_push(&r.header.cpus, { cpu, .core = cpu % 2, .die = cpu / 2 % 2,
					      .socket = cpu / 4 % 2, .node = 3 - cpu / 2 % 4 });
	next_reading(&r, 0, SECOND, true);
	return r;
}

static void rig_free(struct rig *r)
{
	ep_vec_for(reading, &r->readings)
		ep_vec_free(&reading->values);
	ep_vec_free(&r->readings);
	ep_evlist_free(&r->evlist);
	ep_header_free(&r->header);
	free(r->printed);
}

#define RIG(name) EP_CLEANUP(rig_free) struct rig name = rig_new()

static struct ep_evsel *event(struct rig *r, const char *name)
{
	struct ep_evsel *evsel = ep_evlist_add(&r->evlist, name);
	if (!ep_generic_event_find(name, &evsel->attr))
		evsel->attr.type = PERF_TYPE_RAW;
	return evsel;
}

static struct ep_evsel *box_event(struct rig *r, const char *name, const char *pmu)
{
	struct ep_evsel *evsel = event(r, name);
	evsel->attr.type = PERF_TYPE_MAX;
	evsel->pmu = ep_strdup(pmu);
	return evsel;
}

static struct ep_evsel *hybrid_event(struct rig *r, const char *name, const char *pmu)
{
	EP_AUTO_FREE char *full_name = ep_format("%s/%s/", pmu, name);
	struct ep_evsel *evsel = event(r, full_name);
	ck_assert(ep_generic_event_find(name, &evsel->attr));
	evsel->attr.config |= (uint64_t)strlen(pmu) << 32;
	evsel->pmu = ep_strdup(pmu);
	evsel->flags = EP_EVSEL_HYBRID;
	return evsel;
}

static struct ep_count *count(struct rig *r, const struct ep_evsel *evsel, int cpu, int tid,
			      uint64_t value, uint64_t enabled, uint64_t running)
{
	return ep_vec_push(&ep_vec_last(&r->readings)->values,
			   { evsel->index, cpu, tid, "app", value, enabled, running });
}

static struct ep_evsel *counted(struct rig *r, const char *name, uint64_t value)
{
	struct ep_evsel *evsel = event(r, name);
	count(r, evsel, ANY, 7, value, 100, 100);
	return evsel;
}

/* CPU n counts 2 to the n, so that a sum tells which CPUs are in it. */
static struct ep_evsel *counted_on_each_cpu(struct rig *r, const char *name)
{
	struct ep_evsel *evsel = event(r, name);
	for (int cpu = 15; cpu >= 0; cpu--)
		count(r, evsel, cpu, ANY, 1u << cpu, 100, 100);
	return evsel;
}

/* NULL after a failure. */
static const char *print(struct rig *r)
{
	size_t size;
	free(r->printed);
	FILE *out = open_memstream(&r->printed, &size);
	struct ep_counts_printer *printer =
		ep_counts_printer_new(&r->header, &r->evlist, &r->options, out);
	int result = 0;
	ep_vec_for(reading, &r->readings)
		result |= ep_counts_printer_add(printer, reading, &(struct ep_run){ 0 }, &r->err);
	result = result ?: ep_counts_printer_finish(printer, &r->err);
	ep_counts_printer_free(printer);
	fclose(out);
	return result < 0 ? NULL : r->printed;
}

static const char *print_per(struct rig *r, enum ep_aggregation aggregation)
{
	r->options.aggregation = aggregation;
	return print(r);
}

static void assert_prints_part(struct rig *r, const char *part)
{
	const char *printed = print(r);
	ck_assert_msg(printed, "%s", r->err.cause);
	ep_assert_contains(printed, part);
}

EP_TEST(a_multiplexed_count_is_scaled_unless_told_not_to_be)
{
	RIG(r);
	count(&r, event(&r, "e"), ANY, 7, 1000, 400, 100);
	ck_assert_pstr_eq(print(&r), "4000;;e;100;25.00;;\n");
	r.options.no_scale = true;
	ck_assert_pstr_eq(print(&r), "1000;;e;100;25.00;;\n");
	r.options = (struct ep_counts_options){ 0 };
	assert_prints_part(&r, " 4,000      e                 (25.00%)\n");
}

EP_TEST(each_cpu_is_scaled_before_the_sum)
{
	RIG(r);
	struct ep_evsel *e = event(&r, "e");
	count(&r, e, 0, ANY, 1000, 100, 100);
	count(&r, e, 1, ANY, 10, 100, 10);
	ck_assert_pstr_eq(print(&r), "1100;;e;110;55.00;;\n");
}

EP_TEST(huge_counts_stay_exact_and_do_not_wrap)
{
	RIG(r);
	counted(&r, "exact", UINT64_MAX);
	count(&r, event(&r, "scaled"), ANY, 7, UINT64_C(1) << 63, UINT64_C(1) << 42,
	      UINT64_C(1) << 40);
	ck_assert_pstr_eq(print(&r), "18446744073709551615;;exact;100;100.00;;\n"
				     "36893488147419103232;;scaled;1099511627776;25.00;;\n");
}

EP_TEST(what_was_not_counted_is_never_zero)
{
	RIG(r);
	counted(&r, "zero", 0);
	count(&r, event(&r, "starved"), ANY, 7, 0, 100, 0);
	count(&r, event(&r, "asleep"), ANY, 7, 0, 0, 0);
	event(&r, "absent")->flags = EP_EVSEL_NOT_SUPPORTED;
	event(&r, "forbidden")->flags = EP_EVSEL_NOT_PERMITTED;
	ck_assert_pstr_eq(print(&r), "0;;zero;100;100.00;;\n"
				     "<not counted>;;starved;0;0.00;;\n"
				     "<not counted>;;asleep;0;100.00;;\n"
				     "<not supported>;;absent;0;100.00;;\n"
				     "<not counted>;;forbidden;0;100.00;;\n");
	r.options.layout = EP_COUNTS_TEXT;
	assert_prints_part(&r, "<not permitted>      forbidden\n");
}

EP_TEST(a_task_on_other_cpus_is_not_taken_for_multiplexing)
{
	RIG(r);
	struct ep_evsel *e = event(&r, "e");
	count(&r, e, 0, 7, 300, 100, 30);
	ck_assert_pstr_eq(print(&r), "300;;e;30;30.00;;\n");
	/* With every CPU watched, the half that none of them saw was multiplexing. */
	r.header.cpus.count = 2;
	count(&r, e, 1, 7, 20, 100, 20);
	ck_assert_pstr_eq(print(&r), "640;;e;50;50.00;;\n");
}

EP_TEST(cpus_are_summed_by_topology)
{
	RIG(r);
	counted_on_each_cpu(&r, "e");
	ck_assert_pstr_eq(print(&r), "65535;;e;1600;100.00;;\n");
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_SOCKET), "S0;8;3855;;e;800;100.00;;\n"
							      "S1;8;61680;;e;800;100.00;;\n");
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_DIE), "S0-D0;4;771;;e;400;100.00;;\n"
							   "S0-D1;4;3084;;e;400;100.00;;\n"
							   "S1-D0;4;12336;;e;400;100.00;;\n"
							   "S1-D1;4;49344;;e;400;100.00;;\n");
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_NODE), "N0;4;49344;;e;400;100.00;;\n"
							    "N1;4;12336;;e;400;100.00;;\n"
							    "N2;4;3084;;e;400;100.00;;\n"
							    "N3;4;771;;e;400;100.00;;\n");
	r.options.aggregation = EP_AGGREGATE_CORE;
	assert_prints_part(&r, "S0-D1-C1;2;2056;;e;200;100.00;;\nS1-D0-C0;2;4112;");
	r.options.aggregation = EP_AGGREGATE_CPU;
	assert_prints_part(&r, "CPU9;512;;e;100;100.00;;\nCPU10;1024;");
}

EP_TEST(the_recorded_aggregation_is_the_default)
{
	RIG(r);
	counted_on_each_cpu(&r, "e");
	r.header.aggregation = ep_strdup("socket");
	assert_prints_part(&r, "S1;8;61680;");
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_GLOBAL), "65535;;e;1600;100.00;;\n");
}

EP_TEST(percore_joins_the_threads_of_a_core)
{
	RIG(r);
	counted_on_each_cpu(&r, "shared")->flags = EP_EVSEL_PER_CORE;
	counted_on_each_cpu(&r, "own");
	r.options.aggregation = EP_AGGREGATE_CPU;
	assert_prints_part(&r, "S1-D1-C1;32896;;shared;200;100.00;;\nCPU0;1;;own;");
}

EP_TEST(threads_are_shown_within_each_event)
{
	RIG(r);
	struct ep_evsel *e = event(&r, "e");
	count(&r, e, ANY, 10, 1, 5, 5);
	strcpy(count(&r, e, ANY, 9, 2, 5, 5)->comm, "=a;\033b");
	event(&r, "f")->flags = EP_EVSEL_NOT_SUPPORTED;
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_THREAD),
			  "\\x3da\\x3b\\x1bb-9;2;;e;5;100.00;;\n"
			  "app-10;1;;e;5;100.00;;\n"
			  "\\x3da\\x3b\\x1bb-9;<not supported>;;f;0;100.00;;\n"
			  "app-10;<not supported>;;f;0;100.00;;\n");
}

EP_TEST(a_split_that_the_counts_cannot_give_is_refused)
{
	RIG(tasks);
	counted(&tasks, "e", 1);
	ck_assert(!print_per(&tasks, EP_AGGREGATE_SOCKET));
	ep_assert_contains(tasks.err.cause, "cannot be shown per socket");

	RIG(cpus);
	counted_on_each_cpu(&cpus, "e");
	ck_assert(!print_per(&cpus, EP_AGGREGATE_THREAD));
	ep_assert_contains(cpus.err.cause, "cannot be shown per thread");
	cpus.header.cpus.items[3] = (struct ep_cpu){ 3, -1, -1, -1, -1 };
	ck_assert(!print_per(&cpus, EP_AGGREGATE_CORE));
	ck_assert_str_eq(cpus.err.cause, "the core of CPU 3 is not known");
}

EP_TEST(a_table_past_the_limit_is_refused)
{
	RIG(r);
	struct ep_evsel *e = event(&r, "e");
	for (int i = 0; i < 1024; i++) {
		event(&r, "absent");
		count(&r, e, ANY, i, 1, 1, 1);
	}
	ck_assert(!print_per(&r, EP_AGGREGATE_THREAD));
	ck_assert_int_eq(r.err.kind, EP_ERR_LIMIT);
}

EP_TEST(a_package_counter_is_taken_once_with_its_scale_and_unit)
{
	RIG(r);
	struct ep_evsel *energy = event(&r, "power/energy-pkg/");
	energy->flags = EP_EVSEL_PER_PACKAGE;
	energy->scale = 0x1p-32;
	energy->unit = ep_strdup("Joules");
	for (int cpu = 0; cpu < 16; cpu++)
		count(&r, energy, cpu, ANY, UINT64_C(3) << 30, 100, cpu ? 100 : 0);
	ck_assert_pstr_eq(print(&r), "3.00;Joules;power/energy-pkg/;400;100.00;;\n");
}

EP_TEST(uncore_boxes_merge_but_an_event_typed_twice_does_not)
{
	RIG(r);
	count(&r, box_event(&r, "imc/reads/", "uncore_imc_0"), 0, ANY, 1, 100, 100);
	count(&r, box_event(&r, "imc/reads/", "uncore_imc_1"), 0, ANY, 10, 100, 50);
	count(&r, box_event(&r, "imc/reads/", "uncore_imc_0"), 0, ANY, 300, 100, 100);
	count(&r, box_event(&r, "imc/reads/", "uncore_imc_1"), 0, ANY, 4000, 100, 100);
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_SOCKET),
			  "S0;1;21;;imc/reads/;150;75.00;;\n"
			  "S0;1;4300;;imc/reads/;200;100.00;;\n");
	r.options.no_merge = true;
	assert_prints_part(&r, "S0;1;1;;uncore_imc_0/reads/;100;100.00;;\n"
			       "S0;1;20;;uncore_imc_1/reads/;50;50.00;;\n");
}

EP_TEST(a_box_that_did_not_open_does_not_hide_the_others)
{
	RIG(r);
	box_event(&r, "reads", "imc_0")->flags = EP_EVSEL_NOT_SUPPORTED;
	count(&r, box_event(&r, "reads", "imc_1"), 0, ANY, 5, 100, 100);
	ck_assert_pstr_eq(print(&r), "5;;reads;100;100.00;;\n");
	r.options.no_merge = true;
	ck_assert_pstr_eq(print(&r), "<not supported>;;reads [imc_0];0;100.00;;\n"
				     "5;;reads [imc_1];100;100.00;;\n");
}

EP_TEST(a_task_that_moves_between_kinds_of_core_is_not_inflated)
{
	RIG(r);
	count(&r, hybrid_event(&r, "cycles", "cpu_core"), ANY, 7, 900, 100, 90);
	count(&r, hybrid_event(&r, "cycles", "cpu_atom"), ANY, 7, 100, 100, 10);
	/* These two had a counter for half the time. */
	count(&r, hybrid_event(&r, "instructions", "cpu_core"), ANY, 7, 1350, 100, 45);
	count(&r, hybrid_event(&r, "instructions", "cpu_atom"), ANY, 7, 25, 100, 5);
	ck_assert_pstr_eq(print(&r), "900;;cpu_core/cycles/;90;100.00;;\n"
				     "100;;cpu_atom/cycles/;10;100.00;;\n"
				     "2700;;cpu_core/instructions/;45;50.00;3.00;insn per cycle\n"
				     "50;;cpu_atom/instructions/;5;50.00;0.50;insn per cycle\n");
	r.options.hybrid_merge = true;
	ck_assert_pstr_eq(print(&r), "1000;;cycles;100;100.00;;\n"
				     "2750;;instructions;50;50.00;2.75;insn per cycle\n");
}

EP_TEST(one_kind_of_core_alone_is_not_scaled)
{
	RIG(r);
	count(&r, hybrid_event(&r, "cycles", "cpu_atom"), ANY, 7, 100, 100, 10);
	ck_assert_pstr_eq(print(&r), "100;;cpu_atom/cycles/;10;10.00;;\n");
}

EP_TEST(repeats_give_the_mean_and_its_standard_error)
{
	RIG(r);
	struct ep_evsel *e = event(&r, "e"), *rare = event(&r, "rare");
	r.readings.count = 0;
	/* The variance is 500 / 3, so the error is 6.455, which is 25.82% of 25. */
	for (uint32_t run = 0; run < 4; run++) {
		next_reading(&r, run, (uint64_t)SECOND * (run + 1), true);
		count(&r, e, ANY, 7, UINT64_C(10) * (run + 1), 100, 100);
		count(&r, rare, ANY, 7, 8, 100, run ? 0 : 100);
	}
	ck_assert_pstr_eq(print(&r), "25;;e;25.82%;100;100.00;;\n8;;rare;0.00%;25;25.00;;\n");
	r.options.layout = EP_COUNTS_TEXT;
	assert_prints_part(&r, "(in 1 of 4 runs)");
	assert_prints_part(&r, "2.500000000 +- 0.645497224 seconds time elapsed  ( +- 25.82% )");
}

EP_TEST(intervals_subtract_and_then_scale)
{
	RIG(r);
	struct ep_evsel *e = event(&r, "e"), *level = event(&r, "level");
	level->flags = EP_EVSEL_SNAPSHOT;
	r.header.interval_ns = SECOND;
	r.options.summary = true;
	r.readings.items[0].final = false;
	count(&r, e, 0, ANY, 100, 100, 100);
	count(&r, level, 0, ANY, 70, 100, 100);
	next_reading(&r, 0, 2 * SECOND + 5, true);
	count(&r, e, 0, ANY, 150, 200, 125);
	count(&r, level, 0, ANY, 60, 200, 200);
	ck_assert_pstr_eq(print(&r), "     1.000000000;100;;e;100;100.00;;\n"
				     "     1.000000000;70;;level;100;100.00;;\n"
				     "     2.000000005;200;;e;25;25.00;;\n"
				     "     2.000000005;60;;level;100;100.00;;\n"
				     "         summary;240;;e;125;62.50;;\n"
				     "         summary;60;;level;200;100.00;;\n");
	next_reading(&r, 1, SECOND, true);
	count(&r, e, 0, ANY, 3, 100, 100);
	assert_prints_part(&r, "     1.000000000;3;;e;");
}

EP_TEST(the_usual_metrics)
{
	RIG(r);
	struct ep_evsel *clock = counted(&r, "task-clock", UINT64_C(2) * SECOND);
	clock->scale = 1e-6;
	clock->unit = ep_strdup("msec");
	counted(&r, "page-faults", 3000);
	counted(&r, "cycles", 5000000000);
	counted(&r, "instructions", 7500000000);
	counted(&r, "stalled-cycles-frontend", 1000000000);
	counted(&r, "branches", 800000000);
	counted(&r, "branch-misses", 20000000);
	counted(&r, "cache-misses", 30);
	counted(&r, "cache-references", 120);
	ck_assert_pstr_eq(
		print(&r),
		"2000.00;msec;task-clock;100;100.00;2.000;CPUs utilized\n"
		"3000;;page-faults;100;100.00;1.500;K/sec\n"
		"5000000000;;cycles;100;100.00;2.500;GHz\n"
		"7500000000;;instructions;100;100.00;1.50;insn per cycle\n"
		"1000000000;;stalled-cycles-frontend;100;100.00;20.00;frontend cycles idle\n"
		"800000000;;branches;100;100.00;400.000;M/sec\n"
		"20000000;;branch-misses;100;100.00;2.50;of all branches\n"
		"30;;cache-misses;100;100.00;25.00;of all cache refs\n"
		"120;;cache-references;100;100.00;60.000;/sec\n");
}

EP_TEST(each_cache_has_its_own_miss_ratio)
{
	RIG(r);
	const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB" };
	for (size_t i = 0; i < EP_ARRAY_LEN(caches); i++) {
		EP_AUTO_FREE char *loads = ep_format("%s-loads", caches[i]);
		EP_AUTO_FREE char *misses = ep_format("%s-load-misses", caches[i]);
		counted(&r, loads, 100 << i);
		counted(&r, misses, 16);
	}
	assert_prints_part(&r, ";16.00;of all L1-dcache accesses\n");
	assert_prints_part(&r, ";8.00;of all L1-icache accesses\n");
	assert_prints_part(&r, ";4.00;of all LL-cache accesses\n");
	assert_prints_part(&r, ";2.00;of all dTLB cache accesses\n");
	assert_prints_part(&r, ";1.00;of all iTLB cache accesses\n");
}

EP_TEST(the_transaction_metrics)
{
	RIG(r);
	counted(&r, "cycles", 1000);
	counted(&r, "cpu/cycles-t/", 400);
	counted(&r, "cpu/tx-start/", 8);
	counted(&r, "cpu/el-start/", 20);
	counted(&r, "cpu/cycles-ct/", 250);
	assert_prints_part(&r, "400;;cpu/cycles-t/;100;100.00;40.00;transactional cycles\n"
			       "8;;cpu/tx-start/;100;100.00;50;cycles / transaction\n"
			       "20;;cpu/el-start/;100;100.00;20;cycles / elision\n"
			       "250;;cpu/cycles-ct/;100;100.00;15.00;aborted cycles\n");
	ep_vec_last(&r.readings.items[0].values)->value = 401;
	assert_prints_part(&r, ";0.00;aborted cycles\n");
}

EP_TEST(a_ratio_needs_a_partner_that_watched_the_same)
{
	RIG(r);
	counted(&r, "cycles", 100)->attr.exclude_user = 1;
	counted(&r, "instructions", 300)->attr.exclude_kernel = 1;
	counted(&r, "branches", 0);
	counted(&r, "branch-misses", 0);
	ck_assert_pstr_eq(print(&r), "100;;cycles;100;100.00;;\n300;;instructions;100;100.00;;\n"
				     "0;;branches;100;100.00;;\n0;;branch-misses;100;100.00;;\n");
	counted(&r, "cycles", 150)->attr.exclude_kernel = 1;
	assert_prints_part(&r, ";2.00;insn per cycle\n");
}

EP_TEST(a_ratio_stays_within_its_cpu_and_cgroup)
{
	RIG(r);
	for (uint64_t group = 1; group <= 2; group++) {
		struct ep_evsel *cycles = event(&r, "cycles"), *steps = event(&r, "instructions");
		cycles->cgroup = ep_format("g%d", (int)group);
		steps->cgroup = ep_strdup(cycles->cgroup);
		for (int cpu = 0; cpu < 2; cpu++) {
			count(&r, cycles, cpu, ANY, group * (cpu ? 40 : 10), 1, 1);
			count(&r, steps, cpu, ANY, 40, 1, 1);
		}
	}
	r.options.aggregation = EP_AGGREGATE_CPU;
	assert_prints_part(&r, "CPU0;40;;instructions;g2;1;100.00;2.00;insn per cycle\n"
			       "CPU1;40;;instructions;g2;1;100.00;0.50;insn per cycle\n");
}

EP_TEST(a_tool_event_appears_once)
{
	RIG(r);
	counted_on_each_cpu(&r, "e");
	struct ep_evsel *duration = event(&r, "duration_time");
	duration->flags = EP_EVSEL_TOOL;
	count(&r, duration, ANY, 7, 55, 55, 55);
	count(&r, duration, ANY, 8, 55, 55, 55);
	ck_assert_pstr_eq(print_per(&r, EP_AGGREGATE_SOCKET), "S0;8;3855;;e;800;100.00;;\n"
							      "S0;1;55;;duration_time;55;100.00;;\n"
							      "S1;8;61680;;e;800;100.00;;\n");
}

EP_TEST(json_quotes_names)
{
	RIG(r);
	count(&r, event(&r, "a\"b"), 5, ANY, 3, 4, 2);
	r.options.layout = EP_COUNTS_JSON_LINES;
	ck_assert_pstr_eq(
		print_per(&r, EP_AGGREGATE_CORE),
		"{\"core\" : \"S1-D0-C1\", \"aggregate-number\" : 1, "
		"\"counter-value\" : \"6.000000\", \"unit\" : \"\", \"event\" : \"a\\\"b\", "
		"\"event-runtime\" : 2, \"pcnt-running\" : 50.00, "
		"\"metric-value\" : 0.000000, \"metric-unit\" : \"\"}\n");
}
