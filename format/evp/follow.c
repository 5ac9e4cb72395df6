#include "format/evp/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/evp/scan.h"
#include "format/inputs.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define POLL_MS 100
#define LARGEST_WINDOW (256 * EP_MIB) /* Of samples, as they are stored. */

struct kept {
	struct ep_block block;
	uint64_t generation;
	uint8_t *stored;
};

struct ep_follower {
	int fd;
	const char *name;
	bool is_file;
	uint64_t window_ns;
	pthread_t thread;
	atomic_bool must_stop;

	pthread_mutex_t lock; /* For all below. */
	pthread_cond_t changed;
	struct kept header, events;
	EP_VEC(struct kept) definitions, samples;
	size_t sample_bytes;
	uint64_t newest, newest_came_ns; /* By the samples' clock, and by ours. */
	bool has_ended, has_caught_up;
	struct ep_error failure;
};

/* False if the input ends first. A file may yet grow, so it has no end but its end block. */
static bool read_exactly(struct ep_follower *f, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		if (f->must_stop)
			return false;
		if (poll(&(struct pollfd){ f->fd, POLLIN }, 1, POLL_MS) <= 0)
			continue;
		ssize_t got = read(f->fd, (uint8_t *)to + done, size - done);
		if (got < 0 || (got == 0 && !f->is_file))
			return false;
		done += (size_t)got;
		if (got)
			continue;
		pthread_mutex_lock(&f->lock);
		f->has_caught_up = true;
		pthread_cond_broadcast(&f->changed);
		pthread_mutex_unlock(&f->lock);
		poll(NULL, 0, POLL_MS);
	}
	return true;
}

static uint64_t generation_of(const struct kept *kept)
{
	uint8_t start[10];
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	if (!zstd)
		ep_out_of_memory();
	ZSTD_outBuffer out = { start, sizeof(start) };
	ZSTD_decompressStream(zstd, &out,
			      &(ZSTD_inBuffer){ kept->stored, kept->block.stored_size });
	ZSTD_freeDCtx(zstd);
	struct ep_cursor c = ep_cursor_over(start, out.pos);
	return ep_cursor_varint(&c);
}

static void drop_first(struct kept *items, size_t *count, size_t dropped)
{
	for (size_t i = 0; i < dropped; i++)
		free(items[i].stored);
	if (dropped)
		memmove(items, items + dropped, (*count -= dropped) * sizeof(*items));
}

static void drop_old(struct ep_follower *f, uint64_t now)
{
	size_t old = 0;
	for (; old < f->samples.count; old++) {
		const struct ep_block *block = &f->samples.items[old].block;
		if (ep_add_saturating(block->last_time, f->window_ns) >= now &&
		    f->sample_bytes <= LARGEST_WINDOW)
			break;
		f->sample_bytes -= block->stored_size;
	}
	drop_first(f->samples.items, &f->samples.count, old);
	if (!f->samples.count)
		return;
	for (old = 0; old < f->definitions.count &&
		      f->definitions.items[old].generation < f->samples.items[0].generation;)
		old++;
	drop_first(f->definitions.items, &f->definitions.count, old);
}

/* Takes over the bytes. */
static void keep(struct ep_follower *f, struct kept kept)
{
	if (kept.block.type == EP_BLOCK_HEADER || kept.block.type == EP_BLOCK_EVENTS) {
		struct kept *place = kept.block.type == EP_BLOCK_HEADER ? &f->header : &f->events;
		free(place->stored);
		*place = kept;
	} else if (kept.block.type == EP_BLOCK_DEFINITIONS) {
		kept.generation = generation_of(&kept);
		ep_vec_push(&f->definitions, kept);
	} else if (ep_block_is_packed(&kept.block)) {
		kept.generation = generation_of(&kept);
		if (kept.block.last_time > f->newest) {
			f->newest = kept.block.last_time;
			f->newest_came_ns = ep_now_ns();
		}
		ep_vec_push(&f->samples, kept);
		f->sample_bytes += kept.block.stored_size;
		drop_old(f, f->newest);
	} else {
		free(kept.stored);
	}
}

/* Returns what is wrong with the input, or NULL. */
static const char *read_blocks(struct ep_follower *f)
{
	uint8_t start[EP_EVP_START_SIZE], expected[EP_EVP_START_SIZE], header[EP_BLOCK_HEADER_SIZE];
	ep_evp_start(expected, EP_EVP_VERSION);
	if (!read_exactly(f, start, sizeof(start)))
		return "is empty";
	if (memcmp(start, expected, sizeof(start)) != 0)
		return "is no .evp file of this version";
	for (struct kept kept = { 0 };
	     kept.block.type != EP_BLOCK_END && read_exactly(f, header, sizeof(header));) {
		if (!ep_block_parse(header, &kept.block) ||
		    kept.block.stored_size > EP_MAX_STORED_SIZE)
			return "is damaged";
		if (kept.block.type == EP_BLOCK_VERBATIM || kept.block.type == EP_BLOCK_COUNTS)
			return "holds counts or raw records";
		kept.stored = ep_alloc(kept.block.stored_size + 1);
		if (!read_exactly(f, kept.stored, kept.block.stored_size)) {
			free(kept.stored);
			break;
		}
		pthread_mutex_lock(&f->lock);
		keep(f, kept);
		pthread_cond_broadcast(&f->changed);
		pthread_mutex_unlock(&f->lock);
	}
	return f->events.stored ? NULL : "ends before its event table";
}

