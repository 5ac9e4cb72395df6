/* A result that appears whole or not at all: it is written beside its path and then renamed.
 * "-", devices and FIFOs are written directly. A link at the path is replaced, not followed. */
#pragma once
#include <stdio.h>
#include <sys/types.h>

#include "lib/base/error.h"

struct ep_output {
	FILE *stream; /* Write through this or through fd, not both. */
	int fd;
	const char *path; /* Borrowed. */
	char *temporary;  /* NULL when written directly. */
};

/* A NULL path is stdout too. mode is reduced by the umask. */
int ep_output_open(struct ep_output *out, const char *path, mode_t mode, struct ep_error *err);
/* Flushes, closes and renames. Any earlier failed write to the stream fails here. */
int ep_output_commit(struct ep_output *out, struct ep_error *err);
/* Removes what was not committed. Accepts a zeroed or committed output. */
void ep_output_discard(struct ep_output *out);

/* Whether the path is a device or FIFO to write into: itself, or behind a link that is ours or
 * root's, such as /dev/stdout. */
bool ep_path_is_stream(const char *path);
/* Creates a new, unused name beside path. Returns its descriptor and the name, or -1 with errno. */
int ep_create_beside(const char *path, mode_t mode, char **temporary);
/* Fills *err for a write, close or create that failed with errno, and returns -1. */
int ep_fail_write(struct ep_error *err, const char *path);
