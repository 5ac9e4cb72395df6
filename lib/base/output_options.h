/* What an output is to be, and what it owes to the files that its command reads. */
#pragma once
#include <sys/stat.h>

#include "lib/base/error.h"

enum ep_output_kind {
	EP_OUTPUT_WHOLE,   /* Appears at the commit, or not at all. */
	EP_OUTPUT_LOG,	   /* Is added to in place, so it can be followed, and survives a kill. */
	EP_OUTPUT_GROWING, /* Has no stream. The caller takes over fd and the temporary name. */
};

/* Zero is standard output, for a command that reads nothing. */
struct ep_output_options {
	const char *path;	     /* NULL or "-" for stdout. Borrowed. */
	const ep_string_vec *inputs; /* The recordings that it is made from; "-" is stdin. */
	/* A command that evprof runs. Its program, its stdin and the files that it names are
	 * spared. */
	char *const *command;
	enum ep_output_kind kind;
	bool is_private;	/* A recording is its owner's alone. */
	bool may_replace_input; /* If that is one file, which the caller rewrites whole. */
};

/* Whether the file is the command's program or stdin, or is named anywhere in an argument. */
bool ep_command_is_given(char *const *command, const struct stat *file);
/* Fails if writing to `target`, the file that the options' path leads to, would change an input.
 * Returns 1 if it is the input, and the options allow that. is_direct: it is written into, not
 * replaced. */
int ep_output_spare_inputs(const struct ep_output_options *options, const struct stat *target,
			   bool is_direct, struct ep_error *err);
/* The permissions that an output of this group may have. */
mode_t ep_output_widest_mode(const struct ep_output_options *options, gid_t group);
