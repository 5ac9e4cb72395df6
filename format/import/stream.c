#include "format/import/stream.h"

#include <ctype.h>
#include <zlib.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

#define CHUNK_SIZE (256 * EP_KIB)
#define MAX_LINE (16 * EP_MIB)
#define MAX_EXPANSION 200
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct ep_stream {
	const struct ep_input *input;
	uint64_t offset;   /* In the input. */
	uint64_t inflated; /* Bytes so far. */
	bool is_gzip, in_member, ended;
	z_stream z;
	ep_buffer bytes;
	size_t taken; /* Of the bytes. */
	uint64_t line_number;
	uint8_t packed[CHUNK_SIZE];
};

struct ep_stream *ep_stream_new(const struct ep_input *input)
{
	struct ep_stream *stream = ep_new(struct ep_stream);
	stream->input = input;
	uint8_t magic[2] = { 0 };
	ep_input_read(input, 0, magic, sizeof(magic), &(struct ep_error){ 0 });
	stream->is_gzip = memcmp(magic, "\x1f\x8b", sizeof(magic)) == 0;
	if (inflateInit2(&stream->z, 16 + MAX_WBITS) != Z_OK)
		ep_out_of_memory();
	return stream;
}

void ep_stream_rewind(struct ep_stream *stream)
{
	stream->offset = stream->inflated = stream->line_number = 0;
	stream->bytes.count = stream->taken = stream->z.avail_in = 0;
	stream->in_member = stream->ended = false;
	inflateReset(&stream->z);
}

void ep_stream_free(struct ep_stream *stream)
{
	if (!stream)
		return;
	inflateEnd(&stream->z);
	ep_buffer_free(&stream->bytes);
	free(stream);
}

static int64_t read_chunk(struct ep_stream *stream, uint8_t *to, struct ep_error *err)
{
	int64_t got = ep_input_read(stream->input, stream->offset, to, CHUNK_SIZE, err);
	stream->offset += (uint64_t)EP_MAX(got, 0);
	return got;
}

static int64_t inflate_chunk(struct ep_stream *stream, uint8_t *to, struct ep_error *err)
{
	z_stream *z = &stream->z;
	z->next_out = to;
	z->avail_out = CHUNK_SIZE;
	while (z->avail_out) {
		int64_t got = z->avail_in ?: read_chunk(stream, z->next_in = stream->packed, err);
		if (got < 0)
			return -1;
		if (!got && !stream->in_member)
			break;
		z->avail_in = (uInt)got;
		int result = inflate(z, Z_NO_FLUSH);
		stream->in_member = result != Z_STREAM_END;
		if (result == Z_STREAM_END) /* Files may have been joined. */
			result = inflateReset(z);
		if (result != Z_OK)
			return ep_fail(err, EP_ERR_FORMAT, 0, "copy it again",
				       "%s is a gzip file that is cut short or damaged",
				       stream->input->name);
	}
	uint64_t limit = EP_MIB + MAX_EXPANSION * stream->input->size;
	stream->inflated += CHUNK_SIZE - z->avail_out;
	if (stream->inflated > limit)
		return ep_fail(err, EP_ERR_LIMIT, 0, "unpack it",
			       "%s expands to more than %s, the limit for its size",
			       stream->input->name, ep_show_size(limit).text);
	return (int64_t)(CHUNK_SIZE - z->avail_out);
}

/* Leaves room for a NUL after the bytes. */
static int read_more(struct ep_stream *stream, struct ep_error *err)
{
	ep_buffer *bytes = &stream->bytes;
	ep_vec_reserve(bytes, bytes->count + CHUNK_SIZE + 1);
	int64_t got = (stream->is_gzip ? inflate_chunk
				       : read_chunk)(stream, bytes->items + bytes->count, err);
	bytes->count += (size_t)EP_MAX(got, 0);
	stream->ended = got == 0;
	return got < 0 ? -1 : 0;
}

int ep_stream_peek(struct ep_stream *stream, size_t size, struct ep_bytes *bytes,
		   struct ep_error *err)
{
	while (stream->bytes.count < size && !stream->ended)
		if (read_more(stream, err) < 0)
			return -1;
	*bytes = (struct ep_bytes){ stream->bytes.items, EP_MIN(size, stream->bytes.count) };
	return 0;
}

int ep_stream_next_line(struct ep_stream *stream, char **line, struct ep_error *err)
{
	ep_buffer *bytes = &stream->bytes;
	uint8_t *end = NULL;
	stream->line_number++;
	for (size_t searched = stream->taken;;) {
		if (searched < bytes->count)
			end = memchr(bytes->items + searched, '\n', bytes->count - searched);
		if (end || stream->ended)
			break;
		searched = bytes->count -= stream->taken;
		if (stream->taken)
			memmove(bytes->items, bytes->items + stream->taken, bytes->count);
		stream->taken = 0;
		if (bytes->count > MAX_LINE)
			return ep_stream_fail(stream, "passes the limit of 16 MiB", NULL, err);
		if (read_more(stream, err) < 0)
			return -1;
	}
	if (stream->taken >= bytes->count)
		return 0;
	uint8_t *start = bytes->items + stream->taken;
	end = end ?: bytes->items + bytes->count;
	stream->taken = (size_t)(end + 1 - bytes->items);
	if (memchr(start, '\0', (size_t)(end - start)))
		return ep_stream_fail(stream, "is not text", "copy the file again", err);
	while (end > start && isspace(end[-1]))
		end--;
	*end = '\0';
	*line = (char *)start; /* Files that were joined have a mark each. */
	*line += ep_starts_with(*line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	return 1;
}

int ep_stream_fail(const struct ep_stream *stream, const char *fault, const char *remedy,
		   struct ep_error *err)
{
	return ep_fail(err, EP_ERR_FORMAT, 0, remedy, "line %llu of %s %s",
		       (unsigned long long)stream->line_number, stream->input->name, fault);
}
