#include "caller.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../spin.h"

#define BUSY_CALLS 3000
#define CALLS_TO_STAY_BUSY 300
#define EARLY_SECONDS 0.02 /* Some timeouts count in the kernel's ticks. */
#define LATE_SECONDS 1.0
#define SHORT_CALL_SECONDS 0.005

long arguments[6];
int ends[2] = { -1, -1 };
unsigned char sent[SIZE], received[SIZE];
atomic_bool has_returned;
long timeout_ms;
struct timespec timeout, monotonic_deadline, realtime_deadline;
long (*after_call)(long result);
_Atomic enum phase *phase;
int ignored_signal;
double compute_seconds;

static struct caller *self;
static _Alignas(16) char kept[4096], first_kept[sizeof(kept)];
static size_t kept_size;
static char notes[256];

void *keep(const void *value, size_t size)
{
	void *copy = kept + kept_size;
	kept_size += (size + 15) & ~(size_t)15;
	if (kept_size > sizeof(kept))
		abort();
	return memcpy(copy, value, size);
}

void note(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	flockfile(stdout); /* Both threads add notes. */
	vsnprintf(notes + strlen(notes), sizeof(notes) - strlen(notes), format, values);
	funlockfile(stdout);
	va_end(values);
}

static bool means_unavailable(int error)
{
	return error == ENOSYS || error == EPERM || error == EACCES || error == EOPNOTSUPP ||
	       error == EAFNOSUPPORT;
}

static _Noreturn void give_up(const char *step, int error)
{
	snprintf(self->outcome, sizeof(self->outcome), "%s: %s: %s",
		 means_unavailable(error) ? "unavailable" : "FAULT in preparing", step,
		 strerror(error));
	self->progress = FINISHED;
	exit(0);
}

long check(long result, const char *step)
{
	if (result == -1)
		give_up(step, errno);
	return result;
}

void nap(long milliseconds)
{
	struct timespec time = { milliseconds / 1000, milliseconds % 1000 * 1000000 };
	nanosleep(&time, NULL);
}

double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each phase has a bit, so that it wakes only those who wait for it. */
void begin_phase(enum phase next)
{
	*phase = next;
	syscall(SYS_futex, phase, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, 1 << next);
}

static void await_phase(enum phase wanted)
{
	for (enum phase now; (now = *phase) < wanted;)
		syscall(SYS_futex, phase, FUTEX_WAIT_BITSET, now, NULL, NULL, 1 << wanted);
}

/* The kernel promises to keep the registers that hold the arguments, and compilers rely on that. */
static KEEP long make_call(long number)
{
#if defined(__x86_64__)
	register long a0 __asm__("rdi") = arguments[0], a1 __asm__("rsi") = arguments[1];
	register long a2 __asm__("rdx") = arguments[2], a3 __asm__("r10") = arguments[3];
	register long a4 __asm__("r8") = arguments[4], a5 __asm__("r9") = arguments[5];
	long result = number;
	__asm__ volatile("syscall"
			 : "+a"(result), "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4), "+r"(a5)
			 :
			 : "rcx", "r11", "memory");
	const long after[] = { a0, a1, a2, a3, a4, a5 };
#elif defined(__aarch64__)
	register long a0 __asm__("x0") = arguments[0], a1 __asm__("x1") = arguments[1];
	register long a2 __asm__("x2") = arguments[2], a3 __asm__("x3") = arguments[3];
	register long a4 __asm__("x4") = arguments[4], a5 __asm__("x5") = arguments[5];
	register long call __asm__("x8") = number;
	__asm__ volatile("svc 0"
			 : "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4), "+r"(a5), "+r"(call)
			 :
			 : "memory");
	const long result = a0, after[] = { arguments[0], a1, a2, a3, a4, a5 };
#endif
	if (memcmp(after, arguments, sizeof(after)) != 0)
		note(", FAULT: changed registers");
	return result;
}

static void end_call(void)
{
	await_phase(RELEASED);
	self->row.end();
}

static void *run_function(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

pthread_t start_thread_for(void (*function)(void))
{
	sigset_t all, before;
	pthread_t thread;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if ((errno = pthread_create(&thread, NULL, run_function, function)))
		give_up("pthread_create", errno);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return thread;
}

static struct timespec deadline_by(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	long nanoseconds = time.tv_nsec + timeout.tv_nsec;
	return (struct timespec){ time.tv_sec + timeout.tv_sec + nanoseconds / 1000000000,
				  nanoseconds % 1000000000 };
}

/* Samples here show that a sampler has stopped this thread. */
static KEEP void compute(void)
{
	for (double end = thread_seconds() + compute_seconds; thread_seconds() < end;)
		for (int turn = 0; turn < 300000; turn++)
			__asm__ volatile("" : "+r"(turn));
}

static void add_once(char *list, size_t size, const char *text)
{
	char item[400];
	snprintf(item, sizeof(item), "{%s}", text);
	if (!strstr(list, item))
		snprintf(list + strlen(list), size - strlen(list), "%s", item);
}

static void note_signals(void)
{
	uint64_t blocked = 0, pending = 0;
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, KERNEL_SIGSET_SIZE);
	syscall(SYS_rt_sigpending, &pending, KERNEL_SIGSET_SIZE);
	char text[80];
	snprintf(text, sizeof(text), "blocked %llx, pending %llx", (unsigned long long)blocked,
		 (unsigned long long)pending);
	add_once(self->signals, sizeof(self->signals), text);
}

