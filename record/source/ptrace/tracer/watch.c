#include "record/source/ptrace/tracer/watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "record/source/ptrace/tracer/filters.h"
#include "record/source/ptrace/tracer/release.h"
#include "record/source/ptrace/tracer/timers.h"
#include "record/source/ptrace/tracer/transfers.h"

/* One ignored signal is often followed by more. */
#define WATCH_AFTER_SIGNAL_NS (500 * EP_NS_PER_MS)

/* A thread that was asked to stop enters its call as if a signal were pending, and only a return
 * to the program clears that. False if its filter might punish the call that stands in. */
static bool back_out(struct ep_visit *visit, bool is_skipped)
{
	struct ep_tracee *tracee = visit->tracee;
	if (!is_skipped) {
		ep_tracee_read_status(visit->tracer, tracee, &(struct ep_thread_status){ 0 });
		/* After int $0x80 the numbers mean other calls. */
		if (!tracee->allows_own_calls || !ep_visit_is_at_call(visit, true))
			return false;
	}
	struct ep_detour_site site = ep_visit_site(visit, !is_skipped);
	ep_detour_back_out(&tracee->detour, &site, is_skipped);
	tracee->state = EP_IN_OWN_CALL;
	tracee->call.is_put_off = true;
	if (tracee->call.again != EP_AGAIN_FOR_EINTR)
		tracee->call.again = EP_AGAIN_BACKED_OUT;
	return true;
}

/* The kernel goes on with some calls by another, which the program's filter may not expect. */
static void avoid_restart_syscall(struct ep_visit *visit, struct ep_syscall *call)
{
	struct ep_tracee *tracee = visit->tracee;
	if (call->number != SYS_restart_syscall || tracee->call.again != EP_AGAIN_BY_KERNEL ||
	    tracee->allows_own_calls)
		return;
	call->number = tracee->call.syscall.number;
	ep_regs_change_call(&visit->regs, call);
	visit->tracer->kernel->set_regs(visit->tracer->kernel, tracee->id.tid, &visit->regs, true);
}

/* SIGPIPE comes only as a call fails, and a timer's signal as it returns. */
static ep_signal_set signals_to_keep_away(const struct ep_tracee *tracee)
{
	return tracee->process->ignored &
	       ~(EP_SIGNAL_BIT(SIGPIPE) | EP_SIGNAL_BIT(EP_TIMER_SIGNAL));
}

/* An untraced thread never gets a signal that it ignores, but a traced one is woken by it. Returns
 * false if one has come already, and the call was put off until that is gone. */
static bool shield(struct ep_visit *visit, unsigned flags, bool may_back_out)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_thread_status status;
	if (flags & EP_CALL_USES_MASK || (flags & EP_CALL_UNHARMED && tracee->allows_own_calls) ||
	    !ep_tracee_read_status(visit->tracer, tracee, &status))
		return true;
	struct ep_kernel *kernel = visit->tracer->kernel;
	const struct ep_syscall *call = &tracee->call.syscall;
	if (call->number == SYS_read && kernel->shows_mask(kernel, tracee->id, (int)call->args[0]))
		return true;
	ep_signal_set ignored = tracee->process->ignored;
	if (may_back_out && status.pending & ignored & ~status.blocked && back_out(visit, false))
		return false;
	struct ep_detour_site site = ep_visit_site(visit, true);
	bool is_repeat = tracee->call.again == EP_AGAIN_FOR_EINTR;
	ep_detour_shield(&tracee->detour, &site, signals_to_keep_away(tracee),
			 is_repeat ? visit->now - tracee->call.began_ns : 0);
	return true;
}

static bool should_back_out(const struct ep_visit *visit, unsigned flags, bool is_first_try)
{
	const struct ep_tracee *tracee = visit->tracee;
	if (visit->was_interrupted && !(flags & EP_CALL_UNHARMED))
		return true;
	/* To let a thread go at an entry would also leave a signal pending. */
	return (is_first_try && ep_errand_is_waiting(tracee)) ||
	       (tracee->process->is_leaving && tracee->call.again != EP_AGAIN_FOR_EINTR);
}

