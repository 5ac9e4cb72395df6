/* syscalls [-s SIGNAL] [-b N] [-a] [-l] [-w] [ROW...]: makes each system call that a signal or a
 * stop could end early, all at once, and prints what came of it. Each is made by a quiet process,
 * and by one that has just made thousands of calls. Files in the current directory pace it:
 *
 *   it creates "started"  and with -w waits for "begin"
 *   it creates "blocked"  once every call is under way, and waits for "disturbed"
 *   it creates "finished" after its output
 *
 * -s sends that signal all the while. SIGUSR1 is set to SIG_IGN.
 * -b has only every Nth row made by a busy process too, for a slow machine.
 * -a lets the timed calls age before "blocked", so that one that is begun afresh then ends late.
 * -l begins the long calls only after "disturbed".
 *
 * The rows come from the functions in Linux's fs, ipc, kernel, mm, io_uring, net, drivers/tty and
 * drivers/char that test for a pending signal or sleep interruptibly. Left out are:
 * - calls that change the whole machine: swapoff, syslog and /dev/kmsg, memory hotplug, the sizes
 * of huge page pools, KSM and memory cgroups;
 * - those that need a device, a mount or a helper: serial lines, packet rings, FUSE, hugetlbfs,
 * DAX, request_key, protocols other than Unix, TCP, UDP and netlink;
 * - waits for a mutex that the kernel holds only briefly, as in execve, bind and fsconfig. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "caller.h"

#define MAX_CALLERS 512
#define COMPUTE_SECONDS 0.4 /* Of all callers together. */
#define AGE_MS 1200
#define PATIENCE_SECONDS 15

static struct caller table[MAX_CALLERS], *callers;
static size_t count, busy_step = 1;

void add_row(const struct row *row)
{
	if (count == MAX_CALLERS)
		abort();
	table[count++] = (struct caller){ *row, false };
	table[count++] = (struct caller){ *row, true };
}

static void choose_rows(char **names)
{
	size_t all = count;
	callers = mmap(NULL, sizeof(table), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		       0);
	count = 0;
	for (size_t i = 0; i < all; i++) {
		bool is_chosen = !*names;
		for (char **name = names; *name; name++)
			is_chosen |= strcmp(*name, table[i].row.name) == 0;
		if (is_chosen && (!table[i].is_busy || i / 2 % busy_step == 0))
			callers[count++] = table[i];
	}
}

/* Also sends the ignored signal to each caller, every so often. */
static void let_time_pass(long milliseconds)
{
	static double next_signal;
	for (double end = seconds_now() + (double)milliseconds / 1000; seconds_now() < end;
	     nap(10)) {
		if (!ignored_signal || seconds_now() < next_signal)
			continue;
		for (size_t i = 0; i < count; i++)
			if (callers[i].progress == CALLING)
				kill(callers[i].pid, ignored_signal);
		next_signal = seconds_now() + 0.15;
	}
}

