#include "record/doctor/probe.h"

#include <unistd.h>

#include "lib/base/text.h"

static void refuse(struct ep_probe *probe, const struct ep_error *err)
{
	const char *after_name = strstr(err->cause, "': ");
	bool names_it = after_name && ep_starts_with(err->cause, "cannot open '");
	probe->result = EP_PROBE_REFUSED;
	probe->cause =
		ep_format("%s%s%s", names_it ? after_name + strlen("': ") : err->cause,
			  err->os_errno ? ": " : "", err->os_errno ? strerror(err->os_errno) : "");
	probe->remedy = ep_strdup(err->remedy);
}

/* What was typed stands for the evsels from first to end, and opens if any of them does. */
static void judge(struct ep_probe *probe, struct ep_events *events, size_t first, size_t end)
{
	struct ep_evsel **evsels = ep_events_evlist(events)->evsels.items;
	for (size_t i = first; i < end; i++)
		if (!ep_events_refusal(events, evsels[i]))
			probe->result = evsels[i]->attr.exclude_kernel ? EP_PROBE_USER_ONLY
								       : EP_PROBE_OPENS;
	if (!probe->result)
		refuse(probe, ep_events_refusal(events, evsels[first]));
}

static int open_all(struct ep_events *events, bool cpu_wide, struct ep_error *err)
{
	const struct ep_target_options options = { .all_cpus = cpu_wide };
	EP_CLEANUP(ep_target_free) struct ep_target target = { 0 };
	if (ep_target_resolve(&target, &options, getpid(), false, err) < 0)
		return -1;
	ep_events_configure_counting(events, &target, true);
	return ep_events_open(events, &target, err);
}

void ep_probes_run(const struct ep_system *system, struct ep_probe *const *probes, size_t count,
		   bool cpu_wide)
{
	const struct ep_event_options options = { .system = system };
	struct ep_error err;
	/* A placeholder, as a list cannot be empty. This event opens on any machine. */
	struct ep_events *events = ep_events_parse(&options, "duration_time", NULL, &err);
	const struct ep_evlist *evlist = ep_events_evlist(events);
	EP_AUTO_FREE size_t *starts = ep_alloc((count + 1) * sizeof(*starts));
	for (size_t i = 0; i < count; i++) {
		starts[i] = evlist->evsels.count;
		if (ep_events_add(events, probes[i]->event, &err) < 0)
			refuse(probes[i], &err);
	}
	starts[count] = evlist->evsels.count;

	bool opened = open_all(events, cpu_wide, &err) == 0;
	for (size_t i = 0; i < count; i++) {
		if (probes[i]->result)
			continue;
		if (opened)
			judge(probes[i], events, starts[i], starts[i + 1]);
		else
			refuse(probes[i], &err);
	}
	ep_events_free(events);
}

void ep_probe_free(struct ep_probe *probe)
{
	free(probe->cause);
	free(probe->remedy);
}
