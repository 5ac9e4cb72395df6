#include "format/perfdata/stream.h"

#include <zstd.h>

#include "format/perfdata/swap.h"

#define MAX_RECORD_TYPE UINT16_MAX
#define MAX_PIPE_TRACING_HEADER 16
#define MAX_TEXT_LINE (4 * EP_KIB)
/* How many records compressed data may hold. Real ones differ in their times, and so take a byte
 * or more each; a file made to waste time can pack a thousand into a byte. */
#define FREE_RECORDS (1 << 20)
#define RECORDS_PER_BYTE 32

struct window {
	ep_buffer bytes;
	size_t pos;
};

struct ep_perf_stream {
	struct ep_perf_stream_options options;
	struct window file;
	uint64_t read_to, end; /* The window ends at read_to. */
	bool ended;
	enum ep_perf_ending ending;

	/* All compressed records form one zstd stream, in which a record may straddle two. */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer compressed; /* Inside `file`, which stays put while this is `inflating`. */
	bool inflating;
	uint64_t compressed_offset;
	int64_t records_allowed;
	struct window inflated;
};

struct ep_perf_stream *ep_perf_stream_new(const struct ep_perf_stream_options *options)
{
	struct ep_perf_stream *stream = ep_new(struct ep_perf_stream);
	stream->options = *options;
	stream->read_to = options->section.offset;
	stream->end = options->section.offset + options->section.size;
	stream->records_allowed = FREE_RECORDS;
	ep_vec_reserve(&stream->file.bytes, 1);
	ep_vec_reserve(&stream->inflated.bytes, 1);
	return stream;
}

static size_t unused(const struct window *window)
{
	return window->bytes.count - window->pos;
}

static uint8_t *front(const struct window *window)
{
	return window->bytes.items + window->pos;
}

/* Drops what has been used, and returns the place for size more bytes. */
static uint8_t *make_room(struct window *window, size_t size)
{
	memmove(window->bytes.items, front(window), unused(window));
	window->bytes.count = unused(window);
	window->pos = 0;
	ep_vec_reserve(&window->bytes, window->bytes.count + size);
	return window->bytes.items + window->bytes.count;
}

/* Fills a window up to the block size, unless one record needs more. */
static size_t refill_size(const struct ep_perf_stream *stream, const struct window *window)
{
	size_t block = stream->options.block_size;
	return unused(window) < block / 2 ? block - unused(window) : block;
}

uint64_t ep_perf_stream_offset(const struct ep_perf_stream *stream)
{
	return stream->read_to - unused(&stream->file);
}

static int stop(struct ep_perf_stream *stream, enum ep_perf_ending ending)
{
	stream->ended = true;
	stream->ending = ending;
	return 0;
}

static int read_more(struct ep_perf_stream *stream, struct ep_error *err)
{
	size_t size = EP_MIN(refill_size(stream, &stream->file), stream->end - stream->read_to);
	uint8_t *room = make_room(&stream->file, size);
	int64_t got = ep_input_read(stream->options.input, stream->read_to, room, size, err);
	if (got < 0)
		return -1;
	stream->file.bytes.count += (size_t)got;
	stream->read_to += (uint64_t)got;
	if ((size_t)got < size)
		stream->end = stream->read_to;
	return 0;
}

enum shape {
	INCOMPLETE,
	INVALID,
	ORDINARY,
	COMPRESSED,
	WITH_PAYLOAD,
};

