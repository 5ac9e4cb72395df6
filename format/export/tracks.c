#include "format/export/tracks.h"

#include <errno.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define MOST_STEPS 1000
#define SHORTEST_STEP_NS (10 * EP_NS_PER_MS)
#define MAX_POINTS_IN_MEMORY (8 * EP_MIB / sizeof(struct ep_point))

struct ep_track_part {
	uint64_t offset;
	size_t size;
};

static int fail_store(struct ep_error *err)
{
	return ep_fail(err, EP_ERR_SYSTEM, errno, "set TMPDIR to a directory with room",
		       "cannot keep the samples in a temporary file");
}

static int store_recent(struct ep_tracks *tracks, struct ep_error *err)
{
	if (tracks->fd < 0 && (tracks->fd = ep_open_temporary()) < 0)
		return fail_store(err);
	ep_vec_for(track, &tracks->all) {
		size_t size = track->recent.count * sizeof(*track->recent.items);
		if (!size)
			continue;
		if (ep_write_full(tracks->fd, track->recent.items, size) < 0)
			return fail_store(err);
		ep_vec_push(&track->stored, { tracks->stored_bytes, size });
		tracks->stored_bytes += size;
		ep_vec_free(&track->recent);
	}
	return 0;
}

static void add_sample(struct ep_tracks *tracks, struct ep_pool *keys,
		       const struct ep_sample *sample)
{
	bool falls = sample->period < 0;
	uint32_t key[] = { sample->evsel->index, sample->run, sample->pid, sample->tid, falls };
	struct ep_track *track = ep_vec_at(&tracks->all, ep_pool_add(keys, key, sizeof(key)) - 1);
	if (!track->points++) {
		*track = (struct ep_track){ sample->evsel,
					    sample->run,
					    sample->pid,
					    sample->tid,
					    .falls = falls,
					    .points = 1,
					    .first_time = sample->time };
		tracks->several_events |= sample->evsel != tracks->all.items[0].evsel;
	}
	track->comm = sample->comm;
	ep_weight_add(&track->weight, ep_sample_weight(sample));
	uint64_t *usual = ep_vec_at(&tracks->usual_periods, sample->evsel->index);
	bool is_usual = ep_sample_count(sample) == 1 && !falls &&
			(!*usual || *usual == (uint64_t)sample->period);
	*usual = is_usual ? (uint64_t)sample->period : EP_UNEQUAL_PERIODS;
	/* Viewers rely on rising times, which a damaged or unordered recording may lack. */
	track->last_time = EP_MAX(track->last_time, sample->time);
	ep_vec_push(&track->recent, { track->last_time, ep_sample_weight(sample), sample->stack });
}

static int compare_tracks(const void *left, const void *right)
{
	const struct ep_track *a = left, *b = right;
	if (a->evsel != b->evsel)
		return EP_COMPARE(a->evsel->index, b->evsel->index);
	if (a->run != b->run || a->pid != b->pid)
		return EP_COMPARE(ep_map_key(a->run, a->pid), ep_map_key(b->run, b->pid));
	return EP_COMPARE(a->tid - a->pid, b->tid - b->pid) ?: EP_COMPARE(a->falls, b->falls);
}

int ep_tracks_load(struct ep_tracks *tracks, struct ep_reader *reader, bool spreads_waits,
		   struct ep_error *err)
{
	*tracks = (struct ep_tracks){ .fd = -1 };
	EP_CLEANUP(ep_pool_free) struct ep_pool keys = { 0 };
	uint64_t points = 0, step = UINT64_MAX;
	const struct ep_recording *recording = ep_reader_recording(reader);
	if (spreads_waits && ep_evlist_any(&recording->evlist, ep_evsel_has_intervals)) {
		if (ep_reader_find_span(reader, err) < 0)
			return -1;
		struct ep_window span =
			ep_recording_narrow(recording, recording->start_time, recording->last_time);
		step = EP_MAX((span.last - span.first) / MOST_STEPS, SHORTEST_STEP_NS);
	}
	int got;
	for (struct ep_item item; (got = ep_reader_next(reader, &item, err)) > 0;) {
		if (item.kind != EP_ITEM_SAMPLE)
			continue;
		struct ep_sample piece = *item.sample;
		piece.time = ep_sample_start(&piece);
		/* It may have begun long before the recording claims to. */
		uint64_t own_step = EP_MAX(step, (item.sample->time - piece.time) / MOST_STEPS);
		do {
			uint64_t left = item.sample->time - piece.time;
			if (left) {
				piece.period = (int64_t)EP_MIN(left, own_step);
				piece.time += (uint64_t)piece.period;
			}
			add_sample(tracks, &keys, &piece);
			if (++points % MAX_POINTS_IN_MEMORY == 0 && store_recent(tracks, err) < 0)
				return -1;
		} while (piece.time < item.sample->time);
	}
	tracks->start_time = recording->start_time;
	ep_vec_sort(&tracks->all, compare_tracks);
	return got;
}

void ep_tracks_free(struct ep_tracks *tracks)
{
	ep_vec_for(track, &tracks->all) {
		ep_vec_free(&track->stored);
		ep_vec_free(&track->recent);
	}
	ep_vec_free(&tracks->all);
	ep_vec_free(&tracks->usual_periods);
	ep_close(&tracks->fd);
}

int ep_track_print(const struct ep_tracks *tracks, const struct ep_track *track, FILE *out,
		   void (*print)(void *context, const struct ep_point *point), void *context,
		   struct ep_error *err)
{
	const char *separator = "";
	ep_vec_for(part, &track->stored) {
		EP_AUTO_FREE struct ep_point *points = ep_alloc(part->size);
		if (ep_pread_full(tracks->fd, points, part->size, part->offset) !=
		    (ssize_t)part->size)
			return fail_store(err);
		for (size_t i = 0; i < part->size / sizeof(*points); i++, separator = ",") {
			fputs(separator, out);
			print(context, &points[i]);
		}
	}
	for (size_t i = 0; i < track->recent.count; i++, separator = ",") {
		fputs(separator, out);
		print(context, &track->recent.items[i]);
	}
	return 0;
}
