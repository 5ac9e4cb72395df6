/* Writes messages to the recorder. Call these only while is_recording(). */
#pragma once
#include "preload/preload.h"

#pragma GCC visibility push(hidden)

struct writer {
	size_t lane;
	uint64_t position;
	struct ep_heap_message header;
};

void writer_start(const struct ep_heap_shared *memory);
uint64_t now(void);

/* Takes a lane with room for a body of at most this size. It waits for one while the recorder is
 * at work, and otherwise returns false. */
bool writer_begin(struct writer *writer, struct ep_heap_message header, size_t body_size);
/* Pads the bytes to a multiple of 8, and may read that many. */
void writer_put(struct writer *writer, const void *bytes, size_t size);
/* Where the next bytes go, and how many fit there before the lane wraps. */
uint8_t *writer_place(const struct writer *writer, size_t *room);
void writer_end(struct writer *writer);

/* One without a body. If it is lost, the recorder forgets every block. */
void send_message(enum ep_heap_message_kind kind, uint64_t address, uint64_t value);

#pragma GCC visibility pop