/* What stands at `bytes`. Compressed records hold only ordinary ones. */
static inline enum shape examine(const uint8_t *bytes, size_t left, bool big_endian, bool inflated,
				 struct ep_record *record)
{
	if (left < EP_RECORD_HEADER_SIZE)
		return INCOMPLETE;
	*record = (struct ep_record){
		.type = (uint32_t)ep_perf_load(bytes, 4, big_endian),
		.misc = (uint16_t)ep_perf_load(bytes + 4, 2, big_endian),
		.size = (uint16_t)ep_perf_load(bytes + 6, 2, big_endian),
		.data = bytes,
	};
	if (!record->type || record->type > MAX_RECORD_TYPE || record->size < EP_RECORD_HEADER_SIZE)
		return INVALID;
	if (record->size > left)
		return INCOMPLETE;
	if (record->type < EP_RECORD_FIRST_TOOL_TYPE || inflated)
		return ORDINARY;
	if (record->type == EP_PERF_COMPRESSED || record->type == EP_PERF_COMPRESSED2)
		return COMPRESSED;
	/* simpleperf's tracing data has the same type as perf's, but is inside its record. */
	if (record->type == EP_PERF_AUXTRACE ||
	    (record->type == EP_PERF_TRACING_DATA && record->size <= MAX_PIPE_TRACING_HEADER) ||
	    (ep_perf_is_simpleperf_type(record->type) && record->misc))
		return WITH_PAYLOAD;
	return ORDINARY;
}

/* A block that is most of the window gets the window's own buffer, and so is never copied. */
static void move_to_block(struct window *window, size_t size, struct ep_perf_block *block)
{
	if (window->pos || size < window->bytes.capacity / 4) {
		ep_buffer_put(&block->records, front(window), size);
		window->pos += size;
		return;
	}
	ep_buffer whole = window->bytes;
	window->bytes = block->records;
	ep_vec_reserve(&window->bytes, whole.count);
	ep_buffer_put(&window->bytes, whole.items + size, whole.count - size);
	block->records = whole;
	block->records.count = size;
}

static void take_ordinary(struct ep_perf_stream *stream, struct window *window,
			  struct ep_perf_block *block)
{
	const bool big_endian = stream->options.big_endian, inflated = window == &stream->inflated;
	uint8_t *start = front(window);
	size_t size = 0, left = unused(window);
	struct ep_record record;
	while (examine(start + size, left - size, big_endian, inflated, &record) == ORDINARY) {
		if (big_endian)
			ep_perf_swap_header(start + size);
		size += record.size;
		stream->records_allowed -= inflated;
	}
	block->offset = inflated ? stream->compressed_offset : ep_perf_stream_offset(stream);
	block->in_place = !inflated;
	move_to_block(window, size, block);
}

static struct ep_perf_cursor body_of(const struct ep_perf_stream *stream,
				     const struct ep_record *record)
{
	return (struct ep_perf_cursor){ ep_record_body(record), stream->options.big_endian };
}

static int take_with_payload(struct ep_perf_stream *stream, const struct ep_record *record,
			     struct ep_perf_block *block)
{
	struct ep_perf_cursor body = body_of(stream, record);
	uint64_t size = (uint64_t)record->misc << 16;
	if (!ep_perf_is_simpleperf_type(record->type))
		size = ep_perf_number(&body, record->type == EP_PERF_AUXTRACE ? 8 : 4);
	block->offset = ep_perf_stream_offset(stream);
	block->in_place = true;
	block->payload = (struct ep_perf_section){ block->offset + record->size, size };
	if (size > stream->end - block->payload.offset)
		return stop(stream, EP_PERF_CUT);

	ep_buffer_put(&block->records, record->data, record->size);
	if (stream->options.big_endian)
		ep_perf_swap_header(block->records.items);
	stream->file.pos += EP_MIN(record->size + size, unused(&stream->file));
	stream->read_to = EP_MAX(stream->read_to, block->payload.offset + size);
	return 1;
}

static void begin_inflating(struct ep_perf_stream *stream, const struct ep_record *record)
{
	stream->compressed_offset = ep_perf_stream_offset(stream);
	stream->file.pos += record->size;
	if (stream->options.skips_compressed)
		return;
	if (!stream->zstd && !(stream->zstd = ZSTD_createDCtx()))
		ep_out_of_memory();
	struct ep_perf_cursor body = body_of(stream, record);
	uint64_t size = record->type == EP_PERF_COMPRESSED2 ? ep_perf_u64(&body) : body.bytes.left;
	struct ep_bytes bytes = ep_cursor_bytes(&body.bytes, size);
	if (body.bytes.overrun) {
		stop(stream, EP_PERF_GARBLED);
		return;
	}
	stream->compressed = (ZSTD_inBuffer){ bytes.data, bytes.size, 0 };
	stream->records_allowed += (int64_t)bytes.size * RECORDS_PER_BYTE;
	stream->inflating = true;
}