static bool has_ended(const struct caller *caller)
{
	siginfo_t ended = { 0 };
	return caller->progress == FINISHED ||
	       (waitid(P_PID, (id_t)caller->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
		ended.si_pid);
}

static bool is_prepared(const struct caller *caller)
{
	return caller->progress >= PREPARED;
}

static bool is_in_its_call(const struct caller *caller)
{
	static const enum phase begins[] = { [BLOCKS] = BLOCKING_CALLS_BEGIN,
					     [TIMES_OUT] = TIMED_CALLS_BEGIN,
					     [RUNS_LONG] = LONG_CALLS_BEGIN };
	if (*phase == LONG_CALLS_GET_BUSY)
		return caller->progress >= BUSY;
	if (begins[caller->row.kind] != *phase)
		return true;
	/* A call that is repeated, or is woken by signals, may be missed here for a long time. */
	if (caller->progress != CALLING || caller->row.kind != BLOCKS || ignored_signal)
		return caller->progress >= CALLING;
	char path[64], line[32] = "";
	snprintf(path, sizeof(path), "/proc/%d/syscall", caller->pid);
	int file = open(path, O_RDONLY);
	bool is_read = read(file, line, sizeof(line) - 1) > 0;
	close(file);
	return is_read && line[0] != 'r' &&
	       (atol(line) == caller->row.number || atol(line) == SYS_restart_syscall);
}

static void await_all(bool (*condition)(const struct caller *caller), const char *failure)
{
	double deadline = seconds_now() + PATIENCE_SECONDS;
	for (struct caller *caller = callers; caller < callers + count; caller++)
		while (!condition(caller) && !has_ended(caller)) {
			let_time_pass(1);
			if (seconds_now() < deadline)
				continue;
			printf("%s\t%s\tpace\tFAULT: %s\n", caller->row.name,
			       caller->is_busy ? "busy" : "quiet", failure);
			kill(caller->pid, SIGKILL);
			break;
		}
}

static void await_file(const char *name)
{
	while (access(name, F_OK) < 0)
		let_time_pass(1);
}

static void begin_calls(enum phase next)
{
	begin_phase(next);
	await_all(is_in_its_call, "never began");
}

static void await_disturbance(void)
{
	close(creat("blocked", 0666));
	await_file("disturbed");
}

static void print_outcome(const struct caller *caller)
{
	int status;
	const char *name = caller->row.name, *manner = caller->is_busy ? "busy" : "quiet";
	waitpid(caller->pid, &status, 0);
	printf("%s\t%s\tkernel\t%s\n", name, manner, caller->row.kernel_function);
	printf("%s\t%s\tresult\t%s\n", name, manner, caller->outcome);
	printf("%s\t%s\tsignals\t%s\n", name, manner, caller->signals);
	if (status)
		printf("%s\t%s\tstatus\tFAULT: %#x\n", name, manner, status);
}

static void on_signal(int number)
{
}

static void set_up_signals(void)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	signal(SIGUSR1, SIG_IGN);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
}

int main(int argc, char **argv)
{
	bool ages = false, defers_long_calls = false, waits = false;
	for (int option; (option = getopt(argc, argv, "s:b:alw")) != -1;) {
		ignored_signal = option == 's' ? atoi(optarg) : ignored_signal;
		busy_step = option == 'b' ? (size_t)atoi(optarg) : busy_step;
		ages |= option == 'a';
		defers_long_calls |= option == 'l';
		waits |= option == 'w';
	}
	timeout_ms = ages ? 2500 : 500;
	choose_rows(argv + optind);
	compute_seconds = COMPUTE_SECONDS / (double)count;
	phase = mmap(NULL, sizeof(*phase), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	for (size_t i = 0; i < SIZE; i++)
		sent[i] = (unsigned char)(1 + i % 251);
	set_up_signals();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	close(creat("started", 0666));
	if (waits)
		await_file("begin");

	for (size_t i = 0; i < count; i++) {
		pid_t pid = fork();
		if (pid < 0)
			return 1;
		if (!pid) {
			prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
			run_caller(&callers[i]);
		}
		callers[i].pid = pid;
	}
	await_all(is_prepared, "was never prepared");
	let_time_pass(300); /* So that the quiet ones have been quiet. */
	begin_calls(BLOCKING_CALLS_BEGIN);
	begin_calls(TIMED_CALLS_BEGIN);
	let_time_pass(ages ? AGE_MS : 0);
	if (defers_long_calls)
		await_disturbance();
	begin_calls(LONG_CALLS_GET_BUSY);
	begin_calls(LONG_CALLS_BEGIN);
	if (!defers_long_calls)
		await_disturbance();
	begin_phase(DISTURBED);
	let_time_pass(400);
	begin_phase(RELEASED);
	await_all(has_ended, "never returned");
	for (size_t i = 0; i < count; i++)
		print_outcome(&callers[i]);
	fflush(stdout);
	close(creat("finished", 0666));
	return 0;
}
