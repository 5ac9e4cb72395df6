/* Waits for descriptors, time, futexes, signals and children. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>

#include "row.h"

#ifndef SYS_futex_wait /* Linux 6.7. */
#define SYS_futex_wait 455
#endif

void send_handled_signal(void)
{
	kill(getpid(), SIGALRM);
}

static void block(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

#define TIMEOUT KEPT(struct timespec, timeout.tv_sec, timeout.tv_nsec)

static struct pollfd *polled_pipe(void)
{
	pipe_to_read();
	return KEPT(struct pollfd, ends[0], POLLIN);
}

static fd_set *selected_pipe(void)
{
	fd_set *set = KEPT(fd_set, 0);
	pipe_to_read();
	FD_SET(ends[0], set);
	return set;
}

static int watched_pipe(void)
{
	int poller = (int)CHECK(epoll_create1(0));
	pipe_to_read();
	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ EPOLLIN }));
	return poller;
}

#ifdef SYS_poll /* Newer architectures have only the forms with a mask. */
ROW(poll_timed, poll, TIMES_OUT, do_poll, NULL)
{
	ARGUMENTS(polled_pipe(), 1, timeout_ms);
}

ROW(select_timed, select, TIMES_OUT, core_sys_select, NULL)
{
	ARGUMENTS(64, selected_pipe(), NULL, NULL,
		  KEPT(struct timeval, timeout.tv_sec, timeout.tv_nsec / 1000));
}

ROW(epoll_wait, epoll_wait, BLOCKS, ep_poll, send_some)
{
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, -1);
}

ROW(epoll_wait_timed, epoll_wait, TIMES_OUT, ep_poll, NULL)
{
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, timeout_ms);
}

ROW(pause, pause, BLOCKS, pause, send_handled_signal)
{
	ARGUMENTS(0);
}
#endif

ROW(ppoll, ppoll, BLOCKS, do_poll, send_some)
{
	ARGUMENTS(polled_pipe(), 1);
}

ROW(ppoll_timed_with_mask, ppoll, TIMES_OUT, do_poll, NULL)
{
	ARGUMENTS(polled_pipe(), 1, TIMEOUT, SIGNAL_SET(SIGTERM), KERNEL_SIGSET_SIZE);
}

ROW(pselect, pselect6, BLOCKS, do_select, send_some)
{
	ARGUMENTS(64, selected_pipe());
}

ROW(pselect_timed_with_mask, pselect6, TIMES_OUT, core_sys_select, NULL)
{
	ARGUMENTS(64, selected_pipe(), NULL, NULL, TIMEOUT,
		  KEPT(struct iovec, SIGNAL_SET(SIGTERM), KERNEL_SIGSET_SIZE));
}

ROW(epoll_pwait, epoll_pwait, BLOCKS, ep_poll, send_some)
{
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, -1);
}

ROW(epoll_pwait_timed, epoll_pwait, TIMES_OUT, ep_poll, NULL)
{
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, timeout_ms);
}

ROW(epoll_pwait_timed_with_mask, epoll_pwait, TIMES_OUT, ep_poll, NULL)
{
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, timeout_ms, SIGNAL_SET(SIGTERM),
		  KERNEL_SIGSET_SIZE);
}

ROW(epoll_pwait_until_handled_signal, epoll_pwait, BLOCKS, ep_poll, send_handled_signal)
{
	block(SIGALRM);
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, -1, SIGNAL_SET(SIGTERM),
		  KERNEL_SIGSET_SIZE);
}

ROW(epoll_pwait2_timed, epoll_pwait2, TIMES_OUT, ep_poll, NULL)
{
	ARGUMENTS(watched_pipe(), KEPT(struct epoll_event, 0), 1, TIMEOUT);
}

/* The kernel writes the time that is left only if the sleep was interrupted. */
static struct timespec *left;

static long note_time_left(long result)
{
	if (left->tv_sec || left->tv_nsec)
		note(", FAULT: time was left");
	return result;
}

ROW(nanosleep, nanosleep, TIMES_OUT, do_nanosleep, NULL)
{
	after_call = note_time_left;
	ARGUMENTS(TIMEOUT, left = KEPT(struct timespec, 0));
}

ROW(clock_nanosleep, clock_nanosleep, TIMES_OUT, do_nanosleep, NULL)
{
	ARGUMENTS(CLOCK_MONOTONIC, 0, TIMEOUT);
}

