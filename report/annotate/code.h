/* An object's machine code, from the recording or from a binary with the same ID, and the names of
 * what the code refers to. */
#pragma once
#include "lib/profile/catalog.h"
#include "lib/symbol/dso/dsos.h"

struct ep_object_code {
	const struct ep_catalog *catalog;
	uint32_t object;
	struct ep_dso *dso;
	/* Filled in when first needed: */
	bool indexed;
	struct ep_map sampled_functions; /* By start: a label. */
	struct ep_map slots;		 /* By address: a place in slot_targets, from 1. */
	EP_VEC(struct ep_slot) slot_targets;
	uint64_t got_start, got_size;
};

void ep_object_code_init(struct ep_object_code *code, const struct ep_catalog *catalog,
			 uint32_t object, struct ep_dsos *dsos);
void ep_object_code_free(struct ep_object_code *code);

/* Appends as much of the function as is at hand. Returns whether the binary is. */
bool ep_object_code_read(struct ep_object_code *code, const struct ep_function *function,
			 ep_buffer *bytes);
/* As `uname -m` would give it; NULL without the binary. */
const char *ep_object_code_machine(struct ep_object_code *code);
/* Append "name" or "name+0x10", not yet escaped, or nothing if it is unknown. The second names what
 * the loader puts at the address. */
void ep_object_code_name(struct ep_object_code *code, uint64_t address, ep_buffer *name);
void ep_object_code_name_slot(struct ep_object_code *code, uint64_t address, ep_buffer *name);
