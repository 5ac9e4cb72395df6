#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/cursor.h"
#include "record/source/ptrace/tracer/aim.h"
#include "record/source/ptrace/tracer/allowance.h"
#include "tests/support/scripted_kernel.h"
#include "tests/support/unit.h"

#define MAIN EP_SCRIPT_PID
#define OTHER (MAIN + 1)
#define MS EP_NS_PER_MS
#define RESTART_BY_BLOCK (-516)
#define WRITE ((struct ep_syscall){ SYS_write, { 1, EP_SCRIPT_DATA, 1 << 20 } })
#define QUICK ((struct ep_syscall){ SYS_gettid })
#define POLL(ms) ((struct ep_syscall){ SYS_epoll_pwait, { 3, EP_SCRIPT_DATA, 1, (uint64_t)(ms) } })

#define assert_log(k, expected)                      \
	({                                           \
		const char *log_ = ep_script_log(k); \
		ck_assert_str_eq(log_, expected);    \
	})
#define assert_logged(k, part)                       \
	({                                           \
		const char *log_ = ep_script_log(k); \
		ep_assert_contains(log_, part);      \
	})
#define assert_not_logged(k, part) ck_assert_ptr_null(strstr(ep_script_log(k), part))

static struct ep_scripted_kernel *command(void)
{
	return ep_script_command((struct ep_tracer_options){ 0 });
}

static const struct ep_user_regs *regs_of(struct ep_scripted_kernel *k, pid_t tid)
{
	return &ep_script_thread(k, tid)->regs;
}

static void stop_at(struct ep_scripted_kernel *k, pid_t tid, enum ep_stop_kind kind, int signal)
{
	ep_script_stop(k, (struct ep_stop){ tid, kind, signal });
}

static void make_calls(struct ep_scripted_kernel *k, pid_t tid, int count)
{
	for (; count && ep_script_thread(k, tid)->resumed != EP_RESUME_FREE; count--) {
		ep_script_enter(k, tid, QUICK);
		ep_script_exit(k, tid, tid);
		ep_script_errands(k, tid);
	}
}

static struct ep_scripted_kernel *unwatched_command(void)
{
	struct ep_scripted_kernel *k = command();
	make_calls(k, MAIN, 400);
	ck_assert_int_eq(ep_script_thread(k, MAIN)->resumed, EP_RESUME_FREE);
	ep_script_log(k);
	return k;
}

static void tick(struct ep_scripted_kernel *k, pid_t tid, uint64_t expiries)
{
	ep_script_thread(k, tid)->timer.expiries = expiries;
	stop_at(k, tid, EP_AT_SIGNAL, EP_TIMER_SIGNAL);
}

static void start_other(struct ep_scripted_kernel *k, pid_t pid)
{
	ep_script_thread(k, OTHER)->status.pid = pid;
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_clone });
	ep_script_stop(k, (struct ep_stop){ MAIN, EP_AT_CLONE, .other = OTHER });
	ep_script_exit(k, MAIN, OTHER);
	stop_at(k, OTHER, EP_AT_INTERRUPT, 0);
	ep_script_log(k);
}

EP_TEST(a_thread_is_interrupted_only_in_its_own_code)
{
	struct ep_scripted_kernel *k = command();
	ep_script_enter(k, MAIN, WRITE);
	ep_script_thread(k, MAIN)->account.cpu_ns += 40 * MS;
	ep_script_sleep(k, MAIN, 5000 * MS);
	assert_not_logged(k, "interrupt");
	ep_script_exit(k, MAIN, 1 << 20);
	assert_logged(k, "sample:call");
	ck_assert_uint_eq(k->sampled_ns, 40 * MS);
	ep_script_run(k, MAIN, 4 * MS);
	assert_log(k, "interrupt:100");
}
END_TEST

