#include "record/source/ptrace/tracer/looks.h"

#include "lib/base/clock.h"
#include "record/source/ptrace/tracer/sampling.h"
#include "record/source/ptrace/tracer/timers.h"
#include "record/source/ptrace/tracer/waits.h"

#define CLOSE_INTERVAL_NS EP_NS_PER_MS
#define USUAL_INTERVAL_NS (32 * EP_NS_PER_MS)
#define LONGEST_INTERVAL_NS (2 * EP_NS_PER_SECOND)
#define IDLE_PART 16 /* Of the time that a thread has been idle, until its next look. */
#define CROWD_STEP_NS (2 * EP_NS_PER_MS) /* Between looks, for each thread that there is. */
#define PAUSE_PER_LOOK_NS (100 * EP_NS_PER_US)
/* One stopped thread makes timers for all of its process. The others wait for that. */
#define TURN_NS (100 * EP_NS_PER_MS)
#define PATIENCE_NS (60 * EP_NS_PER_MS)
#define LEAST_USER_PART 8
/* A shorter delay counts as the time that attaching takes. */
#define NOTABLE_DELAY_NS (100 * EP_NS_PER_MS)

static bool is_unsampled(const struct ep_tracee *tracee)
{
	return tracee->state == EP_UNWATCHED && !tracee->timer.is_armed;
}

static bool may_hold_back_signals(const struct ep_tracee *tracee)
{
	return tracee->detour.added && tracee->process->threads > 1;
}

static bool needs_account(const struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	if (tracer->is_leaving)
		return ep_errand_is_waiting(tracee) &&
		       (tracee->state == EP_UNWATCHED || tracee->state == EP_IN_CALL);
	if (!tracer->is_sampling)
		return is_unsampled(tracee) && !tracer->options.is_command;
	if (tracee->state == EP_IN_CALL)
		return tracer->options.wants_waits && !tracee->wait.is_open;
	return tracee->state == EP_UNWATCHED ||
	       (tracee->state == EP_IN_PROGRAM &&
		(tracer->options.wants_waits || !tracee->sampling.is_metered));
}

/* Times are rounded, so that one wake-up of the tracer serves many threads. */
static uint64_t next_look(const struct ep_tracer *tracer, const struct ep_tracee *tracee,
			  uint64_t now)
{
	uint64_t step_ns = USUAL_INTERVAL_NS, longest_ns = USUAL_INTERVAL_NS;
	if (needs_account(tracer, tracee)) {
		bool is_urgent = is_unsampled(tracee) || tracer->is_leaving;
		if (is_urgent || (tracer->options.wants_waits && tracee->state == EP_UNWATCHED))
			step_ns = CLOSE_INTERVAL_NS;
		if (!is_urgent && !may_hold_back_signals(tracee))
			longest_ns = LONGEST_INTERVAL_NS;
	} else if (!may_hold_back_signals(tracee)) {
		return EP_NEVER;
	}
	uint64_t idle_ns = tracer->is_leaving ? 0 : now - tracee->look.ran_ns;
	/* Looks at a crowd of threads that keep waking would take more time than they do. */
	uint64_t crowd_ns = step_ns == USUAL_INTERVAL_NS ? tracer->threads.used * CROWD_STEP_NS : 0;
	while (2 * step_ns <= EP_MIN(EP_MAX(idle_ns / IDLE_PART, crowd_ns), longest_ns))
		step_ns *= 2;
	return now - now % step_ns + step_ns;
}

void ep_looks_plan(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now)
{
	tracee->look.next_ns = next_look(tracer, tracee, now);
	if (tracee->look.next_ns <
	    tracer->next_look_ns - EP_MIN(tracer->next_look_ns, 2 * CLOSE_INTERVAL_NS))
		tracer->next_look_ns =
			tracee->look.next_ns + ep_random_below(CLOSE_INTERVAL_NS, &tracer->seed);
}

