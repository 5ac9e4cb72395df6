/* An input's bytes or lines, from its start, inflated if it is gzipped. */
#pragma once
#include "format/input.h"
#include "lib/base/buffer.h"

struct ep_stream;

/* Borrows the input. */
struct ep_stream *ep_stream_new(const struct ep_input *input);
void ep_stream_rewind(struct ep_stream *stream);
void ep_stream_free(struct ep_stream *stream); /* Accepts NULL. */

/* Before any line is taken: gives the first `size` bytes, or all if there are fewer. They last
 * until the next call. */
int ep_stream_peek(struct ep_stream *stream, size_t size, struct ep_bytes *bytes,
		   struct ep_error *err);
/* Returns 1 with a line, 0 at the end, or -1. The line has no byte-order mark and no spaces at its
 * end. The caller may change it, and it lasts until the next call. */
int ep_stream_next_line(struct ep_stream *stream, char **line, struct ep_error *err);
/* Fails with "line 7 of FILE " and the fault. */
int ep_stream_fail(const struct ep_stream *stream, const char *fault, const char *remedy,
		   struct ep_error *err);
