#include "record/source/perf/source.h"

#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "record/source/perf/blocked.h"
#include "record/source/perf/capture.h"
#include "record/source/perf/drain.h"
#include "record/source/perf/hotplug.h"

#define DEFAULT_EVENT "cycles"

struct perf_source {
	struct ep_source source; /* First, so that a pointer to one is a pointer to the other. */
	struct ep_capture capture;
	struct ep_drain drain;
	struct ep_hotplug hotplug;
	struct ep_kernel_stacks kernel_stacks;
	ep_buffer made;			/* Records for the next batch. */
	const struct ep_target *target; /* While it is open. */
};

static int open_events(struct ep_source *source, struct ep_target *target, struct ep_error *err)
{
	struct perf_source *perf = (struct perf_source *)source;
	if (ep_capture_open(&perf->capture, target, err) < 0)
		return -1;
	ep_drain_init(&perf->drain, &perf->capture.rings, ep_events_evlist(source->events),
		      source->options.backlog_limit);
	ep_brief_tasks_init(&perf->drain.brief_tasks, source->events);
	ep_task_times_init(&perf->drain.task_times, source->events, &perf->capture.rings,
			   target->is_command);
	ep_hotplug_init(&perf->hotplug, &perf->capture, target,
			source->options.events->system ?: &ep_this_system);
	const struct ep_evsel *switches = ep_events_off_cpu(source->events).switches;
	if (switches && !switches->attr.exclude_callchain_kernel && !target->is_command &&
	    target->threads.count)
		ep_kernel_stacks_load(&perf->kernel_stacks);
	perf->target = target;
	perf->drain.may_get_duplicates = perf->capture.has_late_threads && target->inherit;
	return 0;
}

static int enable_events(struct ep_source *source, enum ep_event_selection which,
			 struct ep_error *err)
{
	struct perf_source *perf = (struct perf_source *)source;
	if (which != EP_ALL_EVENTS || !source->options.sampling->off_cpu ||
	    perf->target->is_command)
		return ep_events_enable(source->events, which, err);
	return ep_enable_with_blocked_threads(source->events, perf->target, &perf->kernel_stacks,
					      source->options.backlog_limit / 2, &perf->made, err);
}

static bool wait_for_rings(struct ep_source *source, int other_fd, uint64_t timeout_ns)
{
	return ep_rings_wait(&((struct perf_source *)source)->capture.rings, other_fd, timeout_ns);
}

/* Mappings may have been missed. A loss, even of nothing, has the store check them. */
static void announce_gap(struct perf_source *perf)
{
	const struct ep_evsel *first = perf->drain.evlist->evsels.items[0];
	const struct perf_event_attr *attr = &first->attr;
	uint64_t id = first->ids.count ? first->ids.items[0] : 0;
	uint64_t now = ep_kernel_clock_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC);
	ep_build_lost(&(struct ep_record_builder){ &perf->made, attr, { now, id } },
		      &(struct ep_lost_record){ id });
}

static void adapt(struct perf_source *perf, uint64_t now_ns)
{
	struct ep_drain *drain = &perf->drain;
	ep_brief_tasks_adapt(&drain->brief_tasks, now_ns);
	ep_task_times_adapt(&drain->task_times, now_ns, drain->losses.ring_was_crowded);
	if (ep_hotplug_check(&perf->hotplug, now_ns) && perf->target->cpu_wide)
		announce_gap(perf);
}

static void drain_rings(struct ep_source *source, size_t backlog, bool snapshot,
			struct ep_batch *batch)
{
	struct perf_source *perf = (struct perf_source *)source;
	struct ep_drain *drain = &perf->drain;
	bool has_made_any = perf->made.count;
	ep_batch_add(batch, &perf->made);
	ep_drain_pass(drain, backlog, snapshot, batch);
	batch->has_only_samples &= !has_made_any;
	if (batch->action)
		batch->lost = ep_losses_take(&drain->losses, ep_events_descriptors(source->events));
	else if (!snapshot)
		adapt(perf, ep_now_ns());
}

static void disable_events(struct ep_source *source)
{
	ep_events_disable(source->events);
}

static void note_gaps(const struct ep_drain *drain, struct ep_notes *notes)
{
	if (drain->covered_from)
		ep_note(notes,
			"older samples were overwritten, so only the time that all rings still "
			"covered is kept; -m makes them reach further back");
	if (drain->throttled)
		ep_note(notes, "the kernel paused sampling at times, as it came too fast; "
			       "lower the rate with -F or -c");
	if (drain->losses.has_dropped)
		ep_note(notes, "samples were dropped because storing them fell behind; lower the "
			       "rate with -F or -c, or write to a faster place");
	if (drain->losses.kernel_has_lost && drain->rings->overwrites)
		ep_note(notes, "samples were lost in the kernel, as they are while a ring that "
			       "overwrites is being read");
	else if (drain->losses.kernel_has_lost)
		ep_note(notes,
			"samples were lost because a ring filled up; lower the rate with -F or "
			"-c, enlarge the rings with -m, or shrink dumps with --call-graph");
}

static void note_new_cpu(const struct ep_target *target, struct ep_notes *notes)
{
	int cpu = target->per_thread || target->cpus_chosen || target->cpu_wide
			  ? -1
			  : ep_target_new_cpu(target);
	if (cpu >= 0)
		ep_note(notes,
			"CPU %d came online during the recording, and what ran there was not "
			"sampled; --sampler ptrace follows a program to any CPU",
			cpu);
}

static void close_events(struct ep_source *source)
{
	struct perf_source *perf = (struct perf_source *)source;
	note_gaps(&perf->drain, source->options.notes);
	if (perf->target)
		note_new_cpu(perf->target, source->options.notes);
	perf->target = NULL;
	ep_kernel_stacks_free(&perf->kernel_stacks);
	ep_buffer_free(&perf->made);
	ep_hotplug_free(&perf->hotplug);
	ep_drain_free(&perf->drain);
	perf->drain = (struct ep_drain){ 0 };
	ep_capture_close(&perf->capture);
}

static const struct ep_source_ops perf_ops = {
	.name = "perf",
	.abilities = EP_SOURCE_SEES_KERNEL | EP_SOURCE_SEES_ALL_MAPPINGS,
	.open = open_events,
	.enable = enable_events,
	.wait = wait_for_rings,
	.drain = drain_rings,
	.disable = disable_events,
	.close = close_events,
};

struct ep_source *ep_perf_source_new(const struct ep_source_options *options, struct ep_error *err)
{
	struct ep_events *events =
		ep_events_parse(options->events, DEFAULT_EVENT, options->notes, err);
	if (!events)
		return NULL;
	ep_events_make_defaults_precise(events);
	struct perf_source *perf = ep_new(struct perf_source);
	perf->source = (struct ep_source){ &perf_ops, *options, events };
	perf->capture = (struct ep_capture){ .events = events,
					     .sampling = options->sampling,
					     .target_options = options->target,
					     .notes = options->notes,
					     .chosen_ring_size = options->ring_size,
					     .cpu_copies = !options->stores_records };
	return &perf->source;
}