void ep_looks_account_for_delay(struct ep_tracer *tracer, struct ep_tracee *tracee,
				const struct ep_account *account)
{
	uint64_t missed_ns = account->cpu_ns - EP_MIN(tracee->account.cpu_ns, account->cpu_ns);
	if (!is_unsampled(tracee) || missed_ns < NOTABLE_DELAY_NS)
		return;
	ep_sampling_record(tracer, tracee, NULL, missed_ns, false);
	tracee->account = *account;
}

/* Another thread may since have given a handler to a signal that this one is shielded from. That
 * signal would have ended the call, so an interrupt may. */
static void release_signals(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now)
{
	struct ep_traced_process *process = tracee->process;
	struct ep_thread_status status;
	bool is_suspect = tracee->detour.added & ~process->ignored;
	if ((!is_suspect && process->status_ns == now) ||
	    !tracer->kernel->status(tracer->kernel, tracee->id, &status))
		return;
	process->status_ns = now;
	if (status.shows_signals)
		process->ignored = status.ignored;
	if (tracee->detour.added & ~process->ignored & (status.shows_signals ? status.pending : 0))
		ep_tracee_interrupt(tracer, tracee);
}

/* Returns whether the thread sleeps, and not in a stop that the tracer has yet to take. */
static bool find_sleep(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_kernel *kernel = tracer->kernel;
	struct ep_seen_call seen = { .is_outdated = tracee->call.is_outdated };
	struct ep_thread_stat stat;
	bool is_in_call = tracee->state == EP_IN_CALL;
	bool is_placed =
		is_in_call || kernel->blocked_call(kernel, tracee->id, &seen.syscall, &seen.regs);
	if ((!is_placed && kernel->has_accounts) || !kernel->stat(kernel, tracee->id, &stat) ||
	    strchr("RtZX", stat.state))
		return false;
	if (tracee->look.knows_call || !is_placed)
		return true;
	/* Read afresh: the call may be younger than this round of looks. */
	uint64_t now = seen.began_ns = kernel->now(kernel);
	if (!is_in_call)
		tracee->call = seen;
	tracee->look.knows_call = true;
	tracee->look.knows_start = is_in_call || now - tracee->look.at_ns <= 2 * USUAL_INTERVAL_NS;
	return true;
}

static bool has_timeout(const struct ep_syscall *call, struct ep_operand timeout)
{
	uint64_t argument = call->args[timeout.argument];
	return timeout.form == EP_OPERAND_MILLISECONDS ? (int)argument >= 0 : argument != 0;
}

/* Whether the call that it sleeps in will go on just as it would have. */
static bool survives_interrupt(struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	uint64_t now = tracer->kernel->now(tracer->kernel);
	const struct ep_syscall *call = &tracee->call.syscall;
	struct ep_call_kind kind = ep_call_kind(call);
	bool has_just_begun =
		tracee->look.knows_start && now - tracee->call.began_ns <= CLOSE_INTERVAL_NS;
	struct ep_thread_status status;
	if (call->number < 0)
		return true;
	if (kind.flags & EP_CALL_UNHARMED) /* A filter may forbid restart_syscall. */
		return has_just_begun || tracee->allows_own_calls ||
		       (tracer->kernel->status(tracer->kernel, tracee->id, &status) &&
			status.allows_own_calls);
	if (!(kind.flags & EP_CALL_FAILS_WHOLE))
		return false;
	return kind.timeout.form ? tracee->look.knows_start || !has_timeout(call, kind.timeout)
				 : has_just_begun;
}

/* The kernel does not tell whether a running thread is in a call. Its ticks say how likely that is.
 */
