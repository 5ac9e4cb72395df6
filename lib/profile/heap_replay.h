/* A file tells when each sampled block came and went. This follows that, on its way from a reader,
 * and makes the samples of what was live at each process's peak and at the end. Its memory follows
 * the live blocks. */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "lib/profile/recording.h"

#define EP_LOST_FREES                                                                             \
	"some frees are missing from the recording, so the blocks from before then do not count " \
	"as live"

/* A sum of blocks. */
struct ep_heap_level {
	int64_t bytes;
	double variance;
};

/* The highest of many estimates is too high, and a single block that stands for many makes a spike.
 * So levels are compared by how high they are at the least. */
static inline double ep_heap_level_at_least(struct ep_heap_level level)
{
	return (double)level.bytes - 2 * __builtin_sqrt(EP_MAX(level.variance, 0));
}

/* `size` is the block's own, and `bytes` what it stands for, which is negative when it goes. */
static inline void ep_heap_level_add(struct ep_heap_level *level, int64_t bytes, uint64_t size)
{
	level->bytes = ep_add_signed(level->bytes, bytes);
	level->variance += (bytes < 0 ? -1 : 1) * ep_block_variance(bytes, size);
}

struct ep_heap_replay;

/* NULL if the recording has no heap. It borrows the recording, which has its windows by now. With
 * tells_changes, it also makes a sample with `change` set for each block that comes or goes. */
struct ep_heap_replay *ep_heap_replay_new(const struct ep_recording *recording, bool tells_changes);
void ep_heap_replay_free(struct ep_heap_replay *replay); /* Accepts NULL. */

/* Takes any sample. Returns it, what stands for it until the next call, or NULL for nothing. */
const struct ep_sample *ep_heap_replay_sample(struct ep_heap_replay *replay,
					      const struct ep_sample *sample);
void ep_heap_replay_record(struct ep_heap_replay *replay, const struct ep_heap_record *record,
			   uint32_t run, uint64_t time);
/* At the end of the input. */
void ep_heap_replay_end(struct ep_heap_replay *replay);
/* After each of those: the next sample that it has made, or NULL. */
const struct ep_sample *ep_heap_replay_next(struct ep_heap_replay *replay);
/* After the last of them: makes the totals those of the samples that were given out. */
void ep_heap_replay_correct_totals(const struct ep_heap_replay *replay,
				   struct ep_recording *recording);
