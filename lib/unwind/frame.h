/* The state of one frame, and of the stack that it is in. */
#pragma once
#include "lib/base/cursor.h"
#include "lib/base/pool.h"
#include "lib/unwind/arch.h"

/* The part of the stack that was copied. */
struct ep_stack_dump {
	uint64_t start;
	struct ep_bytes bytes;
};

static inline bool ep_stack_dump_read(const struct ep_stack_dump *dump, uint64_t address,
				      uint64_t *word)
{
	uint64_t offset = address - dump->start;
	if (offset >= dump->bytes.size || dump->bytes.size - offset < EP_WORD_SIZE)
		return false;
	*word = ep_load(dump->bytes.data + offset, EP_WORD_SIZE);
	return true;
}

struct ep_frame_state {
	uint64_t pc;
	bool is_return;
	bool sp_is_minimum; /* The stack pointer is not known, only that it is no lower than this.
			     */
	uint32_t known;	    /* A bit for each register. */
	uint64_t registers[EP_MAX_REGISTERS];
};

static inline bool ep_frame_register(const struct ep_frame_state *frame, uint64_t number,
				     uint64_t *value)
{
	if (number >= EP_MAX_REGISTERS || !(frame->known & EP_REGISTER_BIT(number)))
		return false;
	*value = frame->registers[number];
	return true;
}

enum ep_outcome {
	EP_FOUND,
	EP_OUTSIDE_DUMP,
	EP_UNUSABLE,
};

/* What stays the same during a walk. */
struct ep_step_context {
	const struct ep_arch *arch;
	const struct ep_pool *expressions;
	struct ep_stack_dump dump;
};
