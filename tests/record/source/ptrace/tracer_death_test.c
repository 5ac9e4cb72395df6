/* The real tracer on the real kernel, ended at each of its steps in turn. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "record/source/ptrace/attach.h"
#include "record/source/ptrace/kernel/linux.h"
#include "record/source/ptrace/tracer/tracer.h"
#include "tests/support/unit.h"

#define ROUNDS 100

/* Shared by the test, the tracer and the program. */
struct shared {
	volatile bool is_ready, is_sampled, got_timer;
	int steps_left;
};

static struct shared *shared;
static struct ep_kernel real;
static volatile sig_atomic_t handled;

static void nap(void)
{
	nanosleep(&(struct timespec){ 0, 50 * (long)EP_NS_PER_US }, NULL);
}

static void count_signal(int number)
{
	handled++;
}

/* The registers that a call must keep are checked too, as the compiler relies on them. */
static bool round_is_undisturbed(const int ends[2], long round)
{
	long got = -1;
	sigset_t mask;
	return write(ends[1], &round, sizeof(round)) == sizeof(round) &&
	       (round % 16 || raise(SIGUSR1) == 0) &&
	       read(ends[0], &got, sizeof(got)) == sizeof(got) && got == round &&
	       sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask);
}

static _Noreturn void run_program(void)
{
	int ends[2];
	signal(SIGUSR1, count_signal);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	shared->is_ready = true;
	bool is_right = pipe(ends) == 0;
	while (!shared->is_sampled)
		nap();
	for (long round = 0; round < ROUNDS; round++)
		is_right &= round_is_undisturbed(ends, round);
	_exit(!is_right || handled != (ROUNDS + 15) / 16);
}

static void step(void)
{
	if (!shared->steps_left--)
		_exit(0);
}

static void resume(struct ep_kernel *kernel, pid_t tid, enum ep_resumption how, int signal)
{
	step();
	real.resume(kernel, tid, how, signal);
}

static void set_regs(struct ep_kernel *kernel, pid_t tid, const struct ep_user_regs *regs,
		     bool renumbers)
{
	step();
	shared->got_timer |= ep_regs_call(regs).number == SYS_timer_settime;
	real.set_regs(kernel, tid, regs, renumbers);
}

static void set_mask(struct ep_kernel *kernel, pid_t tid, ep_signal_set mask)
{
	step();
	real.set_mask(kernel, tid, mask);
}

static void begin(struct ep_listener *listener, struct ep_thread_id id, struct ep_thread_id parent)
{
}

static void sample(struct ep_listener *listener, struct ep_thread_id id,
		   const struct ep_user_regs *regs, uint64_t cpu_ns, bool is_in_call)
{
}

static void end(struct ep_listener *listener, struct ep_thread_id id, uint64_t exit_ns)
{
}

static _Noreturn void run_tracer(pid_t program)
{
	static struct ep_linux host;
	ep_linux_init(&host);
	real = host.kernel;
	host.kernel.resume = resume;
	host.kernel.set_regs = set_regs;
	host.kernel.set_mask = set_mask;
	struct ep_listener listener = { .begin = begin, .sample = sample, .end = end };
	struct ep_tracer *tracer = ep_tracer_new(&(struct ep_tracer_options){
		&host.kernel, &listener, .period_ns = 4 * EP_NS_PER_MS });
	if (ptrace(PTRACE_SEIZE, program, 0, PTRACE_O_TRACESYSGOOD) < 0)
		_exit(1);
	ep_tracer_add_seized(tracer, (struct ep_thread_id){ program, program });
	ep_tracer_start(tracer);
	for (struct ep_stop stop; ep_tracer_threads(tracer); nap()) {
		if (ep_linux_next_stop(&host, 0, &stop))
			ep_tracer_take_stop(tracer, &stop);
		ep_linux_resume_neighbour(&host);
		ep_tracer_take_time(tracer);
		shared->is_sampled |= shared->got_timer && !ep_tracer_is_attaching(tracer);
	}
	_exit(0);
}

static int status_of(pid_t pid)
{
	int status;
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	return status;
}

EP_TEST(the_program_goes_on_whichever_step_is_the_tracers_last)
{
	struct ep_error err;
	if (ep_attach_probe(&err) < 0) {
		printf("1 skipped: %s\n", err.cause);
		return;
	}
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	for (int last = 0; last < 150; last++) {
		*shared = (struct shared){ .steps_left = last };
		pid_t program = fork();
		if (!program)
			run_program();
		while (!shared->is_ready)
			nap();
		pid_t tracer = fork();
		if (!tracer)
			run_tracer(program);
		int traced = status_of(tracer);
		shared->is_sampled = true;
		ck_assert_msg(status_of(program) == 0, "disturbed by a death at step %d", last);
		ck_assert_int_eq(traced, 0);
		ck_assert_int_lt(shared->steps_left, 0);
	}
	ck_assert(shared->got_timer);
}
END_TEST
