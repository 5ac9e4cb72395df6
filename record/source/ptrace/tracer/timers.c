#include "record/source/ptrace/tracer/timers.h"

#include <signal.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "record/source/ptrace/tracer/sampling.h"

#define RETRY_NS (100 * EP_NS_PER_MS)
#define FIRST_DISTRUST_NS (8 * EP_NS_PER_SECOND)
#define PACED_NS (500 * EP_NS_PER_MS)
#define SHORTEST_SLEEP_NS (100 * EP_NS_PER_US)
#define NOTIFY_THREAD 4 /* SIGEV_THREAD_ID */
#define ID_WORD 3	/* In the data, after what counts of a struct sigevent. */

static uint64_t interval_of(const struct ep_tracer *tracer)
{
	return EP_MAX(tracer->options.period_ns, tracer->kernel->tick_ns);
}

void ep_timer_order(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now)
{
	if (tracee->timer.is_armed || now < tracee->timer.next_try_ns ||
	    !tracer->kernel->defers_timers || tracee->process->is_leaving)
		return;
	tracee->timer.next_try_ns = now + RETRY_NS;
	ep_vec_push(&tracee->process->timers_to_make, (uint32_t)tracee->id.tid);
}

static void discard(struct ep_traced_process *process, int id)
{
	ep_vec_for(each, &process->timers_to_delete)
		if (*each == (uint32_t)id)
			return;
	ep_vec_push(&process->timers_to_delete, (uint32_t)id);
}

void ep_timer_retire(struct ep_tracee *tracee)
{
	if (tracee->timer.is_armed)
		ep_vec_push(&tracee->process->timers_to_delete, (uint32_t)tracee->timer.id);
	tracee->timer.is_armed = false;
	tracee->timer.next_try_ns = 0;
}

void ep_timers_forget(struct ep_tracee *tracee)
{
	tracee->timer = (struct ep_timer){ 0 };
	tracee->errand = (struct ep_errand){ 0 };
	tracee->process->timers_to_make.count = tracee->process->timers_to_delete.count = 0;
}

bool ep_errand_is_waiting(const struct ep_tracee *tracee)
{
	const struct ep_traced_process *process = tracee->process;
	return tracee->errand.kind || process->timers_to_make.count ||
	       (process->timers_to_delete.count && tracee->allows_own_calls);
}

static struct ep_errand choose_errand(struct ep_tracer *tracer, struct ep_traced_process *process)
{
	ep_u32_vec *to_delete = &process->timers_to_delete, *to_make = &process->timers_to_make;
	if (to_delete->count)
		return (struct ep_errand){ EP_ERRAND_DELETE_TIMER,
					   .timer = (int)to_delete->items[--to_delete->count] };
	while (to_make->count) {
		struct ep_tracee *owner =
			ep_tracee_find(tracer, (pid_t)to_make->items[--to_make->count]);
		struct ep_thread_status status;
		if (!owner || process->is_leaving ||
		    !tracer->kernel->status(tracer->kernel, owner->id, &status) ||
		    status.blocked & EP_SIGNAL_BIT(EP_TIMER_SIGNAL))
			continue;
		/* A timer outlives a tracer that is killed, so its signal must do no harm. */
		bool is_harmless =
			(status.ignored | status.caught) & EP_SIGNAL_BIT(EP_TIMER_SIGNAL);
		return (struct ep_errand){ is_harmless ? EP_ERRAND_CREATE_TIMER
						       : EP_ERRAND_IGNORE_SIGNAL,
					   owner->id.tid, status.own_tid };
	}
	return (struct ep_errand){ 0 };
}

