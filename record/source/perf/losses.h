/* Counts, by event, what the kernel had no room for and what the recorder dropped. */
#pragma once
#include "lib/event/record.h"
#include "lib/event/sample.h"
#include "record/events/events.h"

struct ep_event_losses {
	uint64_t in_records;  /* What the kernel's LOST records blamed on it. */
	uint64_t elsewhere;   /* Dropped by the recorder or by the hardware. */
	uint64_t unannounced; /* Dropped by the recorder since its last LOST record. */
	uint64_t made_up;     /* A clock's missed ticks, whose time went to the next sample. */
	uint64_t last_drop_time;
	uint64_t taken; /* Of the total, by ep_losses_take(). */
};

/* Set `evlist`, and zero the rest. */
struct ep_losses {
	const struct ep_evlist *evlist;
	EP_VEC(struct ep_event_losses) events;
	bool has_dropped;
	bool ring_was_crowded; /* Set it on finding one that may have had no room for a record. */
	bool kernel_has_lost;  /* As of the last ep_losses_take(). */
};

/* Call it for each LOST and LOST_SAMPLES record from the kernel. */
void ep_losses_see(struct ep_losses *losses, const struct ep_record *record);
/* Call it for each sample of cpu-clock and task-clock. */
void ep_losses_see_tick(struct ep_losses *losses, const struct ep_sample *sample);
void ep_losses_drop(struct ep_losses *losses, const struct ep_record *record);
/* Appends a LOST record for each event that had drops since the last call. */
void ep_losses_announce(struct ep_losses *losses, ep_buffer *out);

/* Each event's losses since the last call. The descriptors must still be open. */
ep_u64_vec ep_losses_take(struct ep_losses *losses, const ep_descriptor_vec *descriptors);
void ep_losses_free(struct ep_losses *losses);
