/* A file to read at any offset. A pipe is first copied to an unnamed temporary file, since what
 * explains a recording's start may stand at its end. */
#pragma once
#include "lib/base/error.h"

struct ep_input {
	int fd;
	uint64_t size;
	const char *name; /* For messages. */
	int directory_fd; /* Where the path named a directory and fd is its "data"; else -1. */
};

/* "-" is stdin. Borrows the path. */
int ep_input_open(struct ep_input *input, const char *path, struct ep_error *err);
/* Reads size bytes, or fewer at the end of the file. Returns how many, or -1. */
int64_t ep_input_read(const struct ep_input *input, uint64_t offset, void *bytes, size_t size,
		      struct ep_error *err);
void ep_input_close(struct ep_input *input);
