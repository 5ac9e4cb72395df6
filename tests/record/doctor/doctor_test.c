#include "record/doctor/checks.h"
#include "record/doctor/listing.h"
#include "record/source/ptrace/attach.h"
#include "tests/support/made_machine.h"
#include "tests/support/unit.h"

static void expect_check(const struct ep_made_machine *m, const char *name,
			 enum ep_check_state state, const char *words)
{
	EP_CLEANUP(ep_checks_free) ep_checks checks = ep_checks_run(&m->system);
	ep_vec_for(check, &checks) {
		if (strcmp(check->name, name) != 0)
			continue;
		EP_AUTO_FREE char *text =
			ep_format("%s; %s", check->finding, check->remedy ? check->remedy : "");
		ck_assert_int_eq(check->state, state);
		ep_assert_contains(text, words);
		return;
	}
	ck_abort_msg("there is no check '%s'", name);
}

EP_TEST(each_paranoid_level_takes_one_thing_away)
{
	const char *const abilities[] = { "whole machine", "kernel samples", "own programs" };
	bool can_trace = ep_attach_probe(&(struct ep_error){ 0 }) == 0;
	for (int level = 0; level <= 3; level++) {
		struct ep_made_machine *m = ep_made_machine_new((struct ep_made_kernel){
			.unprivileged = true, .paranoid = level, .forbids_all_from = 3 });
		for (int needed = 0; needed <= 2; needed++) {
			EP_AUTO_FREE char *remedy =
				ep_format("perf_event_paranoid=%d'", EP_MIN(needed, 1));
			bool allowed = level <= needed;
			enum ep_check_state refused =
				needed == 2 && can_trace ? EP_CHECK_LIMITED : EP_CHECK_MISSING;
			expect_check(m, abilities[needed], allowed ? EP_CHECK_OK : refused,
				     allowed ? "" : remedy);
		}
		ep_made_machine_free(m);
	}
}

EP_TEST(kernel_symbols_are_judged_by_a_functions_address)
{
	struct ep_made_machine *m = ep_made_machine_new((struct ep_made_kernel){ 0 });
	expect_check(m, "kernel symbols", EP_CHECK_MISSING, "CONFIG_KALLSYMS");
	ep_made_file("proc/kallsyms", "0000000000000000 A cpu_number\nffffffff81000000 T _text\n");
	expect_check(m, "kernel symbols", EP_CHECK_OK, "get names");
	ep_made_file("proc/kallsyms", "0000000000000000 T _text\n");
	ep_made_file("proc/sys/kernel/kptr_restrict", "2\n");
	expect_check(m, "kernel symbols", EP_CHECK_MISSING, "kptr_restrict=1");
	ep_made_machine_free(m);
}

EP_TEST(a_pmus_events_are_listed_and_tried)
{
	struct ep_made_machine *m = ep_made_machine_new((struct ep_made_kernel){ .counters = 4 });
	ep_made_pmu("power", "type 9\n cpumask 0\n format/event config:0-7\n events/pkg event=2\n"
			     "events/pkg.unit Joules\n events/ram event=?");
	EP_CLEANUP(ep_event_list_free) struct ep_event_list listing = { 0 };
	char pattern[] = "POWER/";
	ep_assert_ok(ep_event_list_make(&listing, &m->system, (char *[]){ pattern, NULL }, &m->err),
		     m->err);
	ep_event_list_try(&listing, &m->system);
	const struct ep_listed_event *events = listing.events.items;
	ck_assert_uint_eq(listing.events.count, 2);
	ck_assert_str_eq(events[0].name, "power/pkg/");
	ck_assert_str_eq(events[0].detail, "event=2, in Joules");
	ck_assert_int_eq(events[0].probe.result, EP_PROBE_OPENS);
	ep_assert_contains(events[1].probe.cause, "needs a value");
	ep_made_machine_free(m);
}
