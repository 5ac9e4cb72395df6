/* What is known of an address: its function, and its source lines. */
#pragma once
#include "lib/base/util.h"

struct ep_symbol {
	uint64_t start, size;
	/* Both last until the next call. */
	const char *name;	/* NULL if only the range is known. */
	const char *parameters; /* Of a demangled C++ function; otherwise empty or NULL. */
	bool may_be_mangled;
	bool is_stub; /* It jumps to the function of this name. */
};

/* One level of an address's inline chain. */
struct ep_srcline {
	const char *function;	/* Demangled. Not used for the outermost level. */
	const char *file;	/* NULL if unknown. */
	uint32_t line;		/* 0 if unknown. An outer level has the line of its call. */
	const char *parameters; /* As in struct ep_symbol. */
};

/* places[0] is the function that holds the address, places[depth - 1] the innermost inlined one.
 * They last for the call. depth is 0 for an address without debug information. */
typedef void ep_lines_callback(void *context, size_t index, const struct ep_srcline *places,
			       size_t depth);
