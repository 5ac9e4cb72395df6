#include "record/stat/choice.h"

#include "tests/support/made_machine.h"
#include "tests/support/unit.h"

#define CORE "type 4\nformat/event config:0-7\nformat/in_tx config:32\nformat/in_tx_cp config:33\n"
#define TSX CORE "events/cycles-t event=0x3c,in_tx=1\nevents/tx-start event=0xc9\n"

static void assert_chooses(const char *pmu, struct ep_stat_settings settings, const char *names)
{
	struct ep_made_machine *m = ep_made_machine_new((struct ep_made_kernel){ .counters = 8 });
	ep_made_pmu("cpu", pmu);
	settings.events.system = &m->system;
	m->events = ep_stat_choose_events(&settings, false, &m->notes, &m->err);
	ck_assert_msg(m->events, "%s", m->err.cause);
	ck_assert_str_eq(ep_made_names(m), names);
	ep_made_machine_free(m);
}

EP_TEST(cpus_get_their_own_clock_and_stalls_are_counted_where_they_exist)
{
	assert_chooses(CORE "events/stalled-cycles-backend event=1\n",
		       (struct ep_stat_settings){ .target.all_cpus = true },
		       "cpu-clock context-switches cpu-migrations page-faults cycles "
		       "stalled-cycles-backend instructions branches branch-misses");
}

EP_TEST(transactions_are_one_group)
{
	assert_chooses(TSX "events/el-start event=0xc8\n"
			   "events/cycles-ct event=0x3c,in_tx=1,in_tx_cp=1\n",
		       (struct ep_stat_settings){ .transactions = true },
		       "task-clock {instructions cycles cpu/cycles-t/ cpu/tx-start/ cpu/el-start/ "
		       "cpu/cycles-ct/}");
}

EP_TEST(transactions_do_without_elision_and_take_details)
{
	assert_chooses(TSX, (struct ep_stat_settings){ .transactions = true, .detail = 1 },
		       "task-clock {instructions cycles cpu/cycles-t/ cpu/tx-start/} "
		       "L1-dcache-loads L1-dcache-load-misses LLC-loads LLC-load-misses");
}