EP_TEST(an_interrupt_that_meets_an_entry_puts_the_call_off)
{
	struct ep_scripted_kernel *k = command();
	ep_script_run(k, MAIN, 4 * MS);
	ep_script_enter(k, MAIN, WRITE);
	assert_log(k, "interrupt:100 frame regs watch:100");
	ck_assert_int_eq(ep_regs_call(regs_of(k, MAIN)).number, SYS_getpid);
	ep_script_exit(k, MAIN, MAIN);
	ep_script_sleep(k, MAIN, 50 * MS);
	assert_not_logged(k, "interrupt");
	ck_assert_int_eq(ep_script_reenter(k, MAIN), SYS_write);
	ck_assert_uint_eq(ep_regs_call(regs_of(k, MAIN)).args[2], 1 << 20);
}
END_TEST

EP_TEST(the_way_back_is_laid_before_the_mask_changes_and_removed_after)
{
	struct ep_scripted_kernel *k = command();
	struct ep_scripted_thread *thread = ep_script_thread(k, MAIN);
	thread->status.blocked = EP_SIGNAL_BIT(SIGUSR1) | EP_SIGNAL_BIT(SIGCHLD);
	ep_script_enter(k, MAIN, WRITE);
	assert_log(k, "frame regs mask watch:100");
	ck_assert_uint_eq(thread->status.blocked, EP_SIGNAL_BIT(SIGUSR1) | EP_IGNORED_BY_DEFAULT);
	ck_assert_uint_eq(ep_load(k->memory + ep_regs_sp(&thread->regs), 8),
			  EP_IGNORED_BY_DEFAULT & ~EP_SIGNAL_BIT(SIGCHLD));
	ep_script_exit(k, MAIN, 7);
	assert_log(k, "mask regs watch:100");
	ck_assert_uint_eq(thread->status.blocked, EP_SIGNAL_BIT(SIGUSR1) | EP_SIGNAL_BIT(SIGCHLD));
	ck_assert_uint_eq(ep_regs_pc(&thread->regs), EP_SCRIPT_CALL_PC);
	ck_assert_uint_eq(ep_regs_sp(&thread->regs), EP_SCRIPT_SP);
	ck_assert_int_eq(ep_regs_result(&thread->regs), 7);
}
END_TEST

EP_TEST(a_calls_own_mask_is_copied_and_extended)
{
	struct ep_scripted_kernel *k = command();
	struct ep_syscall call = POLL(-1);
	call.args[4] = EP_SCRIPT_DATA;
	k->memory[EP_SCRIPT_DATA] = 1;
	ep_script_enter(k, MAIN, call);
	assert_log(k, "frame regs watch:100");
	ck_assert_uint_eq(ep_load(k->memory + ep_regs_call(regs_of(k, MAIN)).args[4], 8),
			  1 | EP_IGNORED_BY_DEFAULT);
	ck_assert_uint_eq(ep_load(k->memory + EP_SCRIPT_DATA, 8), 1);
	ep_script_exit(k, MAIN, 1);
	ck_assert_uint_eq(ep_regs_call(regs_of(k, MAIN)).args[4], EP_SCRIPT_DATA);
}
END_TEST

EP_TEST(an_ignored_signal_that_came_with_the_entry_is_taken_first)
{
	struct ep_scripted_kernel *k = command();
	ep_script_thread(k, MAIN)->status.pending = EP_SIGNAL_BIT(SIGWINCH);
	ep_script_enter(k, MAIN, WRITE);
	ck_assert_int_eq(ep_regs_call(regs_of(k, MAIN)).number, SYS_getpid);
}
END_TEST

EP_TEST(a_signal_that_gets_a_handler_meanwhile_still_ends_the_call)
{
	struct ep_scripted_kernel *k = command();
	start_other(k, MAIN);
	ep_script_enter(k, OTHER, (struct ep_syscall){ SYS_futex });
	ep_script_enter(k, MAIN, WRITE);
	struct ep_thread_status *status = &ep_script_thread(k, MAIN)->status;
	status->pending = EP_SIGNAL_BIT(SIGWINCH);
	ep_script_sleep(k, MAIN, 500 * MS);
	assert_not_logged(k, "interrupt");
	status->ignored &= ~EP_SIGNAL_BIT(SIGWINCH);
	ep_script_sleep(k, MAIN, 100 * MS);
	assert_log(k, "interrupt:100");
}
END_TEST