void ep_watch_entry(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_seen_call *seen = &tracee->call;
	struct ep_syscall call = ep_regs_call(&visit->regs);
	avoid_restart_syscall(visit, &call);
	bool is_first_try = !seen->is_put_off, is_repeat = seen->again == EP_AGAIN_FOR_EINTR;
	*seen = (struct ep_seen_call){ call, visit->regs, is_repeat ? seen->began_ns : visit->now,
				       is_repeat ? EP_AGAIN_FOR_EINTR : EP_AGAIN_NO };
	unsigned flags = ep_call_kind(&call).flags;
	if (tracee->skips_calls && back_out(visit, true))
		return;
	tracee->held_for = ep_release_check_call(visit);
	if (ep_call_installs_filter(&call)) /* It is the last chance. */
		ep_timer_order(visit->tracer, tracee, visit->now);
	if (should_back_out(visit, flags, is_first_try) && back_out(visit, false))
		return;
	if (!tracee->held_for && !shield(visit, flags, is_first_try))
		return;
	seen->again = EP_AGAIN_NO;
	tracee->state = EP_IN_CALL;
	ep_filter_see_entry(visit);
}

/* For a kernel that does not show which signals are ignored. */
static void follow_sigaction(struct ep_visit *visit, const struct ep_syscall *call)
{
	struct ep_kernel *kernel = visit->tracer->kernel;
	struct ep_traced_process *process = visit->tracee->process;
	uint64_t handler;
	if (call->args[0] - 1 >= 8 * sizeof(ep_signal_set) || !call->args[1] ||
	    !kernel->read(kernel, visit->tracee->id, call->args[1], &handler, sizeof(handler)))
		return;
	ep_signal_set signal = EP_SIGNAL_BIT(call->args[0]);
	process->ignored &= ~signal;
	if (handler == (uintptr_t)SIG_IGN ||
	    (handler == (uintptr_t)SIG_DFL && signal & EP_IGNORED_BY_DEFAULT))
		process->ignored |= signal;
}

void ep_watch_come_home(struct ep_visit *visit)
{
	struct ep_detour_site site = ep_visit_site(visit, false);
	ep_detour_end(&visit->tracee->detour, &site);
	visit->tracee->call.piece = 0;
}

static void move_next_piece(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_own_call piece;
	ep_tracee_read_status(visit->tracer, tracee, &(struct ep_thread_status){ 0 });
	struct ep_detour_site site = ep_visit_site(visit, true);
	uint64_t size = ep_transfer_next_piece(&site, &tracee->call.syscall,
					       (uint64_t)ep_regs_result(&visit->regs), &piece);
	if (!size || !ep_detour_go_on(&tracee->detour, &site, &piece, signals_to_keep_away(tracee)))
		return;
	tracee->call.piece = size;
	tracee->state = EP_BEFORE_OWN_CALL;
}

void ep_watch_exit(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_user_regs *home = &tracee->detour.home;
	const struct ep_syscall *call = &tracee->call.syscall;
	bool is_own = tracee->state == EP_IN_OWN_CALL;
	long result = ep_regs_result(&visit->regs);
	uint64_t piece = tracee->call.piece;
	if (piece) /* As in the kernel, an error after some bytes is left for the next call. */
		ep_regs_set_result(home, ep_regs_result(home) + EP_MAX(result, 0));
	else if (!is_own)
		ep_regs_set_result(home, result);
	else if (tracee->detour.frame)
		ep_errand_end(visit);
	ep_watch_come_home(visit);
	tracee->state = EP_IN_PROGRAM;
	if (piece && (uint64_t)result == piece)
		move_next_piece(visit);
	if (is_own)
		return;
	if (call->number == SYS_rt_sigaction && !ep_regs_result(&visit->regs))
		follow_sigaction(visit, call);
	ep_filter_see_exit(visit);
	ep_release_exec_again(visit);
}

