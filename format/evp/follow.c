#include "format/evp/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/evp/meta.h"
#include "format/evp/peek.h"
#include "format/evp/scan.h"
#include "format/evp/siblings.h"
#include "format/inputs.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define POLL_MS 100
#define LARGEST_WINDOW (256 * EP_MIB) /* Of samples, as they are stored. */
#define MOST_FILES 256		      /* In the window. */
#define POLLS_FOR_NEXT_FILE 20

struct kept {
	struct ep_block block;
	uint32_t file, generation;
	uint8_t *stored;
};

struct file {
	struct kept header, events, run;
};

struct ep_follower {
	int fd;
	const ep_string_vec *paths;
	const char *name;
	bool is_file;
	uint64_t window_ns;
	pthread_t thread;
	atomic_bool must_stop;
	EP_VEC(int) window_fds;

	pthread_mutex_t lock; /* For all below. */
	pthread_cond_t changed;
	EP_VEC(struct file) files; /* The last is being read. */
	uint32_t first_file;	   /* The number of the first. */
	bool has_events;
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

static uint32_t generation_of(const struct kept *kept)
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
	return (uint32_t)ep_cursor_varint(&c);
}

static void drop_first(struct kept *items, size_t *count, size_t dropped)
{
	for (size_t i = 0; i < dropped; i++)
		free(items[i].stored);
	if (dropped)
		memmove(items, items + dropped, (*count -= dropped) * sizeof(*items));
}

static uint32_t last_file(const struct ep_follower *f)
{
	return f->first_file + (uint32_t)f->files.count - 1;
}

static void drop_files(struct ep_follower *f, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(f->files.items[i].header.stored);
		free(f->files.items[i].events.stored);
		free(f->files.items[i].run.stored);
	}
	memmove(f->files.items, f->files.items + count,
		(f->files.count -= count) * sizeof(struct file));
	f->first_file += (uint32_t)count;
}

static uint64_t tables_of(const struct kept *kept)
{
	return ep_map_key(kept->file, kept->generation);
}

static void drop_old(struct ep_follower *f, uint64_t now)
{
	size_t old = 0;
	for (; old < f->samples.count; old++) {
		const struct ep_block *block = &f->samples.items[old].block;
		if (ep_add_saturating(block->last_time, f->window_ns) >= now &&
		    f->sample_bytes <= LARGEST_WINDOW &&
		    last_file(f) - f->samples.items[old].file < MOST_FILES)
			break;
		f->sample_bytes -= block->stored_size;
	}
	drop_first(f->samples.items, &f->samples.count, old);
	/* A file that has only just begun cannot stand for the recording yet. */
	bool is_begun = ep_vec_last(&f->files)->events.stored || f->files.count == 1;
	struct kept oldest = f->samples.count ? f->samples.items[0]
					      : (struct kept){ .file = last_file(f) - !is_begun };
	for (old = 0; old < f->definitions.count &&
		      tables_of(&f->definitions.items[old]) < tables_of(&oldest);)
		old++;
	drop_first(f->definitions.items, &f->definitions.count, old);
	drop_files(f, oldest.file - f->first_file);
}