static bool runs_program(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_thread_stat stat;
	struct ep_task_totals *from = &tracee->look.from;
	if (!tracer->kernel->stat(tracer->kernel, tracee->id, &stat) || stat.state != 'R')
		return false;
	if (tracee->process->threads == 1 && tracer->kernel->has_accounts)
		tracer->kernel->count_ticks(tracer->kernel, tracee->id.pid, &stat.own);
	if (!tracee->look.has_from || stat.own.cpu_ns < from->cpu_ns ||
	    stat.own.user_ns < from->user_ns)
		*from = stat.own;
	uint64_t all_ns = stat.own.cpu_ns - from->cpu_ns,
		 user_ns = stat.own.user_ns - from->user_ns;
	bool was_in_program = tracee->look.has_from && stat.own.user_ns > tracee->look.user_ns;
	tracee->look.has_from = true;
	tracee->look.user_ns = stat.own.user_ns;
	return was_in_program && ((user_ns == all_ns && all_ns > tracer->kernel->tick_ns) ||
				  (all_ns >= PATIENCE_NS && user_ns >= all_ns / LEAST_USER_PART));
}

static bool is_safe_moment(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_kernel *kernel = tracer->kernel;
	struct ep_account account;
	struct ep_syscall call;
	struct ep_user_regs regs;
	if (tracee->state == EP_IN_PROGRAM && tracee->allows_own_calls)
		return true;
	if (!tracee->look.knows_call)
		return !tracer->is_leaving && runs_program(tracer, tracee);
	/* Last, as close to the interrupt as can be: it is still in the same sleep. */
	return survives_interrupt(tracer, tracee) &&
	       kernel->account(kernel, tracee->id, &account) &&
	       account.timeslices == tracee->look.account.timeslices &&
	       kernel->blocked_call(kernel, tracee->id, &call, &regs);
}

static bool needs_stop(const struct ep_tracer *tracer, const struct ep_tracee *tracee, uint64_t now)
{
	const struct ep_traced_process *process = tracee->process;
	if (tracee->is_interrupted)
		return false;
	if (tracer->is_leaving || is_unsampled(tracee))
		return now - process->interrupted_ns >= TURN_NS;
	return tracee->timer.is_armed && tracee->state != EP_IN_CALL &&
	       ep_ticks_are_missing(&tracee->timer.ticks, &tracee->look.account);
}

/* Returns whether the thread has run since the last look. */
static bool look_at_account(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now)
{
	struct ep_look *look = &tracee->look;
	struct ep_account account;
	if (!tracer->kernel->account(tracer->kernel, tracee->id, &account))
		return false;
	bool has_run = memcmp(&account, &look->account, sizeof(account)) != 0;
	if (has_run) {
		ep_wait_close(tracer, tracee, &account, now);
		ep_looks_account_for_delay(tracer, tracee, &account);
		look->account = account;
		look->ran_ns = now;
		look->is_asleep = look->knows_call = false;
	}
	if (!look->is_asleep && (look->is_asleep = find_sleep(tracer, tracee)))
		ep_wait_open(tracer, tracee, look->knows_call ? &tracee->call.regs : NULL, &account,
			     now);
	look->at_ns = now;
	if (needs_stop(tracer, tracee, now) && is_safe_moment(tracer, tracee)) {
		ep_tracee_interrupt(tracer, tracee);
		if (!tracee->process->interrupted_ns || tracer->is_leaving)
			tracee->process->interrupted_ns = now;
	}
	return has_run;
}

void ep_looks_take_due(struct ep_tracer *tracer, uint64_t now)
{
	uint64_t first_ns = EP_NEVER, pause_ns = 0;
	if (now < tracer->next_look_ns)
		return;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		if (tracee->look.next_ns <= now) {
			if (may_hold_back_signals(tracee))
				release_signals(tracer, tracee, now);
			if (needs_account(tracer, tracee) && look_at_account(tracer, tracee, now))
				pause_ns += PAUSE_PER_LOOK_NS;
			tracee->look.next_ns = next_look(tracer, tracee, now);
		}
		first_ns = EP_MIN(first_ns, tracee->look.next_ns);
	}
	/* At a random moment, so that no rhythm of the program's keeps step. */
	tracer->next_look_ns = ep_add_saturating(EP_MAX(first_ns, now + pause_ns),
						 ep_random_below(CLOSE_INTERVAL_NS, &tracer->seed));
}