ROW(clock_nanosleep_until, clock_nanosleep, TIMES_OUT, do_nanosleep, NULL)
{
	ARGUMENTS(CLOCK_REALTIME, TIMER_ABSTIME, &realtime_deadline);
}

ROW(clock_nanosleep_alarm, clock_nanosleep, TIMES_OUT, alarmtimer_do_nsleep, NULL)
{
	ARGUMENTS(CLOCK_BOOTTIME_ALARM, 0, TIMEOUT);
}

static void spin_until_returned(void)
{
	while (!has_returned)
		;
}

ROW(clock_nanosleep_cpu, clock_nanosleep, BLOCKS, do_cpu_nanosleep, spin_until_returned)
{
	ARGUMENTS(CLOCK_PROCESS_CPUTIME_ID, 0, KEPT(struct timespec, 0, 30000000));
}

static uint32_t word, lock;

/* The word stays as it is, so a call that was begun afresh goes on waiting, and is woken too. */
static void wake_futex(void)
{
	while (syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) < 1 && !has_returned)
		nap(10);
}

ROW(futex, futex, BLOCKS, futex_wait, wake_futex)
{
	ARGUMENTS(&word, FUTEX_WAIT_PRIVATE, 0);
}

ROW(futex_timed, futex, TIMES_OUT, futex_wait, NULL)
{
	ARGUMENTS(&word, FUTEX_WAIT_PRIVATE, 0, TIMEOUT);
}

ROW(futex_bitset_timed, futex, TIMES_OUT, futex_wait, NULL)
{
	ARGUMENTS(&word, FUTEX_WAIT_BITSET_PRIVATE, 0, &monotonic_deadline, NULL, 1);
}

ROW(futex_lock_pi_timed, futex, TIMES_OUT, rt_mutex_slowlock_block, NULL)
{
	lock = (uint32_t)getppid();
	ARGUMENTS(&lock, FUTEX_LOCK_PI, 0, &realtime_deadline);
}

ROW(futex_requeue_pi_timed, futex, TIMES_OUT, handle_early_requeue_pi_wakeup, NULL)
{
	ARGUMENTS(&word, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, &monotonic_deadline, &lock);
}

ROW(futex_waitv_timed, futex_waitv, TIMES_OUT, futex_wait_multiple, NULL)
{
	ARGUMENTS(KEPT(struct futex_waitv, 0, (uintptr_t)&word, FUTEX_32 | FUTEX_PRIVATE_FLAG), 1,
		  0, &monotonic_deadline, CLOCK_MONOTONIC);
}

ROW(futex_wait_timed, futex_wait, TIMES_OUT, __futex_wait, NULL)
{
	ARGUMENTS(&word, 0, FUTEX_BITSET_MATCH_ANY, FUTEX_32 | FUTEX_PRIVATE_FLAG,
		  &monotonic_deadline, CLOCK_MONOTONIC);
}

static void send_blocked_signal(void)
{
	kill(getpid(), SIGUSR2);
}

ROW(sigwaitinfo, rt_sigtimedwait, BLOCKS, do_sigtimedwait, send_blocked_signal)
{
	ARGUMENTS(SIGNAL_SET(SIGUSR2), NULL, NULL, KERNEL_SIGSET_SIZE);
}

ROW(sigtimedwait, rt_sigtimedwait, TIMES_OUT, do_sigtimedwait, NULL)
{
	ARGUMENTS(SIGNAL_SET(SIGUSR2), NULL, TIMEOUT, KERNEL_SIGSET_SIZE);
}

ROW(sigsuspend, rt_sigsuspend, BLOCKS, sigsuspend, send_handled_signal)
{
	block(SIGALRM);
	ARGUMENTS(SIGNAL_SET(SIGTERM), KERNEL_SIGSET_SIZE);
}

static pid_t child;

/* It ends when the other end is closed. */
static void start_child(void)
{
	pipe_to_read();
	child = (pid_t)CHECK(fork());
	if (child)
		return;
	close(ends[1]);
	_exit(read(ends[0], received, 1) ? 1 : 7);
}

static long note_status(long result)
{
	note(", status %#x", *(int *)arguments[1]);
	return result == child ? 0 : result;
}

ROW(wait4, wait4, BLOCKS, do_wait, close_other_end)
{
	start_child();
	after_call = note_status;
	ARGUMENTS(child, KEPT(int, 0));
}

ROW(waitid, waitid, BLOCKS, do_wait, close_other_end)
{
	start_child();
	ARGUMENTS(P_PID, child, KEPT(siginfo_t, 0), WEXITED);
}