static struct ep_own_call call_for(struct ep_tracer *tracer, const struct ep_errand *errand)
{
	uint64_t timer = (uint64_t)errand->timer, interval_ns = interval_of(tracer);
	if (errand->kind == EP_ERRAND_NOTHING)
		return (struct ep_own_call){ { SYS_getpid } };
	if (errand->kind == EP_ERRAND_IGNORE_SIGNAL)
		return (struct ep_own_call){ { SYS_rt_sigaction,
					       { EP_TIMER_SIGNAL, 0, 0, sizeof(ep_signal_set) } },
					     .in_data = 1 << 1,
					     .data = { (uintptr_t)SIG_IGN } };
	if (errand->kind == EP_ERRAND_DELETE_TIMER)
		return (struct ep_own_call){ { SYS_timer_delete, { timer } } };
	if (errand->kind == EP_ERRAND_CREATE_TIMER)
		return (struct ep_own_call){
			{ SYS_timer_create,
			  { (uint64_t)ep_thread_tick_clock(errand->own_tid), 0, 8 * ID_WORD } },
			.in_data = 1 << 1 | 1 << 2,
			.data = { EP_TIMER_COOKIE, ep_map_key(NOTIFY_THREAD, EP_TIMER_SIGNAL),
				  (uint64_t)errand->own_tid }
		};
	/* From a random start, a thread that ends within one interval still gets its share. */
	uint64_t first_ns = 1 + ep_random_below(interval_ns, &tracer->seed);
	return (struct ep_own_call){
		{ SYS_timer_settime, { timer } },
		.in_data = 1 << 2,
		.data = { interval_ns / EP_NS_PER_SECOND, interval_ns % EP_NS_PER_SECOND,
			  first_ns / EP_NS_PER_SECOND, first_ns % EP_NS_PER_SECOND }
	};
}

bool ep_errand_begin(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	if (!ep_errand_is_waiting(tracee))
		return false;
	ep_tracee_read_status(tracer, tracee, &(struct ep_thread_status){ 0 });
	struct ep_detour_site site = ep_visit_site(visit, true);
	if (site.trampoline && !tracee->errand.kind)
		tracee->errand = choose_errand(tracer, tracee->process);
	if (site.trampoline && tracee->errand.kind) {
		struct ep_own_call call = call_for(tracer, &tracee->errand);
		if (ep_detour_call(&tracee->detour, &site, &call))
			return true;
	}
	tracee->errand.kind = EP_ERRAND_NONE;
	tracee->process->timers_to_make.count = 0;
	return false;
}

static void hand_over(struct ep_visit *visit, bool is_started)
{
	struct ep_tracer *tracer = visit->tracer;
	const struct ep_errand *errand = &visit->tracee->errand;
	struct ep_tracee *owner = ep_tracee_find(tracer, errand->tid);
	struct ep_account account = visit->account;
	if (!is_started || !owner || owner->timer.is_armed || owner->process->is_leaving ||
	    (owner != visit->tracee &&
	     !tracer->kernel->account(tracer->kernel, owner->id, &account))) {
		discard(visit->tracee->process, errand->timer);
		return;
	}
	owner->timer.is_armed = true;
	owner->timer.id = errand->timer;
	owner->timer.ticks = ep_ticks_new(interval_of(tracer), owner->timer.is_lenient, &account);
}

void ep_errand_end(struct ep_visit *visit)
{
	struct ep_errand *errand = &visit->tracee->errand;
	bool is_done = ep_regs_result(&visit->regs) == 0;
	visit->tracer->timer_calls += is_done;
	if (errand->kind == EP_ERRAND_IGNORE_SIGNAL && is_done) {
		errand->kind = EP_ERRAND_CREATE_TIMER;
		return;
	}
	if (errand->kind == EP_ERRAND_CREATE_TIMER && is_done) {
		struct ep_detour_site site = ep_visit_site(visit, false);
		errand->timer = (int)ep_detour_data(&visit->tracee->detour, &site, ID_WORD);
		errand->kind = EP_ERRAND_START_TIMER;
		return;
	}
	if (errand->kind == EP_ERRAND_START_TIMER)
		hand_over(visit, is_done);
	errand->kind = EP_ERRAND_NONE;
}

static void distrust(struct ep_visit *visit, enum ep_tick_verdict verdict)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_timer *timer = &tracee->timer;
	ep_sampling_record(visit->tracer, tracee, NULL,
			   ep_ticks_unweighed(&timer->ticks, &visit->account), false);
	timer->distrust_ns = EP_MAX(2 * timer->distrust_ns, FIRST_DISTRUST_NS);
	tracee->watched_until_ns = visit->now + timer->distrust_ns;
	if (verdict == EP_TICKS_BIASED)
		timer->biased_until_ns = tracee->watched_until_ns;
	ep_timer_retire(tracee);
}

/* A server on a shared CPU gets its turns at ticks, so its own ticks are uneven and its wake-ups
 * seem paced. But each turn holds many requests, and watching them would slow it several times. */
