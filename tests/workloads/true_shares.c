/* true_shares SHAPE SECONDS COPIES: spends that much CPU time in seventy() and thirty(), in a
 * pattern that is hard to sample fairly. It prints the seconds that each had, and all that it used.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)
/* Between two readings of the clock, more than this means that something else had the CPU. */
#define LONGEST_TURN (30 * US)
#define POLLERS 300
#define MASKED_THREADS 3

/* Of one function, in all processes. Reading a thread's CPU clock takes a system call, which would
 * change how a sampler treats a quiet thread. So only some calls are measured by it, and give the
 * share of interrupts, which `ran` leaves out. */
struct account {
	_Atomic int64_t calls, ran, measured_ran, measured_cpu, readings;
};

static struct account *accounts;
static int measure_every;
static _Thread_local volatile int64_t cpu_in_thirty; /* Which may interrupt seventy(). */
static int64_t budget;

static inline __attribute__((always_inline)) int64_t read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline __attribute__((always_inline)) int64_t run_for(int64_t time)
{
	int64_t ran = 0;
	for (int64_t last = read_clock(CLOCK_MONOTONIC), next; ran < time; last = next) {
		for (int turn = 0; turn < 300; turn++)
			__asm__ volatile("" : "+r"(turn));
		next = read_clock(CLOCK_MONOTONIC);
		ran += next - last < LONGEST_TURN ? next - last : 0;
	}
	return ran;
}

/* Without that of a signal handler's thirty(), even one that comes between the two readings. */
static inline __attribute__((always_inline)) int64_t own_cpu_time(void)
{
	for (;;) {
		int64_t in_thirty = cpu_in_thirty, time = read_clock(CLOCK_THREAD_CPUTIME_ID);
		if (in_thirty == cpu_in_thirty)
			return time - in_thirty;
	}
}

/* Returns the CPU time, if it was measured. */
static inline __attribute__((always_inline)) int64_t spend(struct account *account, int64_t time)
{
	if (account->calls++ % measure_every) {
		account->ran += run_for(time);
		return 0;
	}
	int64_t first = own_cpu_time(), start = own_cpu_time();
	int64_t ran = run_for(time), cpu = own_cpu_time() - start;
	int64_t reading = MIN(start - first, LONGEST_TURN); /* What one of the three costs. */
	account->ran += ran;
	account->measured_ran += ran;
	account->measured_cpu += cpu - reading;
	account->readings += 3 * reading;
	return cpu + 2 * reading;
}

static double seconds_spent(const struct account *account)
{
	double stretch = (double)account->measured_cpu / (double)account->measured_ran;
	return ((double)account->ran * stretch + (double)account->readings) / SECOND;
}

KEEP void seventy(int64_t time)
{
	spend(&accounts[0], time);
}

KEEP void thirty(int64_t time)
{
	int64_t cpu = spend(&accounts[1], time);
	cpu_in_thirty += cpu;
}

static void work(int64_t time)
{
	seventy(time * 7 / 10);
	thirty(time * 3 / 10);
}

static bool goes_on(void)
{
	return accounts[0].ran + accounts[1].ran < budget;
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, function, argument))
		abort();
	return thread;
}

static void *read_all(void *fd)
{
	for (char byte; read(*(int *)fd, &byte, 1) == 1;)
		;
	return NULL;
}

static void wakeups(int64_t interval)
{
	static int ends[2];
	if (pipe(ends) < 0)
		abort();
	start(read_all, &ends[0]);
	while (goes_on() && write(ends[1], "", 1) == 1)
		work(interval);
}

static void *poll_for_ever(void *interval)
{
	for (;;)
		poll(NULL, 0, (int)(*(int64_t *)interval / MS));
	return NULL;
}

static void pollers(int64_t interval)
{
	static int64_t shared_interval;
	shared_interval = interval;
	for (int i = 0; i < POLLERS; i++)
		start(poll_for_ever, &shared_interval);
	while (goes_on())
		work(7 * MS);
}

static void on_alarm(int number)
{
	thirty(150 * US);
}