EP_TEST(many_calls_lead_to_a_timer_whose_signal_is_taken_away)
{
	struct ep_scripted_kernel *k = unwatched_command();
	ep_script_run(k, MAIN, 4 * MS);
	tick(k, MAIN, 1);
	assert_log(k, "sample:program free:100");
	ep_script_place(k, MAIN, WRITE);
	ep_script_thread(k, MAIN)->account.cpu_ns += 20 * MS;
	tick(k, MAIN, 5);
	assert_log(k, "sample:call free:100");
	ck_assert_uint_eq(k->sampled_ns, 24 * MS);
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGUSR1);
	assert_log(k, "free:100+10");
}
END_TEST

EP_TEST(a_tick_behind_another_signal_is_sampled_before_its_handler)
{
	struct ep_scripted_kernel *k = unwatched_command();
	ep_script_run(k, MAIN, 4 * MS);
	ep_script_thread(k, MAIN)->status.pending = EP_SIGNAL_BIT(EP_TIMER_SIGNAL);
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGUSR1);
	assert_log(k, "sample:program free:100+10");
	tick(k, MAIN, 1);
	assert_log(k, "free:100");
}
END_TEST

EP_TEST(a_signal_never_finds_the_thread_on_an_errand)
{
	struct ep_scripted_kernel *k = command();
	for (int i = 0; i < 400 && ep_regs_sp(regs_of(k, MAIN)) == EP_SCRIPT_SP; i++) {
		ep_script_enter(k, MAIN, QUICK);
		ep_script_exit(k, MAIN, 42);
	}
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGUSR1);
	assert_logged(k, "regs watch:100+10");
	ck_assert_uint_eq(ep_regs_pc(regs_of(k, MAIN)), EP_SCRIPT_CALL_PC);
	ck_assert_int_eq(ep_regs_result(regs_of(k, MAIN)), 42);
	ep_script_enter(k, MAIN, QUICK);
	ep_script_exit(k, MAIN, MAIN);
	ck_assert_uint_ne(ep_regs_sp(regs_of(k, MAIN)), EP_SCRIPT_SP); /* It is taken up again. */
}
END_TEST

EP_TEST(a_thread_that_blocks_every_signal_stays_watched)
{
	struct ep_scripted_kernel *k = command();
	ep_script_thread(k, MAIN)->status.blocked = UINT64_MAX;
	make_calls(k, MAIN, 500);
	assert_not_logged(k, "create");
	ck_assert_int_eq(ep_script_thread(k, MAIN)->resumed, EP_RESUME_WATCHED);
	ck_assert_uint_eq(k->notes.lines.count, 0);
	make_calls(k, MAIN, 10000);
	ep_assert_contains(k->notes.lines.items[0], "slowed by a stop at each");
}
END_TEST

EP_TEST(a_timer_that_misses_its_thread_is_given_up_and_the_gap_is_shown)
{
	struct ep_scripted_kernel *k = unwatched_command();
	ep_script_run(k, MAIN, 200 * MS);
	assert_log(k, "interrupt:100");
	stop_at(k, MAIN, EP_AT_INTERRUPT, 0);
	ep_script_errands(k, MAIN);
	assert_logged(k, "delete");
	ck_assert_uint_eq(k->unknown_ns, 200 * MS);
	for (int i = 0; i < 500; i++) {
		ep_script_thread(k, MAIN)->account.cpu_ns += MS / 2;
		make_calls(k, MAIN, 1);
	}
	ck_assert_int_eq(ep_script_thread(k, MAIN)->resumed, EP_RESUME_WATCHED);
	make_calls(k, MAIN, 500); /* Calls this dense are not worth their stops. */
	ck_assert_int_eq(ep_script_thread(k, MAIN)->resumed, EP_RESUME_FREE);
}
END_TEST

