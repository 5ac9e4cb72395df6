/* Events on made sysfs trees. */
#include "tests/support/made_machine.h"
#include "tests/support/unit.h"

#define CORE_FILES                                                   \
	"format/event config:0-7,32-35\n format/umask config:8-15\n" \
	"format/inv config:23\n format/ldlat config1:0-15\n"         \
	"events/mem-loads event=0xcd,umask=0x1,ldlat=3\n"            \
	"events/needy event=1,umask=?\n events/slow event=2,period=2000003\n"

#define MEMORY_FILES                                                        \
	"cpumask 0,2\n format/event config:0-7\n events/reads event=0x04\n" \
	"events/reads.scale 6.103515625e-5\n events/reads.unit MiB\n events/reads.per-pkg 1\n"

static struct ep_made_machine *server(void)
{
	ep_made_pmu("cpu", "type 4\n" CORE_FILES);
	ep_made_pmu("uncore_imc_0", "type 20\n" MEMORY_FILES);
	ep_made_pmu("uncore_imc_1", "type 21\n" MEMORY_FILES);
	ep_made_pmu("odd",
		    "type 30\n format/far config3:4-7\n format/bad config:99\n events/torn a=,");
	return ep_made_machine_new((struct ep_made_kernel){ .counters = 4 });
}

static struct ep_made_machine *laptop(void)
{
	ep_made_pmu("cpu_core", "type 4\n cpus 0-1\n events/slots event=0,umask=4\n" CORE_FILES);
	ep_made_pmu("cpu_atom", "type 10\n cpus 2-3\n" CORE_FILES);
	return ep_made_machine_new((struct ep_made_kernel){ .counters = 4 });
}

static void expect_attr(const struct ep_made_machine *m, size_t index, uint32_t type,
			uint64_t config)
{
	ck_assert_uint_eq(ep_made_evsel(m, index)->attr.type, type);
	ck_assert_uint_eq(ep_made_evsel(m, index)->attr.config, config);
}

static void expect_names(struct ep_made_machine *m, const char *text, const char *names)
{
	ep_assert_ok(ep_made_parse(m, text), m->err);
	ck_assert_str_eq(ep_made_names(m), names);
}

EP_TEST(terms_fill_their_bits)
{
	const struct {
		const char *text;
		uint64_t config, config1;
	} cases[] = {
		{ "cpu/event=0x3c/", 0x3c },
		{ "cpu/event=0xabc,umask=2,inv/", 0xa008002bc },
		{ " CPU / Event = 60 , INV = 0 /\r\n", 0x3c },
		{ "cpu/config=0x1234,config1=7/", 0x1234, 7 },
		{ "cpu/r1a8/", 0x1a8 },
		{ "cpu/mem-loads/", 0x1cd, 3 },
		{ "cpu/event=mem-loads/", 0x1cd, 3 },
		{ "cpu/ldlat=30,mem-loads/pp", 0x1cd, 30 },
		{ "MEM-LOADS:u", 0x1cd, 3 },
		{ "mem-loads/ldlat=9/", 0x1cd, 9 },
		{ "cpu/needy,umask=5/", 0x501 },
	};
	struct ep_made_machine *m = server();
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		ep_assert_ok(ep_made_parse(m, cases[i].text), m->err);
		expect_attr(m, 0, PERF_TYPE_RAW, cases[i].config);
		ck_assert_uint_eq(ep_made_evsel(m, 0)->attr.config1, cases[i].config1);
	}
	expect_names(m, "cpu/event=1,name=mine/,cpu/name='a,b:c'/", "mine a,b:c");
	expect_names(m, "odd/far=9/", "odd/far=9/");
	ck_assert_uint_eq(ep_made_evsel(m, 0)->attr_bytes[128], 0x90);
	ck_assert_uint_ge(ep_made_evsel(m, 0)->attr.size, 136);
	ep_made_machine_free(m);
}

