/* Cuts a stretch of a perf.data file into blocks of whole records, and decompresses them. */
#pragma once
#include "format/input.h"
#include "format/perfdata/layout.h"

struct ep_perf_stream_options {
	const struct ep_input *input; /* Borrowed. */
	struct ep_perf_section section;
	size_t block_size;
	bool big_endian;
	bool allows_text; /* A pipe may have caught the writer's stderr too. */
	bool skips_compressed;
};

struct ep_perf_block {
	/* Headers are little-endian; bodies are as the writer left them. */
	ep_buffer records;
	uint64_t offset; /* Of the first record, or of the compressed record that held it. */
	bool in_place;
	/* Bytes that belong to the block's only record, but lie outside the size in its header. */
	struct ep_perf_section payload;
};

enum ep_perf_ending {
	EP_PERF_WHOLE,
	EP_PERF_CUT,	 /* The bytes end inside a record. */
	EP_PERF_GARBLED, /* What follows is no record. */
};

struct ep_perf_stream;

struct ep_perf_stream *ep_perf_stream_new(const struct ep_perf_stream_options *options);
/* Replaces the block's records; the caller owns that buffer. Returns 1, 0 at the end, or -1. */
int ep_perf_stream_next(struct ep_perf_stream *stream, struct ep_perf_block *block,
			struct ep_error *err);
/* Of the first byte that has not been used. */
uint64_t ep_perf_stream_offset(const struct ep_perf_stream *stream);
/* Once it has ended. */
enum ep_perf_ending ep_perf_stream_ending(const struct ep_perf_stream *stream);
void ep_perf_stream_free(struct ep_perf_stream *stream); /* Accepts NULL. */
