/* A kernel for the ptrace tracer that a test plays by hand: the test says which stops come and
 * when, and reads what the tracer asked for and found out. */
#pragma once
#include "lib/base/buffer.h"
#include "record/source/ptrace/tracer/tracer.h"

#define EP_SCRIPT_PID 100
#define EP_SCRIPT_THREADS 4	 /* Their IDs follow EP_SCRIPT_PID. */
#define EP_SCRIPT_CALL_PC 0x1100 /* Where the program's calls return to. */
#define EP_SCRIPT_SP 0x2800
#define EP_SCRIPT_DATA 0x2900
#define EP_SCRIPT_MEMORY 0x4000 /* The vDSO ends there. */

struct ep_scripted_thread {
	struct ep_user_regs regs;
	struct ep_thread_status status;
	struct ep_account account;
	struct ep_thread_stat stat;
	struct ep_timer_signal timer; /* With expiries, its next signal is from that timer. */
	enum ep_resumption resumed;
};

struct ep_scripted_kernel {
	struct ep_kernel kernel;
	struct ep_listener listener;
	struct ep_tracer *tracer;
	struct ep_notes notes;
	uint64_t now;
	struct ep_scripted_thread threads[EP_SCRIPT_THREADS];
	uint8_t memory[EP_SCRIPT_MEMORY];
	uint64_t sampled_ns, unknown_ns;
	/* Such as "frame regs mask watch:100". Each change, resumption and finding is one word. */
	ep_buffer log, taken;
};

/* With no thread. It lasts for the test. */
struct ep_scripted_kernel *ep_script_new(struct ep_tracer_options options);
/* The same, with a command that has left its exec, and an empty log. */
struct ep_scripted_kernel *ep_script_command(struct ep_tracer_options options);
struct ep_scripted_thread *ep_script_thread(struct ep_scripted_kernel *k, pid_t tid);
/* What has happened since the last call. */
const char *ep_script_log(struct ep_scripted_kernel *k);

void ep_script_stop(struct ep_scripted_kernel *k, struct ep_stop stop);
/* The thread runs its own code, or sleeps in its call. Deadlines are served on the way. */
void ep_script_run(struct ep_scripted_kernel *k, pid_t tid, uint64_t ns);
void ep_script_sleep(struct ep_scripted_kernel *k, pid_t tid, uint64_t ns);
/* Puts the thread into a call of the program's, with no stop. */
void ep_script_place(struct ep_scripted_kernel *k, pid_t tid, struct ep_syscall call);
void ep_script_enter(struct ep_scripted_kernel *k, pid_t tid, struct ep_syscall call);
/* Enters the call that the thread's registers have been set to make, and returns its number. */
long ep_script_reenter(struct ep_scripted_kernel *k, pid_t tid);
void ep_script_exit(struct ep_scripted_kernel *k, pid_t tid, long result);
/* Lets the thread make all the calls that the tracer has for it. A new timer gets the next ID. */
void ep_script_errands(struct ep_scripted_kernel *k, pid_t tid);