EP_TEST(a_long_call_is_not_taken_for_a_missed_timer)
{
	struct ep_scripted_kernel *k = unwatched_command();
	struct ep_scripted_thread *thread = ep_script_thread(k, MAIN);
	ep_script_place(k, MAIN, WRITE);
	for (int i = 0; i < 100; i++) {
		thread->account.cpu_ns = thread->stat.own.cpu_ns += 10 * MS;
		k->now += 10 * MS;
		ep_tracer_take_time(k->tracer);
	}
	assert_log(k, "");
}
END_TEST

EP_TEST(a_filtered_thread_makes_no_call_for_the_tracer)
{
	struct ep_scripted_kernel *k = command();
	ep_script_thread(k, OTHER)->status.allows_own_calls = false;
	start_other(k, MAIN);
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_futex });
	for (int i = 0; i < 300; i++) {
		ck_assert_int_eq(ep_script_thread(k, OTHER)->resumed, EP_RESUME_SKIPPING);
		ep_script_run(k, OTHER, MS);
		ep_script_enter(k, OTHER, WRITE);
		ep_script_stop(
			k, (struct ep_stop){ OTHER, EP_AT_SYSCALL }); /* The skipped call's exit. */
		ck_assert_int_eq(ep_script_reenter(k, OTHER), SYS_write);
		ck_assert_uint_eq(ep_regs_pc(regs_of(k, OTHER)), EP_SCRIPT_CALL_PC);
		ck_assert_int_eq(ep_tracer_unfinished(k->tracer), EP_UNFINISHED_CHANGE);
		ep_script_exit(k, OTHER, 1);
	}
}
END_TEST

EP_TEST(a_timer_is_made_just_before_a_filter_forbids_it)
{
	struct ep_scripted_kernel *k = command();
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_prctl, { PR_SET_SECCOMP, 2 } });
	ep_script_exit(k, MAIN, MAIN);
	ep_script_errands(k, MAIN);
	assert_logged(k, "create:100");
	ck_assert_int_eq(ep_script_reenter(k, MAIN), SYS_prctl);
	ep_script_thread(k, MAIN)->status.allows_own_calls = false;
	ep_script_exit(k, MAIN, 0);
	ep_script_run(k, MAIN, 20 * MS);
	assert_log(k, "watch:100 watch:100");
}
END_TEST

EP_TEST(a_filter_for_every_thread_waits_until_none_needs_a_call_of_the_tracers)
{
	struct ep_scripted_kernel *k = command();
	start_other(k, MAIN);
	ep_script_enter(
		k, MAIN,
		(struct ep_syscall){ SYS_seccomp,
				     { SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC } });
	ep_script_exit(k, MAIN, MAIN);
	ep_script_errands(k, MAIN);
	ep_script_log(k);
	ck_assert_int_eq(ep_script_reenter(k, MAIN), SYS_seccomp);
	assert_log(k, "interrupt:101 later:100");
	ep_script_enter(k, OTHER, WRITE);
	ck_assert_int_eq(ep_regs_call(regs_of(k, OTHER)).number, SYS_getpid);
	assert_not_logged(k, ":100");
	ep_script_exit(k, OTHER, MAIN);
	assert_logged(k, "watch:100");
	ck_assert_int_eq(ep_script_reenter(k, OTHER), SYS_write);
	ep_script_exit(k, OTHER, 1);
	ck_assert_int_eq(ep_script_thread(k, OTHER)->resumed, EP_RESUME_SKIPPING);
}
END_TEST

EP_TEST(a_thread_that_interrupts_keep_missing_gets_a_timer_and_stays_watched)
{
	struct ep_scripted_kernel *k = command();
	struct ep_scripted_thread *thread = ep_script_thread(k, MAIN);
	thread->account.cpu_ns += 4 * MS * EP_MOST_MISSED * 3;
	make_calls(k, MAIN, 2);
	assert_logged(k, "create:100");
	ck_assert_int_eq(thread->resumed, EP_RESUME_WATCHED);
}
END_TEST

