/* Folded stacks, "cmd;main;hot 1794": one sorted line for each distinct stack. */
#pragma once
#include "format/export.h"

/* Appends one name to a line, after a semicolon unless it is the first. */
void ep_folded_put_name(ep_buffer *line, const char *name);
/* Appends a stack's names, outermost first. `entries` is working space. */
void ep_folded_put_stack(ep_buffer *line, const struct ep_catalog *catalog, uint32_t node,
			 ep_stack_entries *entries);

/* Of the first event that has samples. The profile's sample keys lead each line. */
void ep_folded_print(const struct ep_profile *profile, enum ep_weighing weighing,
		     struct ep_notes *notes, FILE *out);
int ep_export_folded(struct ep_export *job, struct ep_error *err);
/* The names that ep_folded_put_stack() gives, as a JSON array. */
void ep_json_put_stack(ep_buffer *out, const struct ep_catalog *catalog, uint32_t node,
		       ep_stack_entries *entries);