EP_TEST(mistakes_get_their_place_and_a_remedy)
{
	const char *const cases[][2] = {
		{ "cpu/umask=0x100/", "column 5: 'umask' is at most 0xff on cpu" },
		{ "cpu/event=1,umsk=1/", "column 13: cpu has no term or event 'umsk'; did you mean "
					 "'umask'?" },
		{ "cs,mem-lods", "column 4: unknown event 'mem-lods'; did you mean 'mem-loads'?" },
		{ "cpv/event=1/", "did you mean 'cpu'?" },
		{ "cpu/needy/", "write cpu/needy,umask=N/" },
		{ "cpu/mem-loads,slow/", "are two events" },
		{ "cpu/event=x/", "column 5: 'x' is not a" },
		{ "cpu/event=1", "column 12: expected ',' or a closing '/'" },
		{ "odd/bad=1/", "cannot understand" },
		{ "odd/torn/", "events/torn" },
		{ "cpu/event=1,aux-output/", "AUX-area" },
		{ "cs_etm/@sink/", "AUX-area" },
		{ "cycles:pppp", "column 11: the highest precision is ppp" },
		{ "cycles:ux", "column 9: unknown modifier 'x'" },
		{ "cycles/period=0/", "period: 0 is not between 1 and" },
		{ "{cycles,{cs}}", "column 9: expected an event" },
		{ "cycles cs", "column 8: expected ',' or the end" },
		{ "mem:0x10:wx", "use r, w, rw or x" },
		{ "L1-icache-stores", "unknown event" },
	};
	struct ep_made_machine *m = server();
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		ck_assert_msg(ep_made_parse(m, cases[i][0]) < 0, "%s parsed", cases[i][0]);
		ep_assert_contains(ep_made_error(m), cases[i][1]);
	}
	ep_made_machine_free(m);
}

