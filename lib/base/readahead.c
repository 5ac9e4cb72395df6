#include "lib/base/readahead.h"

#include <pthread.h>
#include <signal.h>

#include "lib/base/alloc.h"

struct ep_readahead {
	size_t slots;
	ep_slot_filler *fill;
	void *context;
	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t filled, taken; /* The slot that was taken last is still in use. */
	bool ended;
};

static size_t free_slots(const struct ep_readahead *ahead)
{
	return ahead->slots - 1 - (size_t)(ahead->filled - ahead->taken);
}

static void *fill_slots(void *opaque)
{
	struct ep_readahead *ahead = opaque;
	for (bool goes_on = true; goes_on;) {
		goes_on = ahead->fill(ahead->context, ahead->filled % ahead->slots);
		pthread_mutex_lock(&ahead->lock);
		ahead->filled++;
		ahead->ended |= !goes_on;
		pthread_cond_signal(&ahead->changed);
		while (!ahead->ended && !free_slots(ahead))
			pthread_cond_wait(&ahead->changed, &ahead->lock);
		goes_on = !ahead->ended;
		pthread_mutex_unlock(&ahead->lock);
	}
	return NULL;
}

struct ep_readahead *ep_readahead_start(size_t slots, ep_slot_filler *fill, void *context)
{
	struct ep_readahead *ahead = ep_new(struct ep_readahead);
	*ahead = (struct ep_readahead){ slots, fill, context, .lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER };
	if (slots == 1)
		return ahead;
	sigset_t all, before; /* Signals are for the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ahead->has_thread = pthread_create(&ahead->thread, NULL, fill_slots, ahead) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ahead;
}

size_t ep_readahead_next(struct ep_readahead *ahead)
{
	if (!ahead->has_thread) {
		ahead->ended = ahead->ended || !ahead->fill(ahead->context, 0);
		return 0;
	}
	pthread_mutex_lock(&ahead->lock);
	while (ahead->taken == ahead->filled && !ahead->ended)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	ahead->taken += ahead->taken < ahead->filled;
	size_t slot = (ahead->taken - 1) % ahead->slots;
	/* Waking the thread for every slot could cost more than filling one does. */
	if (free_slots(ahead) == ahead->slots / 2)
		pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	return slot;
}

void ep_readahead_free(struct ep_readahead *ahead)
{
	if (ahead && ahead->has_thread) {
		pthread_mutex_lock(&ahead->lock);
		ahead->ended = true;
		pthread_cond_signal(&ahead->changed);
		pthread_mutex_unlock(&ahead->lock);
		pthread_join(ahead->thread, NULL);
	}
	free(ahead);
}