static void judge_density(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_timer *timer = &tracee->timer;
	bool is_dense;
	if (!ep_density_add(&timer->density, visit->account.cpu_ns, &is_dense))
		return;
	timer->is_lenient = is_dense && visit->now >= timer->biased_until_ns &&
			    (timer->is_lenient || visit->now < tracee->watched_until_ns);
	timer->ticks.is_lenient = timer->is_lenient;
	if (timer->is_lenient)
		tracee->watched_until_ns = timer->distrust_ns = 0;
}

void ep_timer_see_call(struct ep_visit *visit)
{
	judge_density(visit);
	struct ep_tracee *tracee = visit->tracee;
	const struct ep_account *before = &tracee->account, *after = &visit->account;
	uint64_t queued_ns = after->queued_ns - before->queued_ns;
	uint64_t awake_ns = after->cpu_ns - before->cpu_ns + queued_ns;
	if (visit->now - tracee->stopped_ns < awake_ns + SHORTEST_SLEEP_NS ||
	    !ep_pace_add(&tracee->timer.pace, visit->now - queued_ns) || tracee->timer.is_lenient)
		return;
	tracee->watched_until_ns = EP_MAX(tracee->watched_until_ns, visit->now + PACED_NS);
	if (tracee->allows_own_calls)
		ep_timer_retire(tracee);
}

void ep_timer_check(struct ep_visit *visit)
{
	const struct ep_timer *timer = &visit->tracee->timer;
	if (timer->is_armed && ep_ticks_are_missing(&timer->ticks, &visit->account))
		distrust(visit, EP_TICKS_UNEVEN);
}

void ep_timer_see_exit(struct ep_visit *visit)
{
	const struct ep_timer *timer = &visit->tracee->timer;
	ep_timer_check(visit);
	if (timer->is_armed && visit->tracer->is_sampling)
		ep_sampling_record(
			visit->tracer, visit->tracee, NULL,
			ep_tick_tally_add(&visit->tracer->ended, &timer->ticks, &visit->account),
			false);
}

static void take_tick(struct ep_visit *visit, uint64_t expiries)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	struct ep_ticks *ticks = &tracee->timer.ticks;
	bool is_in_call = ep_visit_leaves_call(visit);
	/* Outside a call, ticks pile up only behind the mask of a signal's handler. */
	bool was_blocked =
		is_in_call ? ep_regs_call(&visit->regs).number == SYS_rt_sigprocmask : expiries > 1;
	uint64_t weight = ep_ticks_weigh(ticks, expiries, &visit->account);
	if (tracer->is_sampling) {
		bool is_misplaced = was_blocked && is_in_call && expiries > 1;
		ep_sampling_record(tracer, tracee, is_misplaced ? NULL : &visit->regs, weight,
				   is_in_call && !is_misplaced);
		if (ticks->interval_ns * 9 > tracer->options.period_ns * 10)
			ep_note(tracer->options.notes,
				"threads that make many system calls were sampled at the kernel's "
				"tick, %d Hz; each sample weighs the CPU time that it stands for",
				(int)(EP_NS_PER_SECOND / ticks->interval_ns));
	}
	enum ep_tick_verdict verdict =
		ep_ticks_add(ticks, expiries, was_blocked, &visit->account, visit->now);
	if (verdict != EP_TICKS_FAIR)
		distrust(visit, verdict);
}

/* It would come only in the other signal's handler, or wherever that leads. */
void ep_timer_see_pending(struct ep_visit *visit, ep_signal_set pending)
{
	struct ep_timer *timer = &visit->tracee->timer;
	if (!timer->is_armed || timer->is_taken || !(pending & EP_SIGNAL_BIT(EP_TIMER_SIGNAL)))
		return;
	timer->is_taken = true;
	take_tick(visit, 1);
}

bool ep_timer_take_signal(struct ep_visit *visit, int signal)
{
	struct ep_kernel *kernel = visit->tracer->kernel;
	struct ep_tracee *tracee = visit->tracee;
	struct ep_timer_signal sent;
	if (signal != EP_TIMER_SIGNAL || !kernel->timer_signal(kernel, tracee->id.tid, &sent))
		return false;
	uint64_t expiries = sent.expiries - tracee->timer.is_taken;
	bool is_its = tracee->timer.is_armed && sent.id == tracee->timer.id;
	tracee->timer.is_taken = false;
	if (is_its && expiries)
		take_tick(visit, expiries);
	if (!is_its && !tracee->errand.kind && !tracee->process->timers_to_make.count &&
	    visit->now >= tracee->timer.next_try_ns)
		discard(tracee->process, sent.id); /* An earlier tracer has left it. */
	return true;
}
