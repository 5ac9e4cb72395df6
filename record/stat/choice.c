#include "record/stat/choice.h"

#include <unistd.h>

#include "record/events/diagnose.h"

static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
	 "iTLB-loads,iTLB-load-misses"),
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static bool cpu_has(const struct ep_stat_settings *settings, const char *event)
{
	const struct ep_system *system = settings->events.system ?: &ep_this_system;
	EP_AUTO_FREE char *path =
		ep_format("%s/sys/bus/event_source/devices/cpu/events/%s", system->root, event);
	return access(path, F_OK) == 0;
}

static char *usual_events(const struct ep_stat_settings *settings, bool accounts)
{
	const struct ep_target_options *target = &settings->target;
	if (settings->no_events)
		return ep_strdup("duration_time");
	if (settings->transactions)
		return ep_strdup("task-clock");
	bool of_tasks = target->pids.count || target->tids.count || target->user ||
			target->per_thread || !(target->all_cpus || target->cpus);
	return ep_format(
		"%s,context-switches,cpu-migrations,page-faults,cycles,%s%s"
		"instructions,branches,branch-misses%s",
		of_tasks ? "task-clock" : "cpu-clock",
		cpu_has(settings, "stalled-cycles-frontend") ? "stalled-cycles-frontend," : "",
		cpu_has(settings, "stalled-cycles-backend") ? "stalled-cycles-backend," : "",
		accounts && settings->command && !settings->interval_ns ? ",peak_memory" : "");
}

static int add_transactions(const struct ep_stat_settings *settings, struct ep_events *events,
			    struct ep_error *err)
{
	if (!cpu_has(settings, "cycles-t") || !cpu_has(settings, "tx-start"))
		return ep_fail(
			err, EP_ERR_UNSUPPORTED, 0,
			"it needs an Intel CPU with TSX enabled, and a PMU",
			"-T counts memory transactions, for which this machine has no events");
	EP_AUTO_FREE char *group =
		ep_format("{instructions,cycles,cpu/cycles-t/,cpu/tx-start/%s%s}",
			  cpu_has(settings, "el-start") ? ",cpu/el-start/" : "",
			  cpu_has(settings, "cycles-ct") ? ",cpu/cycles-ct/" : "");
	return ep_events_add(events, group, err);
}

bool ep_stat_must_account(const struct ep_stat_settings *settings, struct ep_notes *notes)
{
	const struct ep_target_options *target = &settings->target;
	enum ep_aggregation aggregation = settings->counts.aggregation;
	bool wants_parts = target->all_cpus || target->cpus || target->user || target->per_thread ||
			   (target->no_inherit && !target->tids.count) ||
			   aggregation > EP_AGGREGATE_GLOBAL;
	ep_vec_for(argument, &settings->events.arguments)
		wants_parts |= argument->kind == EP_ARGUMENT_CGROUPS;
	struct ep_error why;
	if (wants_parts ||
	    ep_check_perf_events(settings->events.system ?: &ep_this_system, &why) == 0)
		return false;
	ep_note(notes,
		"counting by the kernel's accounting, which has only time, faults and context "
		"switches, as %s; for other events, %s",
		why.cause, why.remedy);
	if (!settings->command || settings->interval_ns || settings->delay_ns ||
	    settings->timeout_ns)
		ep_note(notes, "a child process counts only once it has ended and been waited for");
	return true;
}

struct ep_events *ep_stat_choose_events(const struct ep_stat_settings *settings, bool accounts,
					struct ep_notes *notes, struct ep_error *err)
{
	EP_AUTO_FREE char *usual = usual_events(settings, accounts);
	struct ep_events *events = ep_events_parse(&settings->events, usual, notes, err);
	bool failed =
		!events || (settings->transactions && add_transactions(settings, events, err) < 0);
	for (size_t i = 0; !failed && i < EP_MIN(settings->detail, EP_ARRAY_LEN(details)); i++)
		failed = ep_events_add(events, details[i], err) < 0;
	if (!failed && settings->one_group)
		failed = ep_events_join_in_group(events, err) < 0;
	if (!failed)
		return events;
	ep_events_free(events);
	return NULL;
}