static void signals(int64_t interval)
{
	struct timeval time = { 0, interval / US };
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ time, time }, NULL);
	while (goes_on())
		seventy(MS);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void faults(int64_t interval)
{
	const size_t page = (size_t)getpagesize(), size = 200 * page;
	while (goes_on()) {
		volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (size_t at = 0; at < size; at += page)
			memory[at] = 1;
		munmap((void *)memory, size);
		work(interval);
	}
}

static void bursts(int64_t longest)
{
	while (goes_on()) {
		work(random() % longest);
		nanosleep(&(struct timespec){ 0, random() % longest / 2 }, NULL);
	}
}

/* At the same point of each period of the clock, and so perhaps of the kernel's tick. */
static void periodic(int64_t period)
{
	while (goes_on()) {
		int64_t next = (read_clock(CLOCK_MONOTONIC) / period + 1) * period;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / SECOND, next % SECOND }, NULL);
		work(period * 6 / 10);
	}
}

/* Or seventy() would take them, outside the time that it measures. */
static void take_first_faults(void)
{
	accounts[0].ran += 0;
	cpu_in_thirty = 0;
	own_cpu_time();
	run_for(1);
}

static void processes(int64_t life)
{
	for (; goes_on(); wait(NULL))
		if (fork() == 0) {
			take_first_faults();
			work(life);
			_exit(0);
		}
}

static void *work_between_calls(void *interval)
{
	while (goes_on()) {
		work(*(int64_t *)interval);
		syscall(SYS_getppid);
	}
	return NULL;
}

/* The C library would leave its own signals open. */
static void *block_all_and_work(void *interval)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){ UINT64_MAX }, NULL, sizeof(uint64_t));
	return work_between_calls(interval);
}

static void run_threads(void *(*function)(void *), int64_t interval)
{
	pthread_t threads[MASKED_THREADS];
	for (int i = 0; i < MASKED_THREADS; i++)
		threads[i] = start(function, &interval);
	for (int i = 0; i < MASKED_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void raw_masked(int64_t interval)
{
	run_threads(block_all_and_work, interval);
}

static void masked(int64_t interval)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	run_threads(work_between_calls, interval);
}

static const struct {
	const char *name;
	void (*run)(int64_t time);
	int64_t time;
	int measure_every;
} shapes[] = {
	{ "wakeups", wakeups, 100 * US, 97 },
	{ "rare-wakeups", wakeups, 7 * MS, 7 },
	{ "pollers", pollers, 20 * MS, 7 },
	{ "signals", signals, 437 * US, 1 },
	{ "faults", faults, MS, 17 },
	{ "bursts", bursts, 2 * MS, 17 },
	{ "period-1ms", periodic, MS, 17 },
	{ "period-4ms", periodic, 4 * MS, 17 },
	{ "period-10ms", periodic, 10 * MS, 7 },
	{ "processes-1ms", processes, MS, 17 },
	{ "processes-10ms", processes, 10 * MS, 7 },
	{ "masked", raw_masked, 23 * MS, 7 },
	{ "masked-with-calls", masked, 100 * US, 97 },
	{ "raw-masked-with-calls", raw_masked, 100 * US, 97 },
};

static double seconds_used(int who)
{
	struct rusage usage;
	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	size_t shape = 0;
	while (strcmp(shapes[shape].name, argv[1]) != 0)
		if (++shape == sizeof(shapes) / sizeof(*shapes))
			return 2;
	budget = (int64_t)(atof(argv[2]) * SECOND);
	measure_every = shapes[shape].measure_every;
	accounts = mmap(NULL, 2 * sizeof(*accounts), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int copy = atoi(argv[3]); copy; copy--)
		if (fork() == 0) {
			srandom((unsigned)copy);
			shapes[shape].run(shapes[shape].time);
			_exit(0);
		}
	for (int status; wait(&status) > 0;)
		if (status)
			return 1;
	printf("%f %f %f\n", seconds_spent(&accounts[0]), seconds_spent(&accounts[1]),
	       seconds_used(RUSAGE_SELF) + seconds_used(RUSAGE_CHILDREN));
	return 0;
}