static void note_result(long result)
{
	char text[360];
	if (result < 0 && result > -4096)
		snprintf(text, sizeof(text), "%s%s",
			 strerrorname_np((int)-result) ?: "FAULT: errno", notes);
	else
		snprintf(text, sizeof(text), "%ld%s", result, notes);
	add_once(self->outcome, sizeof(self->outcome), text);
	notes[0] = '\0';
}

static void note_data(void)
{
	size_t size = 0;
	while (size < SIZE && memcmp(received + size, sent + size, 64) == 0)
		size += 64;
	while (size < SIZE && received[size] == sent[size])
		size++;
	if (size)
		note(", %zu right bytes", size);
}

/* Returns false if the time for calls has passed meanwhile. */
static bool get_busy(int calls, enum phase end)
{
	for (int i = 0; self->is_busy && i < calls && *phase < end; i++)
		syscall(SYS_getppid);
	return *phase < end;
}

static void await_turn(void)
{
	enum kind kind = self->row.kind;
	await_phase(kind == BLOCKS	? BLOCKING_CALLS_BEGIN
		    : kind == TIMES_OUT ? TIMED_CALLS_BEGIN
					: LONG_CALLS_GET_BUSY);
	get_busy(BUSY_CALLS, RELEASED);
	self->progress = BUSY;
	if (kind != RUNS_LONG)
		return;
	while (self->is_busy && *phase < LONG_CALLS_BEGIN)
		sched_yield();
	await_phase(LONG_CALLS_BEGIN);
}

/* How long this thread has waited for a CPU, which is no fault of its calls. 0 if it is not known.
 */
static double seconds_queued(void)
{
	static int file;
	char text[96] = "";
	unsigned long long queued = 0;
	file = file ?: open("/proc/thread-self/schedstat", O_RDONLY);
	if (pread(file, text, sizeof(text) - 1, 0) > 0)
		sscanf(text, "%*u %llu", &queued);
	return (double)queued / 1e9;
}

static long call_once(timer_t signal_timer)
{
	const struct row *row = &self->row;
	memcpy(kept, first_kept, kept_size);
	double queued = row->kind == TIMES_OUT ? seconds_queued() : 0;
	if (ignored_signal)
		timer_settime(signal_timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 },
			      NULL);
	double start = seconds_now();
	monotonic_deadline = deadline_by(CLOCK_MONOTONIC);
	realtime_deadline = deadline_by(CLOCK_REALTIME);
	self->progress = CALLING;
	long result = make_call(row->number);
	double taken = seconds_now() - start, planned = (double)timeout_ms / 1000;
	bool is_early = row->kind == BLOCKS
				? *phase < RELEASED
				: row->kind == TIMES_OUT && taken < planned - EARLY_SECONDS;
	has_returned = true;
	if (result < 0 && means_unavailable((int)-result))
		give_up(row->name, (int)-result);
	note_signals();
	if (is_early)
		note(", FAULT: early");
	if (row->kind == TIMES_OUT && taken - (seconds_queued() - queued) > planned + LATE_SECONDS)
		note(", FAULT: late");
	if (after_call)
		result = after_call(result);
	if (row->kind != BLOCKS && taken < SHORT_CALL_SECONDS) /* Or it would not be quiet. */
		nap(10);
	return result;
}

void run_caller(struct caller *caller)
{
	self = caller;
	const struct row *row = &self->row;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, self->is_busy ? "busy" : "quiet");
	timeout = (struct timespec){ timeout_ms / 1000, timeout_ms % 1000 * 1000000 };
	timer_t signal_timer = NULL;
	if (ignored_signal)
		CHECK(timer_create(CLOCK_MONOTONIC,
				   &(struct sigevent){ .sigev_notify = SIGEV_SIGNAL,
						       .sigev_signo = ignored_signal },
				   &signal_timer));
	if (row->kind == RUNS_LONG) /* Or together they would make the timed calls late. */
		setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 3);
	row->prepare();
	memcpy(first_kept, kept, kept_size);
	pthread_t other = row->end ? start_thread_for(end_call) : pthread_self();
	compute();
	self->progress = PREPARED;

	await_turn();
	if (row->kind == BLOCKS) {
		long result = call_once(signal_timer);
		self->progress = RETURNED;
		close(ends[0]);
		pthread_join(other, NULL);
		note_data();
		note_result(result);
	} else {
		do
			note_result(call_once(signal_timer));
		while (get_busy(CALLS_TO_STAY_BUSY, row->kind == TIMES_OUT ? DISTURBED : RELEASED));
	}
	compute();
	note_signals();
	self->progress = FINISHED;
	exit(0);
}
