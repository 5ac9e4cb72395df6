/* A thread's registers, and the system call that they describe. */
#pragma once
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
 * the first argument, and the call's number is kept apart from the registers. */
#define EP_REGS_KEEP_CALL (EP_REGISTER_WORDS == 27)
#define EP_CALL_ARGUMENTS 6
/* The result, the arguments, two more that a call or the trampoline changes, and the pc. */
#define EP_SAVED_WORDS 10

/* The kernel's user_regs_struct. */
struct ep_user_regs {
	uint64_t words[EP_REGISTER_WORDS];
};

struct ep_syscall {
	long number;
	uint64_t args[EP_CALL_ARGUMENTS];
};

extern const struct ep_bytes ep_call_instruction;

/* For a thread of which no more is known. */
struct ep_user_regs ep_regs_from(uint64_t pc, uint64_t sp);
uint64_t ep_regs_pc(const struct ep_user_regs *regs);
uint64_t ep_regs_sp(const struct ep_user_regs *regs);
uint64_t ep_regs_fp(const struct ep_user_regs *regs);
void ep_regs_jump(struct ep_user_regs *regs, uint64_t pc, uint64_t sp);
/* Stores one value for each bit of a perf register mask, and returns how many. */
size_t ep_regs_for_perf(const struct ep_user_regs *regs, uint64_t mask, uint64_t *values);

/* The call that is being entered, or with EP_REGS_KEEP_CALL left. Its number is -1 for none. */
struct ep_syscall ep_regs_call(const struct ep_user_regs *regs);
/* Changes the call that is being entered. */
void ep_regs_change_call(struct ep_user_regs *regs, const struct ep_syscall *call);
/* From just after a call instruction, steps back to it, so that it makes this call. */
void ep_regs_rewind(struct ep_user_regs *regs, const struct ep_syscall *call);
long ep_regs_result(const struct ep_user_regs *regs);
void ep_regs_set_result(struct ep_user_regs *regs, long result);

/* In the order in which the trampoline loads them. */
void ep_regs_save(const struct ep_user_regs *regs, uint64_t saved[EP_SAVED_WORDS]);
/* Puts those back, with the stack pointer. The others stay as they are: at a syscall-stop, aarch64
 * shows a value in x7 that is not the program's. */
void ep_regs_restore(struct ep_user_regs *regs, const struct ep_user_regs *original);
