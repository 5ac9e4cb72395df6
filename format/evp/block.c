#include "format/evp/block.h"

#include <xxhash.h>

#include "lib/base/file.h"
#include "lib/base/output.h"

#define MAGIC  \
	"\x89" \
	"EVP\r\n\x1a\n"
#define CHECKED_HEADER_SIZE (EP_BLOCK_HEADER_SIZE - 4)
/* A new entropy table costs about a hundred bytes. */
#define SHORTEST_CUT 300

static uint32_t checksum(const void *bytes, size_t size)
{
	return XXH32(bytes, size, 0);
}

const char *ep_block_type_name(uint16_t type)
{
	static const char *const names[] = {
		[EP_BLOCK_HEADER] = "header",
		[EP_BLOCK_EVENTS] = "event table",
		[EP_BLOCK_DEFINITIONS] = "definitions",
		[EP_BLOCK_PACKED] = "packed samples",
		[EP_BLOCK_VERBATIM] = "verbatim records",
		[EP_BLOCK_COUNTS] = "counts",
		[EP_BLOCK_RUN] = "run",
		[EP_BLOCK_END] = "end",
		[EP_BLOCK_PADDING] = "padding",
		[EP_BLOCK_SUMS] = "packed sums",
	};
	return type < EP_ARRAY_LEN(names) ? names[type] : NULL;
}

void ep_evp_start(uint8_t start[EP_EVP_START_SIZE], uint32_t version)
{
	static const char magic[] = MAGIC;
	memcpy(start, magic, sizeof(magic) - 1);
	memcpy(start + 8, &version, 4);
	memcpy(start + 12, &(uint32_t){ checksum(start, 12) }, 4);
}

bool ep_block_parse(const uint8_t bytes[EP_BLOCK_HEADER_SIZE], struct ep_block *block)
{
	struct ep_cursor c = ep_cursor_over(bytes + EP_BLOCK_SYNC_SIZE,
					    EP_BLOCK_HEADER_SIZE - EP_BLOCK_SYNC_SIZE);
	block->type = ep_cursor_u16(&c);
	block->flags = ep_cursor_u16(&c);
	block->sequence = ep_cursor_u32(&c);
	block->stored_size = ep_cursor_u32(&c);
	block->size = ep_cursor_u32(&c);
	block->run = ep_cursor_u32(&c);
	block->first_time = ep_cursor_u64(&c);
	block->last_time = ep_cursor_u64(&c);
	block->checksum = ep_cursor_u32(&c);
	return memcmp(bytes, EP_BLOCK_SYNC, EP_BLOCK_SYNC_SIZE) == 0 &&
	       ep_cursor_u32(&c) == checksum(bytes, CHECKED_HEADER_SIZE);
}

void ep_block_put_header(ep_buffer *out, const struct ep_block *block)
{
	size_t start = out->count;
	ep_buffer_put(out, EP_BLOCK_SYNC, EP_BLOCK_SYNC_SIZE);
	ep_buffer_u16(out, block->type);
	ep_buffer_u16(out, block->flags);
	ep_buffer_u32(out, block->sequence);
	ep_buffer_u32(out, block->stored_size);
	ep_buffer_u32(out, block->size);
	ep_buffer_u32(out, block->run);
	ep_buffer_u64(out, block->first_time);
	ep_buffer_u64(out, block->last_time);
	ep_buffer_u32(out, block->checksum);
	ep_buffer_u32(out, checksum(out->items + start, CHECKED_HEADER_SIZE));
}

static void cut(struct ep_payload *payload)
{
	size_t last = payload->cuts.count ? *ep_vec_last(&payload->cuts) : 0;
	if (payload->bytes.count - last >= SHORTEST_CUT)
		ep_vec_push(&payload->cuts, payload->bytes.count);
}

void ep_payload_column(struct ep_payload *payload, ep_buffer *column)
{
	ep_buffer_blob(&payload->bytes, column->items, column->count);
	cut(payload);
	column->count = 0;
}

void ep_payload_free(struct ep_payload *payload)
{
	ep_buffer_free(&payload->bytes);
	ep_vec_free(&payload->cuts);
}

/* Appends one zstd frame to writer->out. With sound settings, zstd fails only for want of memory.
 */