bool ep_watch_is_mid_call(const struct ep_visit *visit)
{
	if (ep_call_was_interrupted(ep_regs_result(&visit->regs)))
		return ep_visit_leaves_call(visit);
	/* There the kernel steps back before the stop. */
	return !EP_REGS_KEEP_CALL && ep_visit_is_at_call(visit, false);
}

/* Makes tracee->call the call that the thread is leaving. False if that is not known. */
static bool identify_call(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_seen_call *seen = &tracee->call;
	bool is_same_sleep = tracee->look.knows_call &&
			     visit->account.timeslices <= tracee->look.account.timeslices + 1;
	if ((!seen->is_outdated || is_same_sleep) &&
	    ep_regs_pc(&seen->regs) == ep_regs_pc(&visit->regs) &&
	    ep_regs_sp(&seen->regs) == ep_regs_sp(&visit->regs)) {
		seen->is_outdated = false;
		return true;
	}
	if (!EP_REGS_KEEP_CALL || !seen->is_outdated || !ep_visit_leaves_call(visit))
		return false;
	*seen = (struct ep_seen_call){ ep_regs_call(&visit->regs), visit->regs, visit->now };
	return true;
}

void ep_watch_continue_call(struct ep_visit *visit, bool may_be_cut)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_seen_call *seen = &tracee->call;
	if (seen->again || seen->follows_suspension)
		return;
	if (!ep_watch_is_mid_call(visit)) {
		if (may_be_cut && ep_regs_result(&visit->regs) > 0 && identify_call(visit))
			move_next_piece(visit);
		return;
	}
	if (ep_regs_result(&visit->regs) != -EINTR) {
		ep_tracee_read_status(visit->tracer, tracee, &(struct ep_thread_status){ 0 });
		seen->syscall = ep_regs_call(&visit->regs);
		seen->again = EP_AGAIN_BY_KERNEL;
	} else if (identify_call(visit) && !(ep_call_kind(&seen->syscall).flags & EP_CALL_ONCE)) {
		seen->regs = visit->regs;
		seen->again = EP_AGAIN_FOR_EINTR;
		ep_regs_rewind(&visit->regs, &seen->syscall);
		visit->tracer->kernel->set_regs(visit->tracer->kernel, tracee->id.tid, &visit->regs,
						false);
	}
}

void ep_watch_end_call(struct ep_visit *visit)
{
	struct ep_seen_call *seen = &visit->tracee->call;
	if (seen->again == EP_AGAIN_FOR_EINTR) {
		ep_regs_restore(&visit->regs, &seen->regs);
		ep_regs_set_result(&visit->regs, -EINTR);
		visit->tracer->kernel->set_regs(visit->tracer->kernel, visit->tracee->id.tid,
						&visit->regs, false);
	}
	seen->again = EP_AGAIN_NO;
	seen->is_put_off = false;
}

/* Every parent gets SIGCHLD, and most are in wait() at the time. */
static bool could_do_harm(const struct ep_visit *visit, int signal)
{
	struct ep_syscall call = ep_regs_call(&visit->regs);
	if (signal == SIGCHLD)
		return ep_visit_leaves_call(visit) &&
		       !(ep_call_kind(&call).flags & EP_CALL_UNHARMED);
	return signal != SIGPIPE;
}

bool ep_watch_signal(struct ep_visit *visit, int signal, bool was_unwatched)
{
	struct ep_traced_process *process = visit->tracee->process;
	struct ep_thread_status status;
	ep_tracee_read_status(visit->tracer, visit->tracee, &status);
	if (!(process->ignored & EP_SIGNAL_BIT(signal))) {
		ep_timer_see_pending(visit, status.pending & ~status.blocked);
		ep_watch_end_call(visit);
		return true;
	}
	if (could_do_harm(visit, signal)) {
		process->watched_until_ns =
			EP_MAX(process->watched_until_ns, visit->now + WATCH_AFTER_SIGNAL_NS);
		visit->tracee->allowance.is_exempt = true;
	}
	ep_watch_continue_call(visit, was_unwatched && signal != SIGPIPE);
	return !visit->tracee->detour.is_open;
}