static struct ep_scripted_kernel *woken_after_300_ms(void)
{
	struct ep_scripted_kernel *k = unwatched_command();
	ep_script_place(k, MAIN, POLL(1000));
	ep_script_sleep(k, MAIN, 300 * MS);
	ep_regs_set_result(&ep_script_thread(k, MAIN)->regs, -EINTR);
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGWINCH);
	return k;
}

EP_TEST(a_wait_that_an_ignored_signal_ended_goes_on_to_its_deadline)
{
	struct ep_scripted_kernel *k = woken_after_300_ms();
	ck_assert_int_eq(ep_script_reenter(k, MAIN), SYS_epoll_pwait);
	struct ep_syscall call = ep_regs_call(regs_of(k, MAIN));
	ck_assert_uint_eq(call.args[0], 3);
	ck_assert_uint_ge(call.args[3], 700);
	ck_assert_uint_le(call.args[3], 735);
	ep_script_exit(k, MAIN, 0);
	ck_assert_uint_eq(ep_regs_call(regs_of(k, MAIN)).args[3], 1000);
	ck_assert_int_eq(ep_script_thread(k, MAIN)->resumed, EP_RESUME_WATCHED);
}
END_TEST

EP_TEST(a_handled_signal_right_behind_it_still_gives_eintr)
{
	struct ep_scripted_kernel *k = woken_after_300_ms();
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGUSR1);
	ck_assert_uint_eq(ep_regs_pc(regs_of(k, MAIN)), EP_SCRIPT_CALL_PC);
	ck_assert_int_eq(ep_regs_result(regs_of(k, MAIN)), -EINTR);
}
END_TEST

EP_TEST(a_write_that_an_ignored_signal_cut_short_is_finished)
{
	struct ep_scripted_kernel *k = unwatched_command();
	ep_script_place(k, MAIN, WRITE);
	ep_script_sleep(k, MAIN, 100 * MS);
	ep_regs_set_result(&ep_script_thread(k, MAIN)->regs, 1000);
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGWINCH);
	assert_log(k, "frame regs mask watch:100");
	ck_assert_int_eq(ep_script_reenter(k, MAIN), SYS_write);
	ck_assert_uint_eq(ep_regs_call(regs_of(k, MAIN)).args[1], EP_SCRIPT_DATA + 1000);
	ep_script_exit(k, MAIN, (1 << 20) - 1000);
	ck_assert_uint_eq(ep_regs_pc(regs_of(k, MAIN)), EP_SCRIPT_CALL_PC);
	ck_assert_int_eq(ep_regs_result(regs_of(k, MAIN)), 1 << 20);
	ck_assert_uint_eq(ep_script_thread(k, MAIN)->status.blocked, 0);
}
END_TEST

EP_TEST(a_ring_wait_that_a_tick_ended_is_made_again_without_its_submissions)
{
	const long io_uring_enter = 426;
	struct ep_scripted_kernel *k = unwatched_command();
	ep_script_place(k, MAIN, (struct ep_syscall){ io_uring_enter, { 3, 2, 1, 1 } });
	ep_regs_set_result(&ep_script_thread(k, MAIN)->regs, 2);
	tick(k, MAIN, 1);
	ck_assert_int_eq(ep_script_reenter(k, MAIN), io_uring_enter);
	ck_assert_uint_eq(ep_regs_call(regs_of(k, MAIN)).args[1], 0);
	ep_script_exit(k, MAIN, 0);
	ck_assert_uint_eq(ep_regs_pc(regs_of(k, MAIN)), EP_SCRIPT_CALL_PC);
	ck_assert_int_eq(ep_regs_result(regs_of(k, MAIN)), 2);
}
END_TEST

EP_TEST(job_control_ends_a_wait_as_it_does_without_a_tracer)
{
	struct ep_scripted_kernel *k = command();
	ep_script_enter(k, MAIN, POLL(-1));
	ep_script_exit(k, MAIN, -EINTR);
	ep_script_log(k);
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGSTOP);
	stop_at(k, MAIN, EP_AT_GROUP_STOP, 0);
	ep_script_sleep(k, MAIN, 100 * MS);
	stop_at(k, MAIN, EP_AT_INTERRUPT, 0);
	stop_at(k, MAIN, EP_AT_SIGNAL, SIGCONT);
	assert_log(k, "watch:100+19 listen:100 watch:100 watch:100+18");
}
END_TEST

