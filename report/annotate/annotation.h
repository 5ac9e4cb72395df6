/* One function's cost by source line and by instruction, as rows that any view can draw. */
#pragma once
#include "lib/profile/profile.h"

/* Over a function, these add up to its Total in a report. */
struct ep_cost {
	struct ep_weight self;
	struct ep_weight called; /* In what was called, or what the kernel did, from here. */
};

/* Strings are safe text, and never NULL. */
struct ep_annotation_row {
	enum ep_annotation_kind {
		EP_ROW_FILE, /* text is its path. */
		EP_ROW_LINE,
		EP_ROW_INSTRUCTION,
		EP_ROW_GAP, /* Lines without samples were left out. */
	} kind;
	struct ep_cost cost;
	const char *text; /* Empty if the source or the code is not at hand. */
	/* Where a line or an instruction comes from; "" and 0 if unknown. */
	const char *file;
	uint32_t line;
	const char *inlined; /* The inlined function that it is part of, or "". */
	/* An instruction's: */
	uint64_t address;
	const char *target; /* What it calls or jumps to: "memcpy@plt", "+0x40", or "". */
	bool is_jumped_to;
};

typedef EP_VEC(struct ep_annotation_row) ep_annotation_rows;

struct ep_annotation {
	const char *name, *object; /* Safe. */
	uint64_t start, size;
	struct ep_cost cost;
	/* Each file, with its sampled lines and a few around them. Empty without line numbers. */
	ep_annotation_rows source;
	/* Every instruction, or without the code every sampled address. Each run of them from one
	 * line follows a row for that line, which has no cost. */
	ep_annotation_rows code;
	bool is_disassembled;
	ep_u32_vec hot_lines, hot_instructions; /* Rows with self cost, the highest first. */
	ep_string_vec notes;			/* Safe: what is missing, and how to get it. */
	struct ep_pool strings;
};

void ep_annotation_free(struct ep_annotation *annotation); /* Accepts a zeroed one. */

static inline void ep_cost_add(struct ep_cost *sum, struct ep_cost more)
{
	ep_weight_add(&sum->self, more.self);
	ep_weight_add(&sum->called, more.called);
}

static inline bool ep_cost_is_zero(struct ep_cost cost)
{
	return !cost.self.samples && !cost.called.samples;
}
