#include "format/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/alloc.h"

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL 8
#define CHUNK_SIZE (64 * EP_KIB)

struct gzip {
	z_stream zlib;
	FILE *out;
	uint8_t chunk[CHUNK_SIZE];
};

static void compress_input(struct gzip *gzip, int flush)
{
	do {
		gzip->zlib.next_out = gzip->chunk;
		gzip->zlib.avail_out = CHUNK_SIZE;
		deflate(&gzip->zlib, flush);
		fwrite(gzip->chunk, 1, CHUNK_SIZE - gzip->zlib.avail_out, gzip->out);
	} while (!gzip->zlib.avail_out);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;
	for (size_t done = 0; done < size; done += CHUNK_SIZE) {
		gzip->zlib.next_in = (const uint8_t *)bytes + done;
		gzip->zlib.avail_in = (unsigned)EP_MIN(size - done, CHUNK_SIZE);
		compress_input(gzip, Z_NO_FLUSH);
	}
	return ferror(gzip->out) ? 0 : (ssize_t)size;
}

static int finish(void *cookie)
{
	struct gzip *gzip = cookie;
	compress_input(gzip, Z_FINISH);
	deflateEnd(&gzip->zlib);
	free(gzip);
	return 0;
}

FILE *ep_gzip_open(FILE *out, int level)
{
	struct gzip *gzip = ep_new(struct gzip);
	gzip->out = out;
	if (deflateInit2(&gzip->zlib, level ? level : Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			 MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		ep_out_of_memory();
	FILE *stream = fopencookie(
		gzip, "w", (cookie_io_functions_t){ .write = write_bytes, .close = finish });
	if (!stream)
		ep_out_of_memory();
	return stream;
}
