/* The two kinds of file in which JIT compilers name their code. Both grow while they are read, so
 * each parser takes the next piece of the file and returns how many bytes it used. Give the rest
 * again, with more after it. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/symbol/jit/jit_table.h"

/* What has been read of one file. Zero is its start. */
struct ep_jit_log {
	struct ep_jit_table table;
	const char *fault; /* Static text: the first thing that was wrong with it, or NULL. */
	bool stopped;	   /* Nothing after the fault can be understood. */

	/* jitdump only: */
	bool has_header, swapped;
	bool untimed;	     /* Its clock is not one that samples have. */
	struct ep_map loads; /* Code numbers, by the compiler's own. */
	const struct ep_jit_unwind_table *unwind_table; /* For the next load. */
	ep_buffer debug_info; /* The body of the last such record, for the next load. */
	uint32_t line_bias;   /* How far the addresses of lines lie above their code. */
};

typedef size_t ep_jit_parser(struct ep_jit_log *log, struct ep_bytes piece);

/* perf-PID.map: lines of "START SIZE NAME", with the numbers in hexadecimal. */
ep_jit_parser ep_perf_map_parse;
/* jit-PID.dump: timed binary records, of which loads, moves, lines and unwind tables are used. */
ep_jit_parser ep_jitdump_parse;

void ep_jit_log_free(struct ep_jit_log *log);