EP_TEST(a_child_may_stop_before_its_parent_does_or_even_end)
{
	struct ep_scripted_kernel *k = command();
	struct ep_thread_status *status = &ep_script_thread(k, OTHER)->status;
	status->pid = OTHER;
	status->parent = MAIN;
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_clone });
	stop_at(k, OTHER, EP_AT_INTERRUPT, 0);
	stop_at(k, OTHER, EP_AT_DEATH, 0);
	status->has_other_tracer = true;
	ep_script_stop(k, (struct ep_stop){ MAIN, EP_AT_CLONE, .other = OTHER });
	assert_log(k, "watch:100 begin:101<100 watch:101 end:101 later:101 watch:100");
	ck_assert_uint_eq(ep_tracer_threads(k->tracer), 1);
}
END_TEST

EP_TEST(a_child_of_vfork_runs_to_its_exec_unwatched_and_keeps_its_time)
{
	struct ep_scripted_kernel *k = command();
	struct ep_scripted_thread *child = ep_script_thread(k, OTHER);
	child->status.pid = OTHER;
	child->status.blocked = UINT64_MAX;
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_clone });
	ep_script_stop(k, (struct ep_stop){ MAIN, EP_AT_CLONE, .other = OTHER, .is_vfork = true });
	stop_at(k, OTHER, EP_AT_INTERRUPT, 0);
	make_calls(k, OTHER, 4);
	ck_assert_int_eq(child->resumed, EP_RESUME_FREE);
	ep_script_run(k, OTHER, 40 * MS);
	assert_not_logged(k, "interrupt");
	ep_script_stop(k, (struct ep_stop){ OTHER, EP_AT_EXEC, .other = OTHER });
	ep_script_exit(k, OTHER, 0);
	ck_assert_uint_eq(k->sampled_ns, 40 * MS);
}
END_TEST

EP_TEST(a_crowd_of_children_shares_one_allowance)
{
	struct ep_call_pool pool = ep_call_pool_new(1, 1000 * MS);
	double calls = 0;
	for (uint64_t i = 0; i < 100; i++) { /* Their times need not come in order. */
		struct ep_allowance allowance = { 0 };
		ep_allowance_fill(&allowance, &pool, 0, 1000 * MS + i % 2);
		calls += allowance.calls;
	}
	ck_assert_double_lt(calls, 1000);
}
END_TEST

EP_TEST(a_thread_that_calls_exec_takes_its_leaders_place)
{
	struct ep_scripted_kernel *k = command();
	start_other(k, MAIN);
	ep_script_enter(k, OTHER, (struct ep_syscall){ SYS_execve });
	ep_script_stop(k, (struct ep_stop){ MAIN, EP_AT_EXEC, .other = OTHER });
	assert_log(k, "watch:101 end:100 begin:100<101 end:101 watch:100");
	ck_assert_uint_eq(ep_tracer_threads(k->tracer), 1);
}
END_TEST

EP_TEST(a_debugger_waits_until_its_target_has_been_let_go)
{
	struct ep_scripted_kernel *k = command();
	start_other(k, OTHER);
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_ptrace, { PTRACE_ATTACH, OTHER } });
	assert_log(k, "interrupt:101 later:100");
	stop_at(k, OTHER, EP_AT_INTERRUPT, 0);
	assert_log(k, "detach:101 end:101 watch:100");
}
END_TEST

