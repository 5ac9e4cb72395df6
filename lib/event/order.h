/* Merges records from several rings into time order.
 *
 * Each ring is ordered only within itself. A FINISHED_ROUND record ends a pass over all of them,
 * and anything written later is no older than what had been seen by the end of the pass before.
 * Records up to that time can go. Records with no time go first, in the order they came. */
#pragma once
#include "lib/event/record.h"

/* Past this much held back, the oldest records go whether or not a round has freed them. */
#define EP_MAX_ORDER_BYTES (128 * EP_MIB)

struct ep_order;

/* Sees each record but a sample when it is added, long before its turn. May be NULL. */
typedef void ep_record_preview(void *context, const struct ep_record *record);

/* Borrows the evlist, which must be finished before records are added. */
struct ep_order *ep_order_new(const struct ep_evlist *evlist);
/* Takes over a buffer of whole records, and leaves *records empty. Types made by tools are skipped,
 * but for FINISHED_ROUND. Returns false if the buffer ended in something that is not a record. */
bool ep_order_add(struct ep_order *order, ep_buffer *records, ep_record_preview *preview,
		  void *context);
/* Frees all that is held now to go: at the end of the input, or of a run. */
void ep_order_flush(struct ep_order *order);
/* False when no more can go yet. The record's bytes last until the next call. */
bool ep_order_next(struct ep_order *order, struct ep_record *record);
/* The same for many samples at once, if no other kind of record can come between them. They are
 * then in order with all other records, but not with other samples. True with *samples untouched if
 * such samples are next, but must wait for another round. */
bool ep_order_next_samples(struct ep_order *order, struct ep_cursor *samples);
/* The time of the record that went last. */
uint64_t ep_order_time(const struct ep_order *order);
size_t ep_order_bytes(const struct ep_order *order);
void ep_order_free(struct ep_order *order); /* Accepts NULL. */
