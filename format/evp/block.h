/* The container: the file's first bytes, and blocks with their checksums and compression. */
#pragma once
#include <zstd.h>

#include "format/input.h"
#include "lib/base/buffer.h"
#include "lib/base/cursor.h"

#define EP_EVP_VERSION 1
#define EP_EVP_START_SIZE 16
#define EP_BLOCK_HEADER_SIZE 48
#define EP_BLOCK_SYNC \
	"\xe5"        \
	"BLK"
#define EP_BLOCK_SYNC_SIZE 4

#define EP_MAX_BLOCK_SIZE (16 * EP_MIB) /* Before compression. */
#define EP_MAX_STORED_SIZE (17 * EP_MIB)
#define EP_FULL_BLOCK_SIZE (2 * EP_MIB) /* Where the writer closes one. */
#define EP_MAX_RUNS 65536

/* Definitions stay in a reader's memory and every payload takes its time, so a file may hold only
 * so much of each for its size. Real ones compress about threefold and tenfold; a writer whose
 * data compresses far better adds padding. */
#define EP_DEFINITION_RATIO 64
#define EP_PAYLOAD_RATIO 1024
static inline uint64_t ep_definition_allowance(uint64_t file_size)
{
	return EP_FULL_BLOCK_SIZE + EP_DEFINITION_RATIO * file_size;
}

static inline uint64_t ep_payload_allowance(uint64_t file_size)
{
	return EP_MAX_BLOCK_SIZE + EP_PAYLOAD_RATIO * file_size;
}

enum ep_block_type {
	EP_BLOCK_HEADER = 1,
	EP_BLOCK_EVENTS,
	EP_BLOCK_DEFINITIONS,
	EP_BLOCK_PACKED,
	EP_BLOCK_VERBATIM,
	EP_BLOCK_COUNTS,
	EP_BLOCK_RUN,
	EP_BLOCK_END,
	EP_BLOCK_PADDING,
	EP_BLOCK_SUMS, /* Packed too, but a reader that took each for one sample would be wrong. */
};

#define EP_BLOCK_REQUIRED 1 /* A reader that does not know the type must refuse the file. */
/* The high byte n of the flags: no interval in the block began 2^(n - 1) ns or more before its
 * first time. 0 says nothing. */
#define EP_BLOCK_REACH_SHIFT 8

struct ep_block {
	uint16_t type, flags;
	uint32_t sequence;
	uint32_t stored_size, size;
	uint32_t run;
	uint64_t first_time, last_time;
	uint32_t checksum; /* Of the stored payload. */
	uint64_t offset;   /* Of the header in the file; not stored. */
};

static inline bool ep_block_is_packed(const struct ep_block *block)
{
	return block->type == EP_BLOCK_PACKED || block->type == EP_BLOCK_SUMS;
}

static inline uint16_t ep_block_reach_flags(uint64_t reach_ns)
{
	return (uint16_t)((reach_ns ? 65 - __builtin_clzll(reach_ns) : 1) << EP_BLOCK_REACH_SHIFT);
}

/* No interval in the block began before this. */
static inline uint64_t ep_block_earliest_start(const struct ep_block *block)
{
	unsigned bits = (block->flags >> EP_BLOCK_REACH_SHIFT) - 1u;
	uint64_t reach = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
	return block->first_time - EP_MIN(block->first_time, reach);
}

/* "packed samples"; NULL for a type that this version does not know. */
const char *ep_block_type_name(uint16_t type);

void ep_evp_start(uint8_t start[EP_EVP_START_SIZE], uint32_t version);

/* False unless these bytes are a header with the right marker and checksum. */
bool ep_block_parse(const uint8_t bytes[EP_BLOCK_HEADER_SIZE], struct ep_block *block);

void ep_block_put_header(ep_buffer *out, const struct ep_block *block);

/* A payload being built. Zero is empty. */
struct ep_payload {
	ep_buffer bytes;
	ep_u64_vec cuts; /* Where the kind of data changes, and zstd should learn its statistics
			    anew. */
};

/* Appends the column as a blob, and empties it. */
void ep_payload_column(struct ep_payload *payload, ep_buffer *column);
void ep_payload_free(struct ep_payload *payload);

/* Writes blocks to a descriptor. */
struct ep_block_writer {
	int fd;
	const char *name;
	int level;
	uint32_t sequence, run;
	uint64_t bytes, payload_bytes, definition_bytes;
	ZSTD_CCtx *zstd;
	ep_buffer out;
};

/* Writes the payload as a block, in one write, and empties it. Takes type, flags and times from
 * `block`. */
int ep_block_write(struct ep_block_writer *writer, struct ep_block block,
		   struct ep_payload *payload, struct ep_error *err);
void ep_block_writer_free(struct ep_block_writer *writer);

/* Zero is ready for use. */
struct ep_block_reader {
	ZSTD_DCtx *zstd;
	ep_buffer stored;
};

/* Returns 1 with the payload, 0 if it is damaged, or -1 if the file cannot be read. */
int ep_block_read(struct ep_block_reader *reader, const struct ep_input *input,
		  const struct ep_block *block, ep_buffer *payload, struct ep_error *err);
void ep_block_reader_free(struct ep_block_reader *reader);
