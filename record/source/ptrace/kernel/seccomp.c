#include "record/source/ptrace/kernel/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "record/source/ptrace/kernel/kernel.h"

#define GET_FILTER 0x420c /* PTRACE_SECCOMP_GET_FILTER, which musl lacks. */

enum verdict {
	UNTRIED,
	ALLOWED,
	REFUSED
};

typedef EP_VEC(struct sock_fprog) filter_vec;

static void free_filters(filter_vec *filters)
{
	ep_vec_for(filter, filters)
		free(filter->filter);
	ep_vec_free(filters);
}

/* The oldest comes first. */
static bool read_filters(pid_t tid, long count, filter_vec *filters)
{
	for (long i = 0; i < count; i++) {
		long length = ptrace(GET_FILTER, tid, i, NULL);
		if (length <= 0)
			return false;
		struct sock_filter *steps = ep_alloc_zeroed((size_t)length, sizeof(*steps));
		ep_vec_push(filters, { (unsigned short)length, steps });
		if (ptrace(GET_FILTER, tid, i, steps) != length)
			return false;
	}
	return true;
}

static bool make_own_calls(const filter_vec *filters, pid_t tid)
{
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	ep_vec_for(filter, filters)
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) < 0)
			return false;
	int timer;
	uint64_t no_signals = 0, ignore[4] = { (uintptr_t)SIG_IGN }; /* A kernel's sigaction. */
	struct sigevent event = { .sigev_notify = SIGEV_NONE };
	syscall(SYS_restart_syscall); /* With nothing to restart, it fails. */
	return syscall(SYS_getpid) > 0 &&
	       syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &no_signals, NULL, sizeof(no_signals)) ==
		       0 &&
	       syscall(SYS_rt_sigaction, EP_TIMER_SIGNAL, ignore, NULL, sizeof(no_signals)) == 0 &&
	       syscall(SYS_timer_create, ep_thread_tick_clock(tid), &event, &timer) == 0 &&
	       syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){ 0 }, NULL) == 0 &&
	       syscall(SYS_timer_delete, timer) == 0;
}

/* The answer is left in shared memory, as a filter may forbid even exit. */
static enum verdict try_in_child(const filter_vec *filters)
{
	volatile bool *allowed = mmap(NULL, sizeof(*allowed), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (allowed == MAP_FAILED)
		return REFUSED;
	pid_t child = fork();
	if (!child) {
		*allowed = make_own_calls(filters, getpid());
		_exit(0);
	}
	enum verdict verdict =
		child > 0 && waitpid(child, NULL, 0) > 0 && *allowed ? ALLOWED : REFUSED;
	munmap((void *)allowed, sizeof(*allowed));
	return verdict;
}

/* Before Linux 5.9 there is only the mode. */
static long count_filters(const char *status)
{
	const char *count = ep_status_value(status, "Seccomp_filters");
	return count ? atol(count) : atol(ep_status_value(status, "Seccomp") ?: "0") != 0;
}

static long own_filters(void)
{
	long count = ep_status_number(getpid(), "Seccomp_filters");
	return count >= 0 ? count : ep_status_number(getpid(), "Seccomp") > 0;
}

bool ep_seccomp_allows_own_calls(struct ep_seccomp *seccomp, pid_t tid, const char *status)
{
	long mode = atol(ep_status_value(status, "Seccomp") ?: "0");
	if (mode != SECCOMP_MODE_FILTER)
		return mode == SECCOMP_MODE_DISABLED;
	if (!seccomp->own_filters)
		seccomp->own_filters = own_filters() + 1;
	EP_CLEANUP(free_filters) filter_vec filters = { 0 };
	long count = count_filters(status);
	if (count != seccomp->own_filters - 1 && !read_filters(tid, count, &filters))
		return false;
	uint64_t key = 1;
	ep_vec_for(filter, &filters)
		key = XXH3_64bits_withSeed(filter->filter, filter->len * sizeof(*filter->filter),
					   key);
	uint64_t *verdict = ep_map_at(&seccomp->verdicts, key);
	if (*verdict == UNTRIED)
		*verdict = try_in_child(&filters);
	return *verdict == ALLOWED;
}
