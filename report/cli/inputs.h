/* What every command that reads recordings does: choosing them, and saying how sound they were. */
#pragma once
#include "format/load.h"
#include "lib/base/options.h"
#include "lib/base/output.h"

#define EP_DEFAULT_INPUT "evprof.evp"

/* For a struct ep_inputs, and for its `filter`. Its `symbols` take ep_symbol_path_option_table. */
extern const struct ep_option ep_input_option_table[], ep_filter_option_table[];

/* Adds the plain arguments to those of -i. With none, takes evprof.evp, else perf.data. Unless
 * several recordings are allowed, also groups them. */
int ep_inputs_choose(struct ep_inputs *inputs, char *const *arguments, bool allow_several,
		     struct ep_error *err);
/* ep_output_open() for a result of these inputs. The path may be NULL. */
int ep_inputs_open_output(const struct ep_inputs *inputs, struct ep_output *out, const char *path,
			  struct ep_error *err);

/* Once the open recording has been read: prints the warnings, and a line if it is truncated or
 * damaged. Returns the exit status that this calls for. */
int ep_inputs_conclude(struct ep_inputs *inputs);
/* The same for the files of a profile. */
int ep_profile_conclude(const struct ep_profile *profile, struct ep_inputs *inputs);