EP_TEST(a_wait_is_found_without_a_stop_and_dated_back_to_its_call)
{
	struct ep_scripted_kernel *k =
		ep_script_command((struct ep_tracer_options){ .wants_waits = true });
	ep_script_enter(k, MAIN, (struct ep_syscall){ SYS_futex });
	ep_script_sleep(k, MAIN, 5 * MS);
	ep_script_exit(k, MAIN, 0);
	assert_log(k, "watch:100 block:100@1100-5ms wake:100 watch:100");
	ep_script_enter(k, MAIN, WRITE);
	ep_script_sleep(k, MAIN, 1000 * MS);
	const char *log = ep_script_log(k);
	ep_assert_contains(log, "block:100@1100");
	ck_assert_ptr_null(strstr(log, "interrupt"));
	ck_assert_uint_eq(ep_tracer_deadline(k->tracer), EP_NEVER);
}
END_TEST

static struct ep_scripted_kernel *attached(struct ep_syscall main, struct ep_syscall other)
{
	struct ep_scripted_kernel *k = ep_script_new((struct ep_tracer_options){ 0 });
	for (pid_t tid = MAIN; tid <= OTHER; tid++) {
		ep_script_place(k, tid, tid == MAIN ? main : other);
		ep_script_thread(k, tid)->stat.state = 'S';
		ep_tracer_add_seized(k->tracer, (struct ep_thread_id){ MAIN, tid });
	}
	ep_script_log(k);
	return k;
}

EP_TEST(attaching_leaves_alone_what_an_interrupt_would_change)
{
	struct ep_scripted_kernel *k = attached(WRITE, POLL(5000));
	ep_tracer_start(k->tracer);
	ep_script_sleep(k, MAIN, 3000 * MS);
	assert_log(k, "");
}
END_TEST

EP_TEST(one_thread_that_restarts_exactly_makes_the_timers_of_all)
{
	struct ep_scripted_kernel *k = attached(WRITE, (struct ep_syscall){ SYS_futex });
	ep_script_sleep(k, MAIN, MS);
	assert_log(k, "interrupt:101");
	ck_assert(ep_tracer_is_attaching(k->tracer));
	ep_regs_set_result(&ep_script_thread(k, OTHER)->regs, RESTART_BY_BLOCK);
	stop_at(k, OTHER, EP_AT_INTERRUPT, 0);
	ep_script_enter(k, OTHER, (struct ep_syscall){ SYS_restart_syscall });
	ep_script_exit(k, OTHER, MAIN);
	ep_script_errands(k, OTHER);
	const char *log = ep_script_log(k);
	ep_assert_contains(log, "create:100");
	ep_assert_contains(log, "create:101");
	ck_assert_int_eq(ep_script_reenter(k, OTHER), SYS_restart_syscall);
	ck_assert(!ep_tracer_is_attaching(k->tracer));
}
END_TEST

EP_TEST(leaving_deletes_the_timer)
{
	struct ep_scripted_kernel *k = unwatched_command();
	ep_tracer_leave(k->tracer);
	ck_assert_int_eq(ep_tracer_unfinished(k->tracer), EP_UNFINISHED_TIDYING);
	ep_script_run(k, MAIN, 4 * MS);
	tick(k, MAIN, 1);
	ep_script_errands(k, MAIN);
	assert_log(k, "frame regs watch:100 delete watch:100 regs detach:100 end:100");
}
END_TEST

EP_TEST(leaving_lets_nobody_go_at_an_entry_and_wakes_no_sleeper)
{
	struct ep_scripted_kernel *k = command();
	start_other(k, MAIN);
	ep_script_enter(k, OTHER, WRITE);
	ep_script_log(k);
	ep_tracer_leave(k->tracer);
	ep_script_enter(k, MAIN, WRITE);
	ep_script_exit(k, MAIN, MAIN);
	ep_script_sleep(k, OTHER, 100 * MS);
	assert_log(k, "interrupt:100 frame regs watch:100 regs detach:100 end:100");
	ck_assert_uint_eq(ep_regs_pc(regs_of(k, MAIN)),
			  EP_SCRIPT_CALL_PC - ep_call_instruction.size);
	ck_assert_int_eq(ep_tracer_unfinished(k->tracer), EP_UNFINISHED_NOTHING);
}
END_TEST
