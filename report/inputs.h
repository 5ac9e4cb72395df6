/* What every command that reads recordings does: choosing them, and saying how sound they were. */
#pragma once
#include "format/reader.h"
#include "lib/base/options.h"

#define EP_DEFAULT_INPUT "evprof.evp"

/* Zero is the default. Give `symbols` a group of its own, with ep_symbol_path_option_table. */
struct ep_inputs {
	ep_string_vec paths;
	struct ep_symbol_paths symbols;
	struct ep_notes notes;
	struct ep_progress progress;
};

extern const struct ep_option ep_input_option_table[];

/* Adds the plain arguments to those of -i. With none, takes evprof.evp, else perf.data. */
int ep_inputs_choose(struct ep_inputs *inputs, char *const *arguments, bool allow_several,
		     struct ep_error *err);
/* Options that send a reader's warnings and progress here. */
struct ep_reader_options ep_inputs_reader_options(struct ep_inputs *inputs);
/* Once a recording has been read: prints the warnings, and a line if it is truncated or damaged.
 * Returns the exit status that this calls for. */
int ep_inputs_conclude(struct ep_inputs *inputs, const char *path,
		       const struct ep_recording *recording);
void ep_inputs_free(struct ep_inputs *inputs);

static inline const char *ep_input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}
