#include "record/stat/run.h"

#include <poll.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

/* A counter has no ring, and so no way to say that its task has gone. */
#define TARGET_CHECK_NS (20 * EP_NS_PER_MS)
#define NEVER UINT64_MAX

struct watching {
	const struct ep_stat_run *run;
	bool counting;
	uint64_t count_at_ns, read_at_ns, stop_at_ns;
	uint64_t intervals;
	size_t threads_gone; /* At the start of the target's list. */
};

/* A process lives on in threads that it started later, even once its first is a zombie. */
static bool is_alive(const struct ep_thread_id *thread, bool whole_process)
{
	EP_AUTO_FREE char *status =
		ep_read_line("/proc/%d/status", whole_process ? thread->pid : thread->tid);
	const char *state = ep_status_value(status, "State");
	const char *threads = ep_status_value(status, "Threads");
	if (!state)
		return false;
	return !strchr("ZX", state[strspn(state, " \t")]) ||
	       (whole_process && threads && strtol(threads, NULL, 10) > 1);
}

static bool follows_target(const struct ep_stat_run *run)
{
	return !run->settings->command && !run->target->cpu_wide;
}

static bool has_ended(struct watching *w, struct ep_run *ending)
{
	const struct ep_stat_run *run = w->run;
	const struct ep_signals *signals = run->signals;
	if (run->settings->command)
		return ep_workload_wait(run->workload, false, ending) ||
		       (signals->repeated && !signals->repeated_by_key);
	if (signals->stop || !follows_target(run))
		return signals->stop;
	const struct ep_target *target = run->target;
	while (w->threads_gone < target->threads.count &&
	       !is_alive(&target->threads.items[w->threads_gone], target->inherit))
		w->threads_gone++;
	return w->threads_gone == target->threads.count;
}

static void sleep_until_due(const struct watching *w)
{
	uint64_t now = ep_now_ns();
	uint64_t due = w->counting ? EP_MIN(w->read_at_ns, w->stop_at_ns) : w->count_at_ns;
	if (follows_target(w->run))
		due = EP_MIN(due, now + TARGET_CHECK_NS);
	uint64_t left = due > now ? due - now : 0;
	struct timespec time = { (time_t)(left / EP_NS_PER_SECOND),
				 (long)(left % EP_NS_PER_SECOND) };
	ppoll(&(struct pollfd){ w->run->signals->fd, POLLIN }, 1, due == NEVER ? NULL : &time,
	      NULL);
	ep_signals_read(w->run->signals, w->run->workload->pid);
}

static void begin_counting(struct watching *w, uint64_t now)
{
	const struct ep_stat_settings *settings = w->run->settings;
	w->counting = true;
	w->count_at_ns = now;
	w->read_at_ns =
		settings->interval_ns ? ep_add_saturating(now, settings->interval_ns) : NEVER;
	w->stop_at_ns = settings->timeout_ns ? ep_add_saturating(now, settings->timeout_ns) : NEVER;
}

/* Intervals end at fixed times, so that a late one does not delay the rest. */
static int read_interval(struct watching *w, uint64_t now, struct ep_counts *counts,
			 struct ep_error *err)
{
	uint64_t interval = w->run->settings->interval_ns;
	counts->elapsed_ns = now - w->count_at_ns;
	w->read_at_ns = ep_add_saturating(now - counts->elapsed_ns % interval, interval);
	if (ep_counters_read(w->run->counters, NULL, counts, err) < 0)
		return -1;
	return ep_stat_results_add(w->run->results, counts, NULL, err);
}

static int watch_until_end(struct watching *w, struct ep_counts *counts, struct ep_run *ending,
			   struct ep_error *err)
{
	const struct ep_stat_run *run = w->run;
	for (;;) {
		sleep_until_due(w);
		if (follows_target(run))
			ep_counters_keep_up(run->counters);
		if (has_ended(w, ending))
			return 0;
		uint64_t now = ep_now_ns();
		if (!w->counting && now >= w->count_at_ns) {
			begin_counting(w, now);
			if (ep_counters_enable(run->counters, EP_ALL_EVENTS, err) < 0)
				return -1;
		}
		if (now >= w->stop_at_ns)
			return 0;
		if (now < w->read_at_ns)
			continue;
		if (++w->intervals == run->settings->interval_count)
			return 0;
		if (read_interval(w, now, counts, err) < 0)
			return -1;
	}
}

int ep_stat_run_watch(const struct ep_stat_run *run, struct ep_counts *counts,
		      struct ep_run *ending, struct ep_error *err)
{
	struct watching w = { .run = run,
			      .count_at_ns =
				      ep_add_saturating(run->started_ns, run->settings->delay_ns),
			      .read_at_ns = NEVER,
			      .stop_at_ns = NEVER };
	if (!run->settings->delay_ns)
		begin_counting(&w, run->started_ns);
	*ending = (struct ep_run){ .ended = true };
	counts->final = false;
	int result = watch_until_end(&w, counts, ending, err);
	ep_events_disable(run->counters->events);
	uint64_t now = ep_now_ns();
	if (result < 0)
		return -1;
	if (!ending->has_status)
		ending->wall_ns = now - run->started_ns;
	counts->elapsed_ns = w.counting ? now - w.count_at_ns : 0;
	counts->final = true;
	/* The command's own times say nothing of another target, or of one interval. */
	bool has_times =
		ending->has_status && run->target->is_command && !run->settings->interval_ns;
	return ep_counters_read(run->counters, has_times ? ending : NULL, counts, err);
}
