/* What every command that reads recordings does: choosing them, and saying how sound they were. */
#pragma once
#include "format/reader.h"
#include "lib/base/options.h"
#include "lib/profile/filter.h"

#define EP_DEFAULT_INPUT "evprof.evp"

struct ep_input_filter {
	const struct ep_recording *recording;
	struct ep_filter *filter;
};

/* Zero is the default. Give `filter` and `symbols` groups of their own, with
 * ep_filter_option_table and ep_symbol_path_option_table. */
struct ep_inputs {
	ep_string_vec paths;
	struct ep_filter_options filter;
	struct ep_symbol_paths symbols;
	struct ep_notes notes;
	struct ep_progress progress;
	EP_VEC(struct ep_input_filter) filters; /* Of the recordings that were opened. */
};

extern const struct ep_option ep_input_option_table[];

/* Adds the plain arguments to those of -i. With none, takes evprof.evp, else perf.data. */
int ep_inputs_choose(struct ep_inputs *inputs, char *const *arguments, bool allow_several,
		     struct ep_error *err);
/* Fails if writing to this path, which may be NULL, would replace one of the inputs. */
int ep_inputs_spare(const struct ep_inputs *inputs, const char *output, struct ep_error *err);
/* ep_reader_open(), for a reader that yields what passes the filters, and whose warnings and
 * progress come here. Use it no longer than the inputs last. */
struct ep_reader *ep_inputs_open(struct ep_inputs *inputs, const char *path,
				 struct ep_catalog *catalog, struct ep_reader_options options,
				 struct ep_error *err);
/* Once a recording has been read, and before its reader is freed: prints the warnings, and a line
 * if it is truncated or damaged. Returns the exit status that this calls for. */
int ep_inputs_conclude(struct ep_inputs *inputs, const char *path,
		       const struct ep_recording *recording);
void ep_inputs_free(struct ep_inputs *inputs);

static inline const char *ep_input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}
