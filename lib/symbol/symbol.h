/* What is known of an address: its function, and its source lines. */
#pragma once
#include "lib/base/util.h"

struct ep_symbol {
	uint64_t start, size;
	/* The strings last until the next call. */
	const char *name;	/* NULL if only the range is known. */
	const char *parameters; /* See ep_demangle_parameters(). Empty or NULL if it has none. */
	bool may_be_mangled;
	bool is_stub; /* It jumps to the function of this name. */
	/* Set by demangling, and empty or NULL where they do not apply: */
	const char *linkage_name; /* The linker's name, if it is not `name`. */
	const char *unit;   /* The file that it was compiled from, if another has a namesake. */
	const char *folded; /* The other functions that share its code: "b", "b and 3 more". */
};

/* One level of an address's inline chain. */
struct ep_srcline {
	const char *function;	/* Demangled. The outermost level may lack it. */
	const char *file;	/* NULL if unknown. */
	uint32_t line;		/* 0 if unknown. An outer level has the line of its call. */
	uint32_t function_line; /* Where the function begins; 0 if unknown. */
	const char *parameters; /* As in struct ep_symbol. */
};

/* places[0] is the function that holds the address, places[depth - 1] the innermost inlined one.
 * They last for the call. depth is 0 for an address without debug information. */
typedef void ep_lines_callback(void *context, size_t index, const struct ep_srcline *places,
			       size_t depth);
