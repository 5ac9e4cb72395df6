#include "record/source/ptrace/restart.h"

#include <errno.h>

#include "lib/base/clock.h"

static bool is_same_return(const struct ep_user_regs *a, const struct ep_user_regs *b)
{
	return ep_regs_pc(a) == ep_regs_pc(b) && ep_regs_sp(a) == ep_regs_sp(b) &&
	       ep_regs_result(a) == ep_regs_result(b);
}

/* Repeats restart->call, if its result in the registers calls for that. */
static void repeat(struct ep_restart *restart, const struct ep_caller *caller,
		   const struct ep_user_regs *regs, uint64_t began_ns)
{
	long result = ep_regs_result(regs);
	struct ep_syscall next = restart->call;
	restart->done = restart->piece = 0;
	if (result == -EINTR && ep_call_can_repeat(&next)) {
		uint64_t now = ep_now_ns();
		restart->began_ns = began_ns ? began_ns : now;
		restart->changes_call = ep_call_shorten(caller, &next, now - restart->began_ns);
	} else if (result > 0 && ep_call_remainder(caller, &restart->call, (uint64_t)result, &next,
						   &restart->piece)) {
		restart->done = (uint64_t)result;
		restart->changes_call = true;
	} else {
		return;
	}
	restart->state = EP_RESTART_PENDING;
	restart->original = *regs;
	struct ep_user_regs changed = *regs;
	ep_regs_repeat_call(&changed, &next);
	ep_regs_set(caller->tid, &changed);
}

/* Sets restart->call to the one that the thread is leaving. False if it is leaving none. */
static bool find_call(struct ep_restart *restart, const struct ep_caller *caller,
		      const struct ep_user_regs *regs)
{
	if (!EP_REGS_KEEP_CALL)
		return ep_regs_pc(regs) == restart->entry_pc && caller->sp == restart->entry_sp;
	restart->call = ep_regs_entered_call(regs);
	return ep_regs_leave_call(regs, caller->memory_fd);
}

void ep_restart_begin(struct ep_restart *restart, const struct ep_caller *caller,
		      struct ep_user_regs *regs, uint64_t blocked_since_ns)
{
	if (restart->state) {
		ep_regs_undo(regs, &restart->original);
		return;
	}
	bool is_known = restart->entry_pc || is_same_return(regs, &restart->original);
	uint64_t began_ns = is_known && restart->began_ns ? restart->began_ns : blocked_since_ns;
	restart->began_ns = 0;
	long result = ep_regs_result(regs);
	bool may_be_cut = result == -EINTR ||
			  (result > 0 && ep_call_transfers(ep_regs_entered_call(regs).number));
	if (may_be_cut && find_call(restart, caller, regs))
		repeat(restart, caller, regs, began_ns);
}

void ep_restart_cancel(struct ep_restart *restart, const struct ep_caller *caller,
		       struct ep_user_regs *regs)
{
	if (restart->state) {
		ep_regs_undo(regs, &restart->original);
		ep_regs_set(caller->tid, regs);
	}
	*restart = (struct ep_restart){ 0 };
}

void ep_restart_enter(struct ep_restart *restart, const struct ep_syscall *call, uint64_t pc,
		      uint64_t sp)
{
	if (restart->state)
		restart->state = EP_RESTART_RUNNING;
	else
		*restart = (struct ep_restart){
			.call = *call, .began_ns = ep_now_ns(), .entry_pc = pc, .entry_sp = sp
		};
}

void ep_restart_exit(struct ep_restart *restart, const struct ep_caller *caller,
		     struct ep_user_regs *regs, bool was_interrupted)
{
	if (restart->state != EP_RESTART_RUNNING) {
		if (was_interrupted)
			ep_restart_begin(restart, caller, regs, 0);
		return;
	}
	long result = ep_regs_result(regs);
	bool has_moved_piece = result > 0 && (uint64_t)result == restart->piece;
	/* As in the kernel, an error after some bytes is left for the next call to report. */
	if (restart->done)
		result = (long)restart->done + EP_MAX(result, 0);
	if (restart->changes_call) {
		*regs = restart->original;
		ep_regs_set_result(regs, result);
		ep_regs_set(caller->tid, regs);
	}
	/* After EINTR a signal's stop follows. If that one is ignored, the same wait goes on. */
	uint64_t began_ns = restart->began_ns = result == -EINTR ? restart->began_ns : 0;
	restart->state = EP_RESTART_NONE;
	restart->changes_call = false;
	restart->original = *regs;
	if (was_interrupted || has_moved_piece)
		repeat(restart, caller, regs, began_ns);
}