EP_TEST(names_and_aliases_take_any_letter_case)
{
	struct ep_made_machine *m = server();
	ep_assert_ok(ep_made_parse(m, "CPU-Cycles,FAULTS,l1D-Read-MISS,llc-stores,R1A8"), m->err);
	expect_attr(m, 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	expect_attr(m, 1, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	expect_attr(m, 2, PERF_TYPE_HW_CACHE, 0x10000);
	expect_attr(m, 3, PERF_TYPE_HW_CACHE, 0x102);
	expect_attr(m, 4, PERF_TYPE_RAW, 0x1a8);
	ep_made_machine_free(m);
}

EP_TEST(a_named_events_period_yields_to_the_users)
{
	struct ep_made_machine *m = server();
	ep_assert_ok(ep_made_open(m, "slow,slow/period=7/"), m->err);
	ck_assert_uint_eq(ep_made_evsel(m, 0)->attr.sample_period, 2000003);
	m->sampling.period = 500;
	ep_assert_ok(ep_made_open(m, "slow,slow/period=7/"), m->err);
	ck_assert_uint_eq(ep_made_evsel(m, 0)->attr.sample_period, 500);
	ck_assert_uint_eq(ep_made_evsel(m, 1)->attr.sample_period, 7);
	ep_made_machine_free(m);
}

/* A bit for each CPU on which the event has a descriptor. */
static unsigned cpus_of(const struct ep_made_machine *m, size_t index)
{
	unsigned cpus = 0;
	ep_vec_for(descriptor, ep_events_descriptors(m->events))
		if (descriptor->evsel->index == index)
			cpus |= 1u << descriptor->cpu;
	return cpus;
}

EP_TEST(an_uncore_event_opens_on_each_unit_and_its_cpus)
{
	const char *const spellings[] = { "reads", "imc/reads/", "uncore_imc/reads/",
					  "*imc*/reads/" };
	struct ep_made_machine *m = server();
	for (size_t i = 0; i < EP_ARRAY_LEN(spellings); i++) {
		ep_assert_ok(ep_made_parse(m, spellings[i]), m->err);
		ep_events_configure_counting(m->events, &m->target, false);
		ep_assert_ok(ep_events_open(m->events, &m->target, &m->err), m->err);
		expect_attr(m, 0, 20, 4);
		expect_attr(m, 1, 21, 4);
		const struct ep_evsel *evsel = ep_made_evsel(m, 1);
		ck_assert_str_eq(evsel->unit, "MiB");
		ck_assert_double_eq(evsel->scale, 1.0 / 16384);
		ck_assert(evsel->flags & EP_EVSEL_PER_PACKAGE);
		ck_assert_uint_eq(cpus_of(m, 1), 0x5);
		ck_assert_int_eq(ep_events_descriptors(m->events)->items[0].tid, -1);
	}
	ep_made_machine_free(m);
}

EP_TEST(a_generic_event_opens_on_each_kind_of_core)
{
	struct ep_made_machine *m = laptop();
	ep_assert_ok(ep_made_open(m, "instructions:u,LLC-loads,r1a8"), m->err);
	ck_assert_str_eq(ep_made_names(m),
			 "cpu_core/instructions/u cpu_atom/instructions/u cpu_core/LLC-loads/ "
			 "cpu_atom/LLC-loads/ cpu_core/r1a8/ cpu_atom/r1a8/ dummy:u");
	expect_attr(m, 0, PERF_TYPE_HARDWARE, 0x400000001);
	expect_attr(m, 1, PERF_TYPE_HARDWARE, 0xa00000001);
	expect_attr(m, 3, PERF_TYPE_HW_CACHE, 0xa00000002);
	expect_attr(m, 4, 4, 0x1a8);
	expect_attr(m, 5, 10, 0x1a8);
	ck_assert_uint_eq(cpus_of(m, 0), 0x3);
	ck_assert_uint_eq(cpus_of(m, 1), 0xc);
	/* Neither kind of core sees every mapping. */
	ck_assert_uint_eq(cpus_of(m, 6), 0xf);
	ck_assert(ep_made_evsel(m, 6)->attr.mmap && !ep_made_evsel(m, 0)->attr.mmap);
	ep_made_machine_free(m);
}

EP_TEST(a_group_is_made_once_for_each_kind_of_core)
{
	struct ep_made_machine *m = laptop();
	expect_names(m, "{cycles,cs,mem-loads}",
		     "{cpu_core/cycles/ cs cpu_core/mem-loads/} "
		     "{cpu_atom/cycles/ cs cpu_atom/mem-loads/}");
	expect_names(m, "{slots,cycles}", "{cpu_core/slots/ cpu_core/cycles/} cpu_atom/cycles/");
	expect_names(m, "cpu_atom/cycles/,cs", "cpu_atom/cycles/ cs");
	expect_attr(m, 0, PERF_TYPE_HARDWARE, 0xa00000000);
	ck_assert_int_lt(ep_made_parse(m, "cpu/event=1/"), 0);
	ep_assert_contains(ep_made_error(m), "its cores have cpu_core");
	ep_made_machine_free(m);
}

EP_TEST(chosen_cpus_may_leave_out_one_kind_of_core)
{
	struct ep_made_machine *m = laptop();
	m->target.cpus.count = 2;
	ep_assert_ok(ep_made_open(m, "cycles"), m->err);
	ck_assert_uint_eq(cpus_of(m, 0), 0x3);
	ck_assert_uint_eq(cpus_of(m, 1), 0);
	ck_assert_int_lt(ep_made_open(m, "cpu_atom/cycles/"), 0);
	ep_assert_contains(ep_made_error(m), "none of the chosen CPUs");
	ep_made_machine_free(m);
}

EP_TEST(a_kind_of_core_that_is_offline_is_passed_over)
{
	struct ep_made_machine *m = laptop();
	ep_made_pmu("cpu_atom", "cpus");
	expect_names(m, "cycles", "cycles");
	ep_made_machine_free(m);
}