/* Takes over the bytes. */
static void keep(struct ep_follower *f, struct kept kept)
{
	struct file *file = ep_vec_last(&f->files);
	struct kept *place = kept.block.type == EP_BLOCK_HEADER	  ? &file->header
			     : kept.block.type == EP_BLOCK_EVENTS ? &file->events
			     : kept.block.type == EP_BLOCK_RUN	  ? &file->run
								  : NULL;
	kept.file = last_file(f);
	if (place) {
		free(place->stored);
		*place = kept;
		f->has_events |= place == &file->events;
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
	return f->has_events ? NULL : "ends before its event table";
}

/* Empty if the block is missing or damaged. */
static struct ep_cursor inflate_kept(const struct kept *kept, ep_buffer *payload)
{
	ep_vec_resize(payload, kept->stored ? EP_MIN(kept->block.size, EP_MAX_BLOCK_SIZE) : 0);
	size_t size = ZSTD_decompress(payload->items, payload->count, kept->stored,
				      kept->block.stored_size);
	return ep_cursor_over(payload->items, ZSTD_isError(size) ? 0 : size);
}

/* The recorder begins the next file as soon as it has finished this one. */
static bool open_next_file(struct ep_follower *f)
{
	EP_AUTO_BUFFER ep_buffer payload = { 0 };
	EP_CLEANUP(ep_header_free) struct ep_header header = { 0 };
	struct ep_run run = { 0 };
	pthread_mutex_lock(&f->lock);
	ep_parse_header(inflate_kept(&ep_vec_last(&f->files)->header, &payload), &header);
	ep_parse_run(inflate_kept(&ep_vec_last(&f->files)->run, &payload), &run);
	pthread_mutex_unlock(&f->lock);
	ep_run_free(&run);
	uint64_t start = header.started_clock_ns;
	ep_close(&f->fd);
	for (int polls = 0; start && !f->must_stop; polls++) {
		f->fd = ep_open_next_sibling(f->paths, header.series, start, start + run.wall_ns);
		if (f->fd >= 0 || !run.goes_on || !header.series || polls == POLLS_FOR_NEXT_FILE)
			break;
		poll(NULL, 0, POLL_MS);
	}
	if (f->fd < 0)
		return false;
	pthread_mutex_lock(&f->lock);
	ep_vec_push(&f->files, { 0 });
	drop_old(f, f->newest);
	pthread_mutex_unlock(&f->lock);
	return true;
}

static void *follow(void *follower)
{
	struct ep_follower *f = follower;
	const char *fault;
	while (!(fault = read_blocks(f)) && f->is_file && open_next_file(f))
		continue;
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

/* The window may reach back into files before the last. */
static int open_first_file(const ep_string_vec *paths, uint64_t window_ns)
{
	const char *path = *ep_vec_last(paths);
	EP_CLEANUP(ep_header_free) struct ep_header last = { 0 };
	int fd = -1;
	if (ep_evp_peek(path, &last, &(uint64_t){ 0 }) && (last.series || paths->count > 1)) {
		uint64_t from = last.started_clock_ns - EP_MIN(last.started_clock_ns, window_ns);
		uint64_t start = ep_sibling_start_by(paths, last.series, from);
		fd = ep_open_next_sibling(paths, last.series, start - !!start, 0);
	}
	return fd >= 0			? fd
	       : strcmp(path, "-") == 0 ? dup(STDIN_FILENO)
					: open(path, O_RDONLY | O_CLOEXEC);
}

struct ep_follower *ep_follower_start(const ep_string_vec *paths, uint64_t window_ns,
				      struct ep_error *err)
{
	const char *path = *ep_vec_last(paths);
	int fd = open_first_file(paths, window_ns);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0) {
		ep_fail(err, EP_ERR_NOT_FOUND, errno, "start 'evprof record' first",
			"cannot open %s", path);
		return NULL;
	}
	struct ep_follower *f = ep_new(struct ep_follower);
	*f = (struct ep_follower){ fd, paths, ep_input_name(path), S_ISREG(status.st_mode),
				   window_ns };
	ep_vec_push(&f->files, { 0 });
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
	while (!f->has_ended && (!f->has_events || (f->is_file && !f->has_caught_up)))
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

static void put_file(ep_buffer *out, const struct ep_follower *f, uint32_t number)
{
	const struct file *file = &f->files.items[number - f->first_file];
	ep_vec_resize(out, EP_EVP_START_SIZE);
	ep_evp_start(out->items, EP_EVP_VERSION);
	uint32_t sequence = 0;
	put_block(out, &file->header, &sequence);
	put_block(out, &file->events, &sequence);
	ep_vec_for(kept, &f->definitions)
		if (kept->file == number)
			put_block(out, kept, &sequence);
	ep_vec_for(kept, &f->samples)
		if (kept->file == number)
			put_block(out, kept, &sequence);
	if (number != last_file(f)) /* It ties this file to the next. */
		put_block(out, &file->run, &sequence);
}

static int write_file(struct ep_follower *f, const ep_buffer *bytes, ep_string_vec *paths,
		      struct ep_error *err)
{
	if (paths->count == f->window_fds.count)
		ep_vec_push(&f->window_fds, ep_open_temporary());
	int fd = f->window_fds.items[paths->count];
	if (fd < 0 || ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    ep_write_full(fd, bytes->items, bytes->count) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "set TMPDIR to a directory with room",
			       "cannot keep the last samples in a temporary file");
	ep_vec_push(paths, ep_format("/proc/self/fd/%d", fd));
	return 0;
}

int ep_follower_write(struct ep_follower *f, ep_string_vec *paths, struct ep_error *err)
{
	EP_VEC(ep_buffer) files = { 0 };
	pthread_mutex_lock(&f->lock);
	if (!f->has_ended) /* Time passes for an idle program too. */
		drop_old(f, ep_add_saturating(f->newest, ep_now_ns() - f->newest_came_ns));
	for (uint32_t i = 0; i < f->files.count; i++)
		if (f->files.items[i].events.stored)
			put_file(ep_vec_push(&files, { 0 }), f, f->first_file + i);
	*err = f->failure;
	pthread_mutex_unlock(&f->lock);
	int status = err->kind ? -1 : 0;
	ep_string_vec_free(paths);
	ep_vec_for(bytes, &files) {
		status = status ?: write_file(f, bytes, paths, err);
		ep_buffer_free(bytes);
	}
	ep_vec_free(&files);
	return status;
}

void ep_follower_free(struct ep_follower *f)
{
	if (!f)
		return;
	f->must_stop = true;
	pthread_join(f->thread, NULL);
	ep_close(&f->fd);
	ep_vec_for(fd, &f->window_fds)
		ep_close(fd);
	ep_vec_free(&f->window_fds);
	drop_files(f, f->files.count);
	ep_vec_free(&f->files);
	drop_first(f->definitions.items, &f->definitions.count, f->definitions.count);
	drop_first(f->samples.items, &f->samples.count, f->samples.count);
	ep_vec_free(&f->definitions);
	ep_vec_free(&f->samples);
	free(f);
}
