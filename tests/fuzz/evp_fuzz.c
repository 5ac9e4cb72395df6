/* Input: a byte that chooses the command, then either a file as it stands, or bare blocks: each a
 * sync marker, a byte for its type, a byte for its run, and its payload. Bare blocks get their
 * headers, compression and checksums here, so that mutations reach the parsers behind those. */
#include "format/evp/scan.h"
#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#define FASTEST_LEVEL (-5)

static void write_block(struct ep_block_writer *writer, struct ep_cursor bare)
{
	struct ep_error err;
	struct ep_block block = { .type = ep_cursor_u8(&bare) };
	writer->run = ep_cursor_u8(&bare);
	if (ep_block_holds_samples(&block)) {
		block.first_time = writer->sequence;
		block.last_time = UINT64_C(1) << 40;
	}
	EP_CLEANUP(ep_payload_free) struct ep_payload payload = { 0 };
	ep_buffer_put(&payload.bytes, bare.pos, bare.left);
	ep_fuzz_require(ep_block_write(writer, block, &payload, &err) == 0);
}

static void seal(struct ep_cursor input)
{
	EP_AUTO_CLOSE int fd = memfd_create("sealed", MFD_CLOEXEC);
	struct ep_block_writer writer = { fd, EP_FUZZ_INPUT, FASTEST_LEVEL };
	uint8_t start[EP_EVP_START_SIZE];
	ep_evp_start(start, EP_EVP_VERSION);
	ep_fuzz_require(ep_write_full(fd, start, sizeof(start)) == 0);
	while (ep_cursor_take(&input, 1, EP_BLOCK_SYNC_SIZE)) {
		const uint8_t *next =
			memmem(input.pos, input.left, EP_BLOCK_SYNC, EP_BLOCK_SYNC_SIZE);
		write_block(&writer, ep_cursor_split(&input, next ? (size_t)(next - input.pos)
								  : input.left));
	}
	size_t size = sizeof(start) + writer.bytes;
	EP_AUTO_FREE void *file = ep_alloc(size);
	ep_fuzz_require(ep_pread_full(fd, file, size, 0) == (ssize_t)size);
	ep_fuzz_write(EP_FUZZ_INPUT, file, size);
	ep_block_writer_free(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ep_cursor input = ep_cursor_over(data, size);
	uint8_t choice = ep_cursor_u8(&input);
	if (input.left && input.pos[0] == (uint8_t)EP_BLOCK_SYNC[0])
		seal(input);
	else
		ep_fuzz_write(EP_FUZZ_INPUT, input.pos, input.left);
	ep_fuzz_run_command(choice);
	return 0;
}
