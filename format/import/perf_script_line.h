/* One line of `perf script`. Which fields it has depends on the recording and on -F, so each is
 * known by its shape. The parsers cut the line into strings, but only where they return true. */
#pragma once
#include "lib/base/util.h"

struct ep_script_head {
	const char *comm, *event; /* Empty if it has none. */
	uint32_t pid, tid;	  /* UINT32_MAX if it has none. A lone number is the thread's. */
	uint32_t cpu;
	uint64_t time, period;
	bool has_cpu, has_time, has_period;
	char *rest;
};

struct ep_script_place {
	uint64_t address, offset;
	const char *symbol, *object; /* Empty if unknown. */
	bool has_offset, is_inlined;
	/* From the line after it: */
	const char *file;
	uint32_t line;
};

/* "app  4242 [001]  100.000250:  250000 cpu-clock: " */
bool ep_script_parse_head(char *line, struct ep_script_head *head);
/* "  1150 parse+0x10 (/usr/bin/app)" */
bool ep_script_parse_frame(char *line, struct ep_script_place *place);
/* The same at the end of a head's rest, where a sample without a stack has it. */
bool ep_script_parse_last_frame(char *rest, struct ep_script_place *place);
/* "  app.c:12", or "  app[1150]" if the line is unknown. Sets the last three fields. */
bool ep_script_parse_source(char *line, struct ep_script_place *place);
