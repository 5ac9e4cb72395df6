/* What a file format implements for the reader. Only the reader and the formats include this. */
#pragma once
#include "format/input.h"
#include "format/item.h"
#include "format/series.h"

/* The reader owns all of these, and they outlive the format's state. */
struct ep_format_context {
	const struct ep_input *input;
	const struct ep_reader_options *options;
	struct ep_recording *recording; /* Zeroed; the format fills it in, but for `totals`. */
	struct ep_catalog *catalog;
	const struct ep_file_series *series; /* In place of the input, for several files. */
};

enum ep_piece_kind {
	EP_PIECE_ITEM,	   /* Ready for the caller. */
	EP_PIECE_VERBATIM, /* Kernel records, which the reader orders and resolves. */
};

struct ep_piece {
	enum ep_piece_kind kind;
	struct ep_item item; /* For verbatim records, only `run` and `offset` count. */
	/* Whole little-endian records, FINISHED_ROUNDs among them; other types from 64 up are
	 * ignored. Empty at each call; the reader takes the buffer over. About 256 KiB is best. */
	ep_buffer records;
	bool records_are_in_place; /* They stand in the file from item.offset on, uncompressed. */
	uint64_t progress;	   /* Of recording->size. */
};

struct ep_input_format {
	/* Given the first 16 bytes, or all of a shorter file. */
	bool (*recognizes)(struct ep_bytes start);
	/* Reads all that describes the recording, and finishes its evlist. NULL on failure. */
	void *(*open)(const struct ep_format_context *context, struct ep_error *err);
	/* Optional. Called once the recording has its windows, unless it is only to be described.
	 */
	int (*start)(void *state, struct ep_error *err);
	/* Optional. Called once before next(), for verbatim input: passes on build IDs and symbols.
	 */
	void (*describe_objects)(void *state, struct ep_dsos *dsos);
	/* Returns 1 with a piece, 0 at the end, or -1 with *err filled. */
	int (*next)(void *state, struct ep_piece *piece, struct ep_error *err);
	/* Optional. Called at the end: the recorder's own count of an event's losses, if it left
	 * one. */
	bool (*stated_losses)(void *state, uint32_t evsel, uint64_t *lost);
	void (*free)(void *state);
};

extern const struct ep_input_format ep_evp_format;
extern const struct ep_input_format ep_series_format;
extern const struct ep_input_format ep_perfdata_format;
extern const struct ep_input_format ep_imported_format; /* Recognizes anything. */
