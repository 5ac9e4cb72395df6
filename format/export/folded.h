/* Folded stacks, "cmd;main;hot 1794": one sorted line for each distinct stack. */
#pragma once
#include "format/export.h"

/* Set the catalog, and zero the rest. */
struct ep_folded {
	const struct ep_catalog *catalog;
	struct ep_pool stacks;
	EP_VEC(struct ep_folded_line) lines;
	ep_stack_entries entries;
};

/* Appends one name to a line, after a semicolon unless it is the first. */
void ep_folded_put_name(ep_buffer *line, const char *name);
/* Appends a stack's names, outermost first. `entries` is working space. */
void ep_folded_put_stack(ep_buffer *line, const struct ep_catalog *catalog, uint32_t node,
			 ep_stack_entries *entries);

/* Appends the stack to the names that `line` holds, and counts the samples for the result. */
void ep_folded_add(struct ep_folded *folded, ep_buffer *line, uint32_t node, uint64_t samples);
/* Prints the lines, and frees them. */
void ep_folded_finish(struct ep_folded *folded, FILE *out);
/* Says that only this event of several is shown. */
void ep_folded_note_event(struct ep_notes *notes, const struct ep_evsel *evsel);

/* Of the first event that has samples, with the command at the start of each line. */
int ep_export_folded(struct ep_export *job, struct ep_error *err);
