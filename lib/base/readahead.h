/* Fills a ring of the caller's slots on a thread of its own, while the caller works on earlier
 * ones.
 */
#pragma once
#include "lib/base/util.h"

#define EP_READAHEAD_SLOTS 32

/* Fills the slot with what comes next. Returns false if that is the last. */
typedef bool ep_slot_filler(void *context, size_t slot);

struct ep_readahead;

/* With one slot, or if no thread can be started, each is filled when it is asked for. */
struct ep_readahead *ep_readahead_start(size_t slots, ep_slot_filler *fill, void *context);
/* Returns the next slot, which is the caller's until the next call. After the last, that again. */
size_t ep_readahead_next(struct ep_readahead *ahead);
void ep_readahead_free(struct ep_readahead *ahead); /* Accepts NULL. */
