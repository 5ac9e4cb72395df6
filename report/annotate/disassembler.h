/* Machine code as text, by Capstone. Nothing here depends on the host's architecture. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct ep_decoded {
	size_t size;
	enum ep_reference {
		EP_REFERS_NOWHERE,
		EP_REFERS_TO_CODE, /* A direct call or jump. */
		EP_REFERS_TO_DATA, /* Memory at a fixed place, such as a slot of the GOT. */
	} refers;
	uint64_t target;
	char text[200];
};

struct ep_disassembler;

/* machine is as `uname -m` gives it. NULL if this build cannot decode it. */
struct ep_disassembler *ep_disassembler_new(const char *machine, bool intel_syntax,
					    struct ep_error *err);
void ep_disassembler_free(struct ep_disassembler *disassembler); /* Accepts NULL. */
/* Decodes the first instruction of the code, which is not empty. One that Capstone does not know
 * comes as its bytes. */
void ep_disassemble(struct ep_disassembler *disassembler, struct ep_bytes code, uint64_t address,
		    struct ep_decoded *decoded);
