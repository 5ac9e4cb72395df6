#include "preload/writer.h"

#include <linux/futex.h>
#include <time.h>

#define NAP_NS 200000
#define NS_PER_MS UINT64_C(1000000)

/* Copies, as the program may overwrite the originals. */
static clockid_t sample_clock;
static uint64_t patience_ns;

void writer_start(const struct ep_heap_shared *memory)
{
	sample_clock = memory->clock;
	patience_ns = memory->patience_ms * NS_PER_MS;
}

uint64_t now(void)
{
	struct timespec time = { 0 };
	clock_gettime(sample_clock, &time);
	return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

static bool has_room(struct ep_heap_lane *lane, size_t size, size_t limit)
{
	uint64_t tail = atomic_load_explicit(&lane->tail, memory_order_acquire);
	return relaxed_load(&lane->head) - tail + size <= limit;
}

static bool take_lane(struct writer *writer, size_t size, size_t limit)
{
	for (size_t i = 0; i < EP_HEAP_LANES; i++) {
		writer->lane = (thread.tid + i) % EP_HEAP_LANES;
		struct ep_heap_lane *lane = &shared->lanes[writer->lane];
		if (relaxed_load(&lane->owner) || !has_room(lane, size, limit) ||
		    !atomic_compare_exchange_strong(&lane->owner, &(uint32_t){ 0 }, process->image))
			continue;
		if (has_room(lane, size, limit))
			return true;
		atomic_store_explicit(&lane->owner, 0, memory_order_release);
	}
	return false;
}

/* The recorder empties every lane in each pass, so after a few passes nothing would help. Naps are
 * counted, as the program may have a clock of its own making. */
static bool await_lane(struct writer *writer, size_t size, size_t limit)
{
	const uint64_t first_pass = relaxed_load(&shared->passes), most_passes = 1000;
	for (uint64_t waited_ns = 0; !take_lane(writer, size, limit); waited_ns += NAP_NS) {
		uint64_t pass = relaxed_load(&shared->passes);
		if (pass == relaxed_load(&shared->stalled) ||
		    !(relaxed_load(&shared->recorder) & FUTEX_TID_MASK))
			return false;
		if (waited_ns > patience_ns || pass - first_pass > most_passes) {
			atomic_store(&shared->stalled, pass);
			return false;
		}
		KERNEL(nanosleep, (&(struct timespec){ 0, NAP_NS }));
	}
	return true;
}

bool writer_begin(struct writer *writer, struct ep_heap_message header, size_t body_size)
{
	size_t limit = body_size ? EP_HEAP_ROOM_FOR_SAMPLES : EP_HEAP_LANE_SIZE;
	if ((body_size && relaxed_load(&shared->lost_free_time)) ||
	    !await_lane(writer, sizeof(header) + body_size, limit))
		return false;
	header.pid = process->pid;
	header.tid = thread.tid;
	writer->header = header;
	writer->position =
		(relaxed_load(&shared->lanes[writer->lane].head) & ~UINT64_C(7)) + sizeof(header);
	return true;
}

uint8_t *writer_place(const struct writer *writer, size_t *room)
{
	size_t offset = writer->position % EP_HEAP_LANE_SIZE;
	*room = EP_HEAP_LANE_SIZE - offset;
	return &shared->bytes[writer->lane][offset];
}

/* A sanitizer's memcpy would object to the red zones in a stack. */
static void copy_words(uint8_t *to, const uint8_t *from, size_t size)
{
#if defined(__x86_64__)
	if (size >= 512) {
		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
		return;
	}
#endif
	size_t done = 0;
	for (; done + 16 <= size; done += 16)
		__builtin_memcpy(to + done, from + done, 16);
	if (done < size)
		__builtin_memcpy(to + done, from + done, 8);
}

void writer_put(struct writer *writer, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		uint8_t *to = writer_place(writer, &part);
		part = EP_MIN(part, EP_ALIGN8(size) - done);
		copy_words(to, (const uint8_t *)bytes + done, part);
		writer->position += part;
	}
}

void writer_end(struct writer *writer)
{
	struct ep_heap_lane *lane = &shared->lanes[writer->lane];
	uint64_t end = writer->position;
	writer->position = relaxed_load(&lane->head) & ~UINT64_C(7);
	writer->header.size = (uint32_t)(end - writer->position);
	writer->header.time = now();
	writer->header.sequence = atomic_fetch_add(&shared->sequence, 1);
	writer_put(writer, &writer->header, sizeof(writer->header));
	atomic_store_explicit(&lane->head, end, memory_order_release);
	atomic_store_explicit(&lane->owner, 0, memory_order_release);
}

void send_message(enum ep_heap_message_kind kind, uint64_t address, uint64_t value)
{
	struct writer writer;
	struct ep_heap_message header = { .kind = kind, .address = address, .value = value };
	if (writer_begin(&writer, header, 0))
		writer_end(&writer);
	else
		atomic_compare_exchange_strong(&shared->lost_free_time, &(uint64_t){ 0 },
					       now() ?: 1);
}
