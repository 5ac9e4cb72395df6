/* Reads the memory of a process while one of its threads is stopped. No contents are kept between
 * visits, so none are stale. A visit mostly reads the same places as the thread's last one, so
 * those are fetched first, in one system call. */
#pragma once
#include <sys/types.h>

#include "lib/base/buffer.h"
#include "lib/base/map.h"

/* Zero is empty. */
struct ep_memory {
	int fd; /* /proc/PID/mem */
	ep_u64_vec *used;
	ep_buffer bytes;
	struct ep_map blocks; /* By address: the offset in `bytes`, and marks. */
	ep_u64_vec held;      /* The keys of that. */
	bool failed;	      /* Set by any read that fails, which yields zeros. */
};

/* `used` has the places of the thread's last visit, and gets those of this one. */
void ep_memory_visit(struct ep_memory *memory, pid_t tid, int fd, ep_u64_vec *used);
void ep_memory_read(struct ep_memory *memory, uint64_t address, void *to, size_t size);
void ep_memory_free(struct ep_memory *memory);

/* A little-endian number of 1 to 8 bytes. */
static inline uint64_t ep_memory_number(struct ep_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;
	ep_memory_read(memory, address, &value, size);
	return value;
}

static inline uint64_t ep_memory_word(struct ep_memory *memory, uint64_t address)
{
	return ep_memory_number(memory, address, sizeof(uint64_t));
}
