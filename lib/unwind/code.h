/* Questions about the machine code at an address, for where there are no unwind tables. */
#pragma once
#include "lib/symbol/dso/dso.h"
#include "lib/unwind/arch.h"

#define EP_CODE_BUFFER_SIZE 2048

/* Set the first two, and zero the rest. */
struct ep_code {
	const struct ep_arch *arch;
	struct ep_dso *dso;
	/* The bytes that were read last. */
	uint64_t start;
	size_t size;
	uint8_t buffer[EP_CODE_BUFFER_SIZE];
};

bool ep_code_decode(struct ep_code *code, uint64_t address, struct ep_instruction *instruction);

bool ep_code_is_sigreturn(struct ep_code *code, uint64_t pc);
bool ep_code_follows_clone(struct ep_code *code, uint64_t pc);
bool ep_code_follows_call(struct ep_code *code, uint64_t pc);
/* The bytes before pc can be read as a return, a jump, a trap or padding. */
bool ep_code_follows_gap(struct ep_code *code, uint64_t pc);
/* The frame pointer was zeroed just before, which is how the ABIs mark the outermost frame. */
bool ep_code_follows_cleared_fp(struct ep_code *code, uint64_t pc);
/* pc is a few instructions on from start, with no jump or return between. */
bool ep_code_runs_into(struct ep_code *code, uint64_t start, uint64_t pc);
