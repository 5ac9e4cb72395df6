/* Opens every output of every command. It never writes over what the command reads, and lets nobody
 * read the result who could not read that. "-", devices and FIFOs are written directly. A link at
 * the path is replaced, not followed. */
#pragma once
#include <stdio.h>
#include <sys/types.h>

#include "lib/base/output_options.h"

struct ep_output {
	FILE *stream; /* Write through this or through fd, not both. */
	int fd;
	const char *path;
	char *temporary; /* NULL when written directly. */
	bool has_inputs, replaces_input;
};

/* Call it before the inputs are read. The binaries and sources that they lead to then count as
 * inputs too, which the commit checks. */
int ep_output_open(struct ep_output *out, const struct ep_output_options *options,
		   struct ep_error *err);
/* Any earlier failed write to the stream fails here. */
int ep_output_flush(struct ep_output *out, struct ep_error *err);
/* Flushes, closes and renames. */
int ep_output_commit(struct ep_output *out, struct ep_error *err);
/* Removes what was not committed. Accepts a zeroed or committed output. */
void ep_output_discard(struct ep_output *out);

/* Whether the path is written directly: "-", or a device or FIFO, itself or behind a link that is
 * ours or root's, such as /dev/stdout. */
bool ep_path_is_stream(const char *path);
/* Creates a new, unused name beside path. Returns its descriptor and the name, or -1 with errno. */
int ep_create_beside(const char *path, mode_t mode, char **temporary);
/* Fills *err for a write, close or create that failed with errno, and returns -1. */
int ep_fail_write(struct ep_error *err, const char *path);
/* What to call a file from ep_open_temporary() there, so that the remedy is the right one. */
#define EP_TEMPORARY_NAME "a temporary file"
