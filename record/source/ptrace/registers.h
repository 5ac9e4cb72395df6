/* A stopped thread's registers, and the system call that they describe. All that depends on the
 * host's architecture is here. */
#pragma once
#include <sys/types.h>

#include "lib/base/util.h"

#if defined(__x86_64__)
#define EP_REGISTER_WORDS 27
#elif defined(__aarch64__)
#define EP_REGISTER_WORDS 34
#else
#define EP_REGISTER_WORDS 1
#endif
#define EP_CAN_TRACE (EP_REGISTER_WORDS > 1)
/* Whether the registers still show a system call once it has ended. On aarch64 the result replaces
 * the first argument, and ptrace gives no safe way to the kernel's copy. So there every call is
 * seen as it begins. */
#define EP_REGS_KEEP_CALL (EP_REGISTER_WORDS == 27)
#define EP_CALL_ARGUMENTS 6

/* The kernel's user_regs_struct. */
struct ep_user_regs {
	uint64_t words[EP_REGISTER_WORDS];
};

struct ep_syscall {
	long number;
	uint64_t args[EP_CALL_ARGUMENTS];
};

/* False if the thread is not stopped (ESRCH), or runs a 32-bit program (ENOEXEC). */
bool ep_regs_get(pid_t tid, struct ep_user_regs *regs);
void ep_regs_set(pid_t tid, const struct ep_user_regs *regs);
/* For a thread of which no more is known. */
struct ep_user_regs ep_regs_from(uint64_t pc, uint64_t sp);

uint64_t ep_regs_pc(const struct ep_user_regs *regs);
uint64_t ep_regs_sp(const struct ep_user_regs *regs);
uint64_t ep_regs_fp(const struct ep_user_regs *regs);
/* Of a stopped thread; 0 if it is not known. */
uint64_t ep_thread_pointer(pid_t tid, const struct ep_user_regs *regs);
/* Stores one value for each bit of a perf register mask, and returns how many. */
size_t ep_regs_for_perf(const struct ep_user_regs *regs, uint64_t mask, uint64_t *values);

/* At a syscall-stop: whether it is the one before the call. */
bool ep_regs_at_entry(const struct ep_user_regs *regs);
struct ep_syscall ep_regs_entered_call(const struct ep_user_regs *regs);
/* At any other stop: whether the thread is on its way out of a system call. memory_fd is its
 * /proc/PID/mem. */
bool ep_regs_leave_call(const struct ep_user_regs *regs, int memory_fd);
long ep_regs_result(const struct ep_user_regs *regs);
void ep_regs_set_result(struct ep_user_regs *regs, long result);
/* Steps back to the instruction that made the call, to make this one. */
void ep_regs_repeat_call(struct ep_user_regs *regs, const struct ep_syscall *call);

void ep_regs_undo(struct ep_user_regs *regs, const struct ep_user_regs *original);

/* At an exec's stop: returns code for the pc that calls execve, and exits with 126 if that fails.
 */
struct ep_bytes ep_regs_prepare_exec(struct ep_user_regs *regs, uint64_t path, uint64_t argv,
				     uint64_t envp);

/* To a stopped thread, code included. Zeros fill the last word. */
bool ep_write_memory(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* Reads /proc/TID/syscall. False unless the thread is off the CPU; the number is -1 if it is in no
 * call. */
bool ep_blocked_call(pid_t tid, struct ep_syscall *call, uint64_t *sp, uint64_t *pc);
