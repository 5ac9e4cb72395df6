/* An object's machine code, from the recording or from a binary with the same ID, and the names of
 * what the code refers to. */
#pragma once
#include "lib/profile/catalog.h"
#include "lib/symbol/dso/dsos.h"

/* The innermost source line of an instruction. The strings are in the object's `strings`. */
struct ep_code_line {
	uint32_t file, line, inlined;
};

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
	struct ep_map attachments; /* By address: a place among the catalog's, from 1. */

	ep_u64_vec wanted;	    /* Addresses whose lines are yet to be looked up. */
	struct ep_map line_numbers; /* By address: a place in `lines`, from 1. */
	EP_VEC(struct ep_code_line) lines;
	struct ep_pool strings;
};

void ep_object_code_init(struct ep_object_code *code, const struct ep_catalog *catalog,
			 uint32_t object, struct ep_dsos *dsos);
void ep_object_code_free(struct ep_object_code *code);

/* Appends as much of the function as is at hand. Returns whether the binary is. */
bool ep_object_code_read(struct ep_object_code *code, const struct ep_function *function,
			 ep_buffer *bytes);
/* Each look into debug information reads whole units, so all the addresses that are wanted by then
 * are looked up at once, when the first line is asked for. */
void ep_object_code_want_line(struct ep_object_code *code, uint64_t address);
struct ep_code_line ep_object_code_line(struct ep_object_code *code, uint64_t address);
/* As `uname -m` would give it; NULL without the binary. */
const char *ep_object_code_machine(struct ep_object_code *code);
/* Append "name" or "name+0x10", not yet escaped, or nothing if it is unknown. The second names what
 * the loader puts at the address. */
void ep_object_code_name(struct ep_object_code *code, uint64_t address, ep_buffer *name);
void ep_object_code_name_slot(struct ep_object_code *code, uint64_t address, ep_buffer *name);
