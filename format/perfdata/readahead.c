#include "format/perfdata/readahead.h"

#include <pthread.h>
#include <signal.h>

#define SLOTS 32

struct slot {
	struct ep_perf_block block;
	uint64_t progress;
	int result;
};

struct ep_perf_readahead {
	struct ep_perf_parts *parts;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct slot slots[SLOTS];
	uint64_t filled, taken;
	bool stopping;
	struct ep_error error;
};

static void *fill(void *opaque)
{
	struct ep_perf_readahead *ahead = opaque;
	for (bool goes_on = true; goes_on;) {
		struct slot *slot = &ahead->slots[ahead->filled % SLOTS];
		slot->result = ep_perf_parts_next(ahead->parts, &slot->block, &ahead->error);
		slot->progress = ep_perf_parts_progress(ahead->parts);
		goes_on = slot->result > 0;
		pthread_mutex_lock(&ahead->lock);
		ahead->filled++;
		pthread_cond_signal(&ahead->changed);
		while (goes_on && !ahead->stopping && ahead->filled - ahead->taken == SLOTS)
			pthread_cond_wait(&ahead->changed, &ahead->lock);
		goes_on &= !ahead->stopping;
		pthread_mutex_unlock(&ahead->lock);
	}
	return NULL;
}

struct ep_perf_readahead *ep_perf_readahead_start(struct ep_perf_parts *parts, struct ep_error *err)
{
	struct ep_perf_readahead *ahead = ep_new(struct ep_perf_readahead);
	*ahead = (struct ep_perf_readahead){ parts, .lock = PTHREAD_MUTEX_INITIALIZER,
					     .changed = PTHREAD_COND_INITIALIZER };
	sigset_t all, before; /* Signals are for the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&ahead->thread, NULL, fill, ahead);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!failure)
		return ahead;
	free(ahead);
	ep_fail(err, EP_ERR_SYSTEM, failure, "raise the limit on processes (ulimit -u)",
		"cannot start a thread");
	return NULL;
}

int ep_perf_readahead_next(struct ep_perf_readahead *ahead, struct ep_perf_block *block,
			   uint64_t *progress, struct ep_error *err)
{
	pthread_mutex_lock(&ahead->lock);
	while (ahead->taken == ahead->filled)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	struct slot *slot = &ahead->slots[ahead->taken % SLOTS];
	int result = slot->result;
	*progress = slot->progress;
	if (result > 0) {
		ep_buffer unused = block->records;
		*block = slot->block;
		slot->block.records = unused;
		/* Waking the thread for every block would cost more than a block does. */
		if (ahead->filled - ++ahead->taken == SLOTS / 2)
			pthread_cond_signal(&ahead->changed);
	} else if (result < 0) {
		*err = ahead->error;
	}
	pthread_mutex_unlock(&ahead->lock);
	return result;
}

void ep_perf_readahead_free(struct ep_perf_readahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	pthread_join(ahead->thread, NULL);
	for (size_t i = 0; i < SLOTS; i++)
		ep_buffer_free(&ahead->slots[i].block.records);
	free(ahead);
}
