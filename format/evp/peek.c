#include "format/evp/peek.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/evp/block.h"
#include "format/evp/meta.h"
#include "lib/base/file.h"

bool ep_evp_peek(const char *path, struct ep_header *header, uint64_t *size)
{
	/* Even opening a pipe would disturb its writer. */
	struct stat status;
	if (strcmp(path, "-") == 0 || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	EP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct ep_input input = { fd, *size = (uint64_t)status.st_size, path, -1 };
	uint8_t start[EP_EVP_START_SIZE + EP_BLOCK_HEADER_SIZE], expected[EP_EVP_START_SIZE];
	ep_evp_start(expected, EP_EVP_VERSION);
	struct ep_error ignored;
	struct ep_block block = { .offset = EP_EVP_START_SIZE };
	if (ep_input_read(&input, 0, start, sizeof(start), &ignored) != sizeof(start) ||
	    memcmp(start, expected, sizeof(expected)) != 0 ||
	    !ep_block_parse(start + EP_EVP_START_SIZE, &block) || block.type != EP_BLOCK_HEADER ||
	    block.size > EP_MAX_BLOCK_SIZE || block.stored_size > EP_MAX_STORED_SIZE)
		return false;
	EP_CLEANUP(ep_block_reader_free) struct ep_block_reader reader = { 0 };
	EP_AUTO_BUFFER ep_buffer payload = { 0 };
	return ep_block_read(&reader, &input, &block, &payload, &ignored) > 0 &&
	       ep_parse_header(ep_cursor_over(payload.items, payload.count), header);
}
