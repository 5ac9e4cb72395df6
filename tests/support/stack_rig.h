/* Builds a small ELF file for either architecture and a stack by hand, and unwinds them. */
#pragma once
#include "lib/base/vec.h"
#include "lib/unwind/arch.h"
#include "lib/unwind/unwind.h"

#define EP_RIG_SP UINT64_C(0x7ffd0000)
#define EP_RIG_STACK_WORDS 128
#define EP_RIG_FUNCTION_SIZE 0x40
#define EP_RIG_MAX_FUNCTIONS 16
#define EP_RIG_JIT UINT64_C(0x50000000) /* A megabyte of code that is in no file. */

#define EP_RIG_BYTES(...) \
	((struct ep_bytes){ (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) })
#define EP_RIG_WORDS(...)                                                 \
	((struct ep_bytes){ (const uint8_t *)(uint32_t[]){ __VA_ARGS__ }, \
			    sizeof((uint32_t[]){ __VA_ARGS__ }) })

struct ep_rig_function {
	struct ep_bytes cfi; /* The FDE's instructions. Without any there is no FDE. */
	struct ep_bytes code;
	bool is_signal;
};

/* Set machine, add functions, then fill in the rest. It can be unwound again after changes. */
struct ep_rig {
	const char *machine;
	struct ep_rig_function functions[EP_RIG_MAX_FUNCTIONS];
	size_t function_count;
	uint64_t entry;

	bool is_32_bit;
	bool is_from_proc;			  /* No register is known but the stack pointer. */
	uint64_t pc, registers[EP_MAX_REGISTERS]; /* The stack pointer is always EP_RIG_SP. */
	uint64_t stack[EP_RIG_STACK_WORDS];
	size_t dumped_words; /* 0 for all. */
	uint64_t chain[16];  /* Ends with 0. */

	struct ep_unwound_frame frames[EP_MAX_STACK_DEPTH];
	size_t count;
};

/* Returns the function's address. Its bytes are borrowed. */
uint64_t ep_rig_add(struct ep_rig *rig, struct ep_rig_function function);
enum ep_stack_state ep_rig_unwind(struct ep_rig *rig);

static inline uint64_t ep_rig_slot(size_t index)
{
	return EP_RIG_SP + EP_WORD_SIZE * index;
}

#define ep_assert_unwinds(rig, state, ...)                                           \
	do {                                                                         \
		const uint64_t expected_[] = { __VA_ARGS__ };                        \
		ck_assert_int_eq(ep_rig_unwind(rig), state);                         \
		ck_assert_uint_eq((rig)->count, EP_ARRAY_LEN(expected_));            \
		for (size_t i_ = 0; i_ < (rig)->count; i_++)                         \
			ck_assert_uint_eq((rig)->frames[i_].address, expected_[i_]); \
	} while (0)