static void inflate_more(struct ep_perf_stream *stream)
{
	size_t size = refill_size(stream, &stream->inflated);
	ZSTD_outBuffer out = { make_room(&stream->inflated, size), size, 0 };
	size_t result = ZSTD_decompressStream(stream->zstd, &out, &stream->compressed);
	if (ZSTD_isError(result) || stream->records_allowed < 0) {
		stop(stream, EP_PERF_GARBLED);
		return;
	}
	stream->inflated.bytes.count += out.pos;
	stream->inflating = stream->compressed.pos < stream->compressed.size || out.pos == out.size;
}

/* Skips a line of text. No record starts with four such bytes, as its type is a small number. */
static bool skip_text(struct window *window, bool at_end)
{
	const uint8_t *text = front(window);
	size_t length = 0, limit = EP_MIN(unused(window), MAX_TEXT_LINE);
	while (length < limit &&
	       (text[length] >= ' ' || (text[length] && strchr("\t\n\r\033", text[length]))))
		length++;
	const uint8_t *newline = memchr(text, '\n', length);
	bool is_all = at_end && length == unused(window);
	if (length < sizeof(uint32_t) || (!newline && !is_all))
		return false;
	window->pos += is_all ? length : (size_t)(newline + 1 - text);
	return true;
}

/* The front of the window is not a whole record. */
static int find_record(struct ep_perf_stream *stream, enum shape shape, struct ep_error *err)
{
	bool at_end = stream->read_to == stream->end;
	if (!at_end && (shape == INCOMPLETE || unused(&stream->file) < MAX_TEXT_LINE))
		return read_more(stream, err);
	if (stream->options.allows_text && skip_text(&stream->file, at_end))
		return 0;
	if (shape == INVALID)
		return stop(stream, EP_PERF_GARBLED);
	bool is_cut = unused(&stream->file) || unused(&stream->inflated);
	return stop(stream, is_cut ? EP_PERF_CUT : EP_PERF_WHOLE);
}

int ep_perf_stream_next(struct ep_perf_stream *stream, struct ep_perf_block *block,
			struct ep_error *err)
{
	block->records.count = 0;
	block->payload = (struct ep_perf_section){ 0 };
	while (!stream->ended) {
		struct window *window = &stream->inflated;
		struct ep_record record;
		bool big_endian = stream->options.big_endian;
		enum shape shape =
			examine(front(window), unused(window), big_endian, true, &record);
		if (shape == INVALID)
			return stop(stream, EP_PERF_GARBLED);
		if (shape == INCOMPLETE && stream->inflating) {
			inflate_more(stream);
			continue;
		}
		if (shape == INCOMPLETE) {
			window = &stream->file;
			shape = examine(front(window), unused(window), big_endian, false, &record);
		}
		if (shape == ORDINARY) {
			take_ordinary(stream, window, block);
			return 1;
		}
		if (shape == WITH_PAYLOAD)
			return take_with_payload(stream, &record, block);
		if (shape == COMPRESSED)
			begin_inflating(stream, &record);
		else if (find_record(stream, shape, err) < 0)
			return -1;
	}
	return 0;
}

enum ep_perf_ending ep_perf_stream_ending(const struct ep_perf_stream *stream)
{
	return stream->ending;
}

void ep_perf_stream_free(struct ep_perf_stream *stream)
{
	if (!stream)
		return;
	ZSTD_freeDCtx(stream->zstd);
	ep_buffer_free(&stream->file.bytes);
	ep_buffer_free(&stream->inflated.bytes);
	free(stream);
}
