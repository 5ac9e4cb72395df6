#pragma once
#include "lib/unwind/instruction.h"

/* DWARF's numbers. */
enum ep_x86_64_register {
	EP_RAX,
	EP_RDX,
	EP_RCX,
	EP_RBX,
	EP_RSI,
	EP_RDI,
	EP_RBP,
	EP_RSP,
	EP_R8,
	EP_R12 = 12,
	EP_RIP = 16,
};

bool ep_x86_64_decode(struct ep_bytes code, size_t at, struct ep_instruction *instruction);
