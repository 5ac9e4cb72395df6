#include "record/source/ptrace/kernel/registers.h"

#if defined(__x86_64__)

/* clang-format off */
enum {
	R15, R14, R13, R12, FP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX,
	PC, CS, FLAGS, SP, SS, RESULT = RAX, NUMBER_TO_MAKE = RAX, NUMBER = ORIG_RAX
};
/* clang-format on */

const struct ep_bytes ep_call_instruction = { (const uint8_t *)"\x0f\x05", 2 };
static const uint8_t saved_words[] = { RAX, RDI, RSI, RDX, R10, R8, R9, RCX, R11, PC };

static size_t word_of_perf_number(unsigned number)
{
	static const uint8_t words[] = { RAX, RBX,   RCX, RDX, RSI, RDI, FP,  SP,
					 PC,  FLAGS, CS,  SS,  SS,  SS,	 SS,  SS,
					 R8,  R9,    R10, R11, R12, R13, R14, R15 };
	return words[number];
}

#elif defined(__aarch64__)

enum {
	RESULT = 0,
	NUMBER = 8,
	NUMBER_TO_MAKE = 8,
	FP = 29,
	SP = 31,
	PC = 32
};

const struct ep_bytes ep_call_instruction = { (const uint8_t *)"\x01\x00\x00\xd4", 4 };
static const uint8_t saved_words[] = { RESULT, 0, 1, 2, 3, 4, 5, NUMBER, 17, PC };

#define word_of_perf_number(number) (number)

#else /* Nothing is traced here: see EP_CAN_TRACE. */

enum {
	RESULT = 0,
	NUMBER = 0,
	NUMBER_TO_MAKE = 0,
	FP = 0,
	SP = 0,
	PC = 0
};

const struct ep_bytes ep_call_instruction;
static const uint8_t saved_words[EP_SAVED_WORDS];

#define word_of_perf_number(number) 0

#endif

static const uint8_t *const argument_words = saved_words + 1;

struct ep_user_regs ep_regs_from(uint64_t pc, uint64_t sp)
{
	struct ep_user_regs regs = { 0 };
	ep_regs_jump(&regs, pc, sp);
	return regs;
}

uint64_t ep_regs_pc(const struct ep_user_regs *regs)
{
	return regs->words[PC];
}

uint64_t ep_regs_sp(const struct ep_user_regs *regs)
{
	return regs->words[SP];
}

uint64_t ep_regs_fp(const struct ep_user_regs *regs)
{
	return regs->words[FP];
}

void ep_regs_jump(struct ep_user_regs *regs, uint64_t pc, uint64_t sp)
{
	regs->words[PC] = pc;
	regs->words[SP] = sp;
}

size_t ep_regs_for_perf(const struct ep_user_regs *regs, uint64_t mask, uint64_t *values)
{
	size_t count = 0;
	for (; mask; mask &= mask - 1)
		values[count++] = regs->words[word_of_perf_number((unsigned)__builtin_ctzll(mask))];
	return count;
}

struct ep_syscall ep_regs_call(const struct ep_user_regs *regs)
{
	struct ep_syscall call = { (long)regs->words[NUMBER] };
	for (size_t i = 0; i < EP_CALL_ARGUMENTS; i++)
		call.args[i] = regs->words[argument_words[i]];
	return call;
}

void ep_regs_change_call(struct ep_user_regs *regs, const struct ep_syscall *call)
{
	regs->words[NUMBER] = (uint64_t)call->number;
	for (size_t i = 0; i < EP_CALL_ARGUMENTS; i++)
		regs->words[argument_words[i]] = call->args[i];
}

void ep_regs_rewind(struct ep_user_regs *regs, const struct ep_syscall *call)
{
	ep_regs_change_call(regs, call);
	regs->words[NUMBER_TO_MAKE] = (uint64_t)call->number;
	regs->words[PC] -= ep_call_instruction.size;
}

long ep_regs_result(const struct ep_user_regs *regs)
{
	return (long)regs->words[RESULT];
}

void ep_regs_set_result(struct ep_user_regs *regs, long result)
{
	regs->words[RESULT] = (uint64_t)result;
}

void ep_regs_save(const struct ep_user_regs *regs, uint64_t saved[EP_SAVED_WORDS])
{
	for (size_t i = 0; i < EP_SAVED_WORDS; i++)
		saved[i] = regs->words[saved_words[i]];
}

void ep_regs_restore(struct ep_user_regs *regs, const struct ep_user_regs *original)
{
	for (size_t i = 0; i < EP_SAVED_WORDS; i++)
		regs->words[saved_words[i]] = original->words[saved_words[i]];
	regs->words[SP] = original->words[SP];
	regs->words[NUMBER] = original->words[NUMBER];
}