static void *follow(void *follower)
{
	struct ep_follower *f = follower;
	const char *fault = read_blocks(f);
	pthread_mutex_lock(&f->lock);
	if (fault)
		ep_error_set(&f->failure, EP_ERR_FORMAT, 0,
			     "--follow takes what 'evprof record' writes without --raw", "%s %s",
			     f->name, fault);
	f->has_ended = true;
	pthread_cond_broadcast(&f->changed);
	pthread_mutex_unlock(&f->lock);
	return NULL;
}

struct ep_follower *ep_follower_start(const char *path, uint64_t window_ns, struct ep_error *err)
{
	int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0) {
		ep_fail(err, EP_ERR_NOT_FOUND, errno, "start 'evprof record' first",
			"cannot open %s", path);
		return NULL;
	}
	struct ep_follower *f = ep_new(struct ep_follower);
	*f = (struct ep_follower){ fd, ep_input_name(path), S_ISREG(status.st_mode), window_ns };
	pthread_condattr_t clock;
	pthread_condattr_init(&clock);
	pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
	pthread_cond_init(&f->changed, &clock);
	pthread_mutex_init(&f->lock, NULL);
	/* Signals are for the thread that has the terminal. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&f->thread, NULL, follow, f) != 0)
		ep_out_of_memory();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return f;
}

int ep_follower_await(struct ep_follower *f, struct ep_error *err)
{
	pthread_mutex_lock(&f->lock);
	while (!f->has_ended && (!f->events.stored || (f->is_file && !f->has_caught_up)))
		pthread_cond_wait(&f->changed, &f->lock);
	*err = f->failure;
	pthread_mutex_unlock(&f->lock);
	return err->kind ? -1 : 0;
}

bool ep_follower_sleep(struct ep_follower *f, uint64_t ns)
{
	uint64_t until = ep_add_saturating(ep_clock_ns(CLOCK_MONOTONIC), ns);
	struct timespec deadline = { (time_t)(until / EP_NS_PER_SECOND),
				     (long)(until % EP_NS_PER_SECOND) };
	pthread_mutex_lock(&f->lock);
	while (!f->has_ended && pthread_cond_timedwait(&f->changed, &f->lock, &deadline) == 0)
		continue;
	bool has_ended = f->has_ended;
	pthread_mutex_unlock(&f->lock);
	return has_ended;
}

static void put_block(ep_buffer *out, const struct kept *kept, uint32_t *sequence)
{
	if (!kept->stored)
		return;
	struct ep_block block = kept->block;
	block.sequence = (*sequence)++;
	block.run = 0;
	ep_block_put_header(out, &block);
	ep_buffer_put(out, kept->stored, block.stored_size);
}

int ep_follower_write(struct ep_follower *f, int fd, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer out = { 0 };
	ep_vec_resize(&out, EP_EVP_START_SIZE);
	ep_evp_start(out.items, EP_EVP_VERSION);
	uint32_t sequence = 0;
	pthread_mutex_lock(&f->lock);
	if (!f->has_ended) /* Time passes for an idle program too. */
		drop_old(f, ep_add_saturating(f->newest, ep_now_ns() - f->newest_came_ns));
	put_block(&out, &f->header, &sequence);
	put_block(&out, &f->events, &sequence);
	ep_vec_for(kept, &f->definitions)
		put_block(&out, kept, &sequence);
	ep_vec_for(kept, &f->samples)
		put_block(&out, kept, &sequence);
	*err = f->failure;
	pthread_mutex_unlock(&f->lock);
	if (err->kind)
		return -1;
	if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    ep_write_full(fd, out.items, out.count) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "set TMPDIR to a directory with room",
			       "cannot keep the last samples in a temporary file");
	return 0;
}

void ep_follower_free(struct ep_follower *f)
{
	if (!f)
		return;
	f->must_stop = true;
	pthread_join(f->thread, NULL);
	close(f->fd);
	free(f->header.stored);
	free(f->events.stored);
	drop_first(f->definitions.items, &f->definitions.count, f->definitions.count);
	drop_first(f->samples.items, &f->samples.count, f->samples.count);
	ep_vec_free(&f->definitions);
	ep_vec_free(&f->samples);
	free(f);
}
