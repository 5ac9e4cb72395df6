/* What the unwinder knows of an architecture. Nothing here depends on the host's. */
#pragma once
#include "lib/unwind/instruction.h"
#include "lib/unwind/rule.h"

/* Machine code that is recognised by its bytes. */
struct ep_code_pattern {
	const char *bytes;
	size_t size;
};
#define EP_CODE_PATTERN(bytes)           \
	{                                \
		bytes, sizeof(bytes) - 1 \
	}

struct ep_arch {
	uint16_t elf_machine;

	uint8_t register_count;
	uint8_t perf_numbers[EP_MAX_REGISTERS]; /* By DWARF number. */
	uint8_t perf_pc;
	uint8_t sp, fp;
	uint8_t result; /* Of a system call. */
	/* Where the return address is on return: the link register, or else a spare number. */
	uint8_t link;
	bool has_link_register;
	uint32_t callee_saved;

	/* A frame record lies just below the CFA. Otherwise it may lie anywhere in its frame. */
	bool record_is_at_top;
	/* The masks that may turn a signed return address into a plain one. Ends with 0. */
	uint64_t address_masks[6];

	/* The signal trampoline, and where it finds the interrupted state, from the stack pointer.
	 */
	struct ep_code_pattern sigreturn;
	uint16_t signal_offsets[EP_MAX_REGISTERS], signal_pc_offset;
	/* The ends of the system calls that start a thread. */
	struct ep_code_pattern clones[2];
	struct ep_code_pattern clear_fp;

	/* Decodes the instruction at code.data[at]. False if it is not known or not all there. */
	bool (*decode)(struct ep_bytes code, size_t at, struct ep_instruction *instruction);
};

extern const struct ep_arch ep_arch_x86_64, ep_arch_aarch64;

/* By `uname -m`, or "arm64". NULL if its stacks cannot be unwound. */
const struct ep_arch *ep_arch_find(const char *machine);
/* The sample_regs_user that unwinding needs. */
uint64_t ep_arch_register_mask(const struct ep_arch *arch);

/* Fills the values of a sample's registers for a thread of which only these two are known. Returns
 * how many there are: one for each bit of the mask. */
size_t ep_arch_bare_registers(const struct ep_arch *arch, uint64_t mask, uint64_t pc, uint64_t sp,
			      uint64_t values[64]);

/* For a frame of which nothing is known but that it has a frame record. */
struct ep_rule ep_frame_pointer_rule(const struct ep_arch *arch);
/* For the first instruction of a function. */
struct ep_rule ep_entry_rule(const struct ep_arch *arch);
/* For the signal trampoline. */
struct ep_rule ep_signal_rule(const struct ep_arch *arch);