static void compress(struct ep_block_writer *writer, const struct ep_payload *payload)
{
	if (!writer->zstd && !(writer->zstd = ZSTD_createCCtx()))
		ep_out_of_memory();
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, writer->level);
	ZSTD_CCtx_setPledgedSrcSize(writer->zstd, payload->bytes.count);
	ZSTD_inBuffer in = { .src = payload->bytes.items };
	for (size_t part = 0; part <= payload->cuts.count; part++) {
		bool last = part == payload->cuts.count;
		in.size = last ? payload->bytes.count : payload->cuts.items[part];
		for (size_t pending = 1; pending;) {
			ep_vec_reserve(&writer->out,
				       writer->out.count + ZSTD_compressBound(in.size - in.pos));
			ZSTD_outBuffer out = { writer->out.items, writer->out.capacity,
					       writer->out.count };
			pending = ZSTD_compressStream2(writer->zstd, &out, &in,
						       last ? ZSTD_e_end : ZSTD_e_flush);
			if (ZSTD_isError(pending))
				ep_out_of_memory();
			writer->out.count = out.pos;
		}
	}
}

static int emit(struct ep_block_writer *writer, struct ep_block block, struct ep_payload *payload,
		struct ep_error *err)
{
	ep_buffer *out = &writer->out;
	ep_vec_resize(out, EP_BLOCK_HEADER_SIZE);
	compress(writer, payload);
	size_t total = out->count;

	block.sequence = writer->sequence++;
	block.run = writer->run;
	block.size = (uint32_t)payload->bytes.count;
	block.stored_size = (uint32_t)(total - EP_BLOCK_HEADER_SIZE);
	block.checksum = checksum(out->items + EP_BLOCK_HEADER_SIZE, block.stored_size);
	out->count = payload->bytes.count = payload->cuts.count = 0;
	ep_block_put_header(out, &block);
	if (ep_write_full(writer->fd, out->items, total) < 0)
		return ep_fail_write(err, writer->name);
	writer->bytes += total;
	return 0;
}

/* Makes the file large enough for all that has been counted, so that it is sound wherever it stops.
 */
static int pad(struct ep_block_writer *writer, struct ep_error *err)
{
	EP_CLEANUP(ep_payload_free) struct ep_payload noise = { 0 };
	for (uint64_t size = writer->bytes;
	     ep_definition_allowance(size) < writer->definition_bytes ||
	     ep_payload_allowance(size) < writer->payload_bytes;
	     size += 4) {
		ep_buffer_u32(&noise.bytes, checksum(&size, sizeof(size)));
		writer->payload_bytes += 4;
	}
	return noise.bytes.count ? emit(writer, (struct ep_block){ EP_BLOCK_PADDING }, &noise, err)
				 : 0;
}

int ep_block_write(struct ep_block_writer *writer, struct ep_block block,
		   struct ep_payload *payload, struct ep_error *err)
{
	if (payload->bytes.count > EP_MAX_BLOCK_SIZE)
		return ep_fail(err, EP_ERR_LIMIT, 0, "record fewer events or targets at once",
			       "cannot write %s: a block (%s) would pass the limit of %zu MiB",
			       writer->name, ep_block_type_name(block.type),
			       EP_MAX_BLOCK_SIZE / EP_MIB);
	writer->payload_bytes += payload->bytes.count;
	writer->definition_bytes += block.type == EP_BLOCK_DEFINITIONS ? payload->bytes.count : 0;
	return pad(writer, err) < 0 ? -1 : emit(writer, block, payload, err);
}

void ep_block_writer_free(struct ep_block_writer *writer)
{
	ZSTD_freeCCtx(writer->zstd);
	ep_buffer_free(&writer->out);
}

/* Growing the buffer would copy what is no longer needed. */
static void make_room(ep_buffer *buffer, size_t size)
{
	if (size < buffer->capacity)
		return;
	ep_buffer_free(buffer);
	ep_vec_reserve(buffer, size + size / 8);
}

int ep_block_read(struct ep_block_reader *reader, const struct ep_input *input,
		  const struct ep_block *block, ep_buffer *payload, struct ep_error *err)
{
	make_room(&reader->stored, block->stored_size);
	int64_t got = ep_input_read(input, block->offset + EP_BLOCK_HEADER_SIZE,
				    reader->stored.items, block->stored_size, err);
	if (got < 0)
		return -1;
	if (got != block->stored_size ||
	    checksum(reader->stored.items, block->stored_size) != block->checksum)
		return 0;

	if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
		ep_out_of_memory();
	make_room(payload, block->size);
	size_t size = ZSTD_decompressDCtx(reader->zstd, payload->items, block->size,
					  reader->stored.items, block->stored_size);
	payload->count = size == block->size ? size : 0;
	return size == block->size;
}

void ep_block_reader_free(struct ep_block_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	ep_buffer_free(&reader->stored);
}
