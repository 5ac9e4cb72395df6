#include "lib/runtime/memory.h"

#include <sys/uio.h>
#include <unistd.h>

/* It divides every page size, so a block can be read whole or not at all. */
#define BLOCK_SIZE UINT64_C(512)
#define MOST_BYTES (32 * EP_MIB) /* In one visit. */
#define MOST_RANGES 1024	 /* The kernel's limit. */

enum mark {
	HELD = 1,
	USED = 2
};

static int compare_addresses(const void *left, const void *right)
{
	return EP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void hold(struct ep_memory *memory, uint64_t block)
{
	*ep_map_at(&memory->blocks, block) = memory->bytes.count | HELD;
	memory->bytes.count += BLOCK_SIZE;
	ep_vec_push(&memory->held, block);
}

/* The kernel stops at the first range that has gone. The rest is then read as it is needed. */
static void fetch(struct ep_memory *memory, pid_t tid, ep_u64_vec *blocks)
{
	struct iovec ranges[MOST_RANGES];
	size_t count = 0, taken = 0;
	ep_vec_sort(blocks, compare_addresses);
	for (; taken < blocks->count && count < MOST_RANGES; taken++) {
		uint64_t block = blocks->items[taken];
		if (taken && block == blocks->items[taken - 1] + BLOCK_SIZE)
			ranges[count - 1].iov_len += BLOCK_SIZE;
		else
			ranges[count++] = (struct iovec){ (void *)(uintptr_t)block, BLOCK_SIZE };
	}
	ep_vec_reserve(&memory->bytes, taken * BLOCK_SIZE);
	struct iovec to = { memory->bytes.items, taken * BLOCK_SIZE };
	ssize_t size = process_vm_readv(tid, &to, 1, ranges, count, 0);
	for (size_t i = 0; i < (size_t)EP_MAX(size, 0) / BLOCK_SIZE; i++)
		hold(memory, blocks->items[i]);
}

void ep_memory_visit(struct ep_memory *memory, pid_t tid, int fd, ep_u64_vec *used)
{
	ep_vec_for(block, &memory->held)
		ep_map_remove(&memory->blocks, *block);
	memory->held.count = memory->bytes.count = 0;
	memory->fd = fd;
	memory->used = used;
	memory->failed = false;
	if (used->count)
		fetch(memory, tid, used);
	used->count = 0;
}

static const uint8_t *find_block(struct ep_memory *memory, uint64_t block)
{
	ep_buffer *bytes = &memory->bytes;
	uint64_t place = ep_map_get(&memory->blocks, block);
	if (!place) {
		ep_vec_reserve(bytes, bytes->count + BLOCK_SIZE);
		if (!block || bytes->count >= MOST_BYTES ||
		    pread(memory->fd, bytes->items + bytes->count, BLOCK_SIZE, (off_t)block) !=
			    BLOCK_SIZE)
			return NULL;
		place = bytes->count;
		hold(memory, block);
	}
	if (!(place & USED)) {
		*ep_map_at(&memory->blocks, block) |= USED;
		ep_vec_push(memory->used, block);
	}
	return bytes->items + place / BLOCK_SIZE * BLOCK_SIZE;
}

void ep_memory_read(struct ep_memory *memory, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % BLOCK_SIZE;
		const uint8_t *block = find_block(memory, address + done - offset);
		if (!block) {
			memset(to, 0, size);
			memory->failed = true;
			return;
		}
		part = EP_MIN(size - done, BLOCK_SIZE - offset);
		memcpy((uint8_t *)to + done, block + offset, part);
	}
}

void ep_memory_free(struct ep_memory *memory)
{
	ep_buffer_free(&memory->bytes);
	ep_map_free(&memory->blocks);
	ep_vec_free(&memory->held);
}
