#include "record/session/watch.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"

/* A ring below its watermark wakes nobody. It is drained this often anyway, so that mapped files
 * are opened before they can be deleted. */
#define PASS_NS (25 * EP_NS_PER_MS)
/* How long a command that was asked to end is still recorded. */
#define GRACE_NS (2 * EP_NS_PER_SECOND)
#define NEVER UINT64_MAX

struct watching {
	const struct ep_watch *watch;
	uint64_t sample_at_ns, switch_at_ns, stop_at_ns;
	bool is_switching;
	uint64_t map_request; /* What the switch waits for. */
};

static void announce(const struct ep_watch *watch, enum ep_action action, uint64_t time)
{
	ep_queue_push(&watch->worker->queue, &(struct ep_batch){ .action = action, .time = time });
}

int ep_watch_begin(const struct ep_watch *watch, struct ep_error *err)
{
	bool delayed = watch->settings->delay_ns;
	uint64_t time = ep_kernel_clock_ns(watch->clock);
	/* Enabled before the worker reads /proc, so that no mapping falls between the two. */
	if (!watch->target->is_command &&
	    ep_sources_enable(watch->sources, delayed ? EP_TRACKING_EVENTS : EP_ALL_EVENTS, err) <
		    0)
		return -1;
	announce(watch, EP_ACTION_BEGIN_RUN, time);
	if (!delayed)
		announce(watch, EP_ACTION_BEGIN_SAMPLING, time);
	return 0;
}

static void pass(struct watching *w, bool snapshot, struct ep_batch *batch)
{
	struct ep_queue *queue = &w->watch->worker->queue;
	ep_sources_drain(w->watch->sources, ep_queue_backlog(queue), snapshot, batch);
	if (batch->bytes || batch->action)
		ep_queue_push(queue, batch);
}

/* The first pass takes all that happened before now, and the second frees it from the orderer. */
static void catch_up_then(struct watching *w, struct ep_batch batch)
{
	batch.time = ep_kernel_clock_ns(w->watch->clock);
	pass(w, true, &(struct ep_batch){ 0 });
	pass(w, false, &batch);
}

static uint64_t after(uint64_t start_ns, uint64_t interval_ns)
{
	return interval_ns ? ep_add_saturating(start_ns, interval_ns) : NEVER;
}

/* A file is finished once running JVMs have named their code. Storing goes on in the meantime. */
static void act_on_triggers(struct watching *w, uint64_t now)
{
	const struct ep_watch *watch = w->watch;
	bool signalled = watch->signals->triggered;
	watch->signals->triggered = false;
	bool is_due = !w->is_switching &&
		      (atomic_exchange(&watch->worker->wants_switch, false) ||
		       now >= w->switch_at_ns || (signalled && watch->settings->switch_on_signal));
	if (is_due) {
		w->is_switching = true;
		w->map_request = ep_map_requests_ask(watch->map_requests);
		w->switch_at_ns = after(now, watch->settings->switch_ns);
	}
	if (w->is_switching && ep_map_requests_done(watch->map_requests, w->map_request)) {
		w->is_switching = false;
		catch_up_then(w, (struct ep_batch){ .action = EP_ACTION_SWITCH_FILE });
	} else if (signalled || is_due) {
		catch_up_then(w, (struct ep_batch){ .action = EP_ACTION_FLUSH });
	}
}

static int end_delay(struct watching *w, struct ep_error *err)
{
	const struct ep_watch *watch = w->watch;
	w->sample_at_ns = NEVER;
	announce(watch, EP_ACTION_BEGIN_SAMPLING, ep_kernel_clock_ns(watch->clock));
	return ep_sources_enable(watch->sources, EP_ALL_EVENTS, err);
}

static enum ep_stop_reason reason_to_stop(struct watching *w, bool tasks_live, struct ep_run *run)
{
	const struct ep_watch *watch = w->watch;
	const struct ep_signals *signals = watch->signals;
	if (ep_workload_wait(watch->workload, false, run))
		return EP_STOP_COMMAND_ENDED;
	if (watch->worker->failed || ep_sources_failure(watch->sources))
		return EP_STOP_FAILURE;
	if (watch->worker->full)
		return EP_STOP_FULL;
	if (signals->stop && (!watch->workload->pid || ep_now_ns() - signals->stop_ns > GRACE_NS))
		return EP_STOP_SIGNAL;
	if (ep_now_ns() >= w->stop_at_ns)
		return EP_STOP_DURATION;
	return tasks_live || watch->target->is_command ? EP_STOP_NOT_YET : EP_STOP_TARGET_ENDED;
}

static uint64_t time_to_sleep(const struct watching *w, uint64_t now)
{
	uint64_t next = EP_MIN(w->sample_at_ns, w->stop_at_ns);
	if (!w->is_switching)
		next = EP_MIN(next, w->switch_at_ns);
	return next > now ? EP_MIN(next - now, PASS_NS) : 0;
}

static enum ep_stop_reason drain_until_stopped(struct watching *w, struct ep_run *run,
					       struct ep_error *err)
{
	const struct ep_watch *watch = w->watch;
	for (;;) {
		bool tasks_live = ep_sources_wait(watch->sources, watch->signals->fd,
						  time_to_sleep(w, ep_now_ns()));
		pass(w, false, &(struct ep_batch){ 0 });
		ep_signals_read(watch->signals, watch->workload->pid);
		enum ep_stop_reason reason = reason_to_stop(w, tasks_live, run);
		if (reason)
			return reason;
		uint64_t now = ep_now_ns();
		if (now >= w->sample_at_ns && end_delay(w, err) < 0)
			return EP_STOP_FAILURE;
		act_on_triggers(w, now);
	}
}

enum ep_stop_reason ep_watch(const struct ep_watch *watch, struct ep_run *run, struct ep_error *err)
{
	const struct ep_record_settings *settings = watch->settings;
	uint64_t start = ep_now_ns(), sampling = ep_add_saturating(start, settings->delay_ns);
	struct watching w = { .watch = watch,
			      .sample_at_ns = after(start, settings->delay_ns),
			      .switch_at_ns = after(sampling, settings->switch_ns),
			      .stop_at_ns = after(sampling, settings->duration_ns) };
	enum ep_stop_reason reason = drain_until_stopped(&w, run, err);
	ep_sources_disable(watch->sources);
	if (reason != EP_STOP_COMMAND_ENDED)
		*run = (struct ep_run){ .ended = true, .wall_ns = ep_now_ns() - start };
	if (reason == EP_STOP_DURATION)
		run->duration_ns = settings->duration_ns;
	catch_up_then(&w, (struct ep_batch){ .action = EP_ACTION_END_RUN, .run = *run });
	if (w.sample_at_ns != NEVER)
		ep_note(watch->notes, "the recording ended before the delay of %s did",
			ep_show_duration(settings->delay_ns).text);
	return reason;
}
