/* Records on their way from the sources to the store. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/profile/recording.h"

#define EP_UNSAMPLED_IP UINT64_MAX

/* A sample with this address and no mode stands for time that no real sample covers. */
static inline bool ep_sample_is_unsampled(const struct ep_sample *sample)
{
	return sample->ip == EP_UNSAMPLED_IP && !sample->misc;
}

/* What is to be done once a batch's records have been taken in. */
enum ep_action {
	EP_ACTION_NONE,
	EP_ACTION_BEGIN_RUN,	  /* Events are open, and report new tasks and mappings. */
	EP_ACTION_BEGIN_SAMPLING, /* At once, or after --delay. */
	EP_ACTION_FLUSH,
	EP_ACTION_SWITCH_FILE,
	EP_ACTION_END_RUN,
	EP_ACTION_FINISH,
};

/* One pass over the sources. Zero is empty. */
struct ep_batch {
	EP_VEC(ep_buffer) parts; /* Whole records. */
	size_t bytes;		 /* In all the parts. */
	bool has_only_samples;	 /* Others may name files that must be opened soon. */
	bool has_losses;	 /* Set by the store, if a record tells of one. */
	bool is_partial;	 /* Older records stay in a source until the next snapshot. */
	bool is_cut_short;	 /* A source has failed, so the file is left unfinished. */
	enum ep_action action;
	uint64_t time;	   /* Of the action, by the samples' clock. */
	ep_u64_vec lost;   /* By event, since the last batch that had any. */
	struct ep_run run; /* For EP_ACTION_END_RUN. */
	uint64_t pushed_ns;
	size_t backlog; /* The bytes that waited behind it when it was taken. */
	struct ep_batch *next;
};

/* Takes over the records, giving back any room to spare, and leaves *records empty. */
void ep_batch_add(struct ep_batch *batch, ep_buffer *records);
void ep_batch_free(struct ep_batch *batch);
