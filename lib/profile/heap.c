#include "lib/profile/heap.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/profile/own.h"

#define FEWEST_SAMPLES 20
#define SHORTEST_GROWTH_NS (100 * EP_NS_PER_MS)
#define GROWTH_PARTS 4

void ep_heap_begin_file(struct ep_heap *heap, const struct ep_recording *recording, bool is_alone)
{
	ep_map_free(&heap->sites_of_nodes);
	heap->has_event = true;
	if (!is_alone ||
	    (recording->windows.count &&
	     !ep_windows_overlap(&recording->windows, recording->start_time, recording->end_time)))
		return;
	struct ep_window span =
		ep_recording_narrow(recording, recording->start_time, recording->end_time);
	heap->origin = recording->start_time;
	heap->first = span.first - recording->start_time;
	heap->step_ns = (span.last - span.first) / EP_HEAP_STEPS + 1;
	heap->last = span.last;
	ep_vec_resize(&heap->steps, EP_HEAP_STEPS);
}

static size_t step_at(const struct ep_heap *heap, uint64_t time)
{
	uint64_t start = heap->origin + heap->first;
	return EP_MIN((time - EP_MIN(time, start)) / heap->step_ns, EP_HEAP_STEPS - 1);
}

static void raise_step(struct ep_heap_step *step, const struct ep_heap_step *other)
{
	if (!step->heap.bytes ||
	    ep_heap_level_at_least(other->heap) > ep_heap_level_at_least(step->heap))
		step->heap = other->heap.bytes ? other->heap : step->heap;
	step->resident = EP_MAX(step->resident, other->resident);
	step->anonymous = EP_MAX(step->anonymous, other->anonymous);
}

/* Call it before a value changes. */
static void hold_until(struct ep_heap *heap, uint64_t time)
{
	if (!heap->steps.count || time < heap->origin + heap->first)
		return;
	for (size_t i = step_at(heap, heap->since); i <= step_at(heap, time); i++)
		raise_step(&heap->steps.items[i], &heap->now);
	heap->since = EP_MAX(heap->since, time);
}

void ep_entry_show_place(ep_buffer *out, const struct ep_catalog *catalog,
			 const struct ep_stack_entry *entry)
{
	const struct ep_object *object =
		ep_frame_object(catalog, &catalog->frames.items[entry->frame]);
	if (entry->file && entry->line)
		ep_buffer_printf(out, "%s:%" PRIu32,
				 ep_basename(ep_catalog_string(catalog, entry->file)), entry->line);
	else
		ep_buffer_text(out, ep_catalog_string(catalog, object->label));
}

static struct ep_heap_site *site_of(struct ep_heap *heap, const struct ep_catalog *catalog,
				    uint32_t node)
{
	uint64_t *known = ep_map_at(&heap->sites_of_nodes, node);
	if (*known)
		return &heap->sites.items[*known - 1];
	uint32_t frame = catalog->nodes.items[ep_own_node(catalog, node) ?: node].frame;
	struct ep_stack_entry entry = ep_own_entry(catalog, frame, &heap->entries);
	EP_AUTO_BUFFER ep_buffer place = { 0 };
	ep_entry_show_place(&place, catalog, &entry);
	struct ep_heap_site site = { ep_pool_add_string(&heap->strings,
							ep_catalog_string(catalog, entry.label)),
				     ep_pool_add_string(&heap->strings, ep_buffer_string(&place)) };
	uint64_t *number = ep_map_at(&heap->site_numbers, ep_map_key(site.function, site.place));
	if (!*number) {
		ep_vec_push(&heap->sites, site);
		*number = heap->sites.count;
	}
	return &heap->sites.items[(*known = *number) - 1];
}

void ep_heap_add_sample(struct ep_heap *heap, const struct ep_catalog *catalog,
			const struct ep_sample *sample)
{
	const struct ep_block_change *change = sample->change;
	if (!change && ep_evsel_blocks(sample->evsel) != EP_BLOCKS_ALLOCATED)
		return;
	struct ep_heap_site *site = site_of(heap, catalog, sample->stack);
	int64_t bytes = (int64_t)ep_magnitude(sample->period);
	if (!change) {
		site->samples++;
		site->blocks += ep_block_count(bytes, sample->weight);
		site->bytes += (double)bytes;
		heap->blocks += ep_block_count(bytes, sample->weight);
		heap->bytes += (double)bytes;
		return;
	}
	if (change->is_free && change->lifetime < EP_SHORT_LIFE_NS) {
		site->brief_blocks += ep_block_count(bytes, sample->weight);
		site->brief_bytes += (double)bytes;
	}
	if (!heap->steps.count)
		return;
	hold_until(heap, sample->time);
	ep_heap_level_add(&heap->now.heap, sample->period, sample->weight);
	int64_t *sum = &site->changes[step_at(heap, sample->time) * EP_SITE_STEPS / EP_HEAP_STEPS];
	*sum = ep_add_signed(*sum, sample->period);
}

static void set_size(struct ep_map *by_pid, uint64_t *sum, uint32_t pid, uint64_t size)
{
	*sum += size - ep_map_get(by_pid, pid);
	*ep_map_at(by_pid, pid) = size;
	if (!size)
		ep_map_remove(by_pid, pid);
}

static void add_remark(struct ep_heap *heap, const char *text)
{
	size_t known = ep_pool_count(&heap->strings);
	uint32_t number = ep_pool_add_string(&heap->strings, text);
	if (number >= known && heap->unseen.count < EP_MAX_NOTES)
		ep_vec_push(&heap->unseen, number);
}

void ep_heap_add_record(struct ep_heap *heap, const struct ep_evlist *evlist,
			const struct ep_record *record)
{
	struct ep_heap_record news;
	if (record->type != EP_RECORD_HEAP || !ep_parse_heap(record, &news))
		return;
	uint64_t time = ep_record_time(evlist, record);
	heap->has_lost_frees |= news.kind == EP_HEAP_RECORD_LOSS;
	if (news.kind == EP_HEAP_RECORD_UNSEEN)
		add_remark(heap, news.text);
	if ((news.kind != EP_HEAP_RECORD_RESIDENT && news.kind != EP_HEAP_RECORD_EXIT) ||
	    time > heap->last)
		return;
	hold_until(heap, time);
	set_size(&heap->resident, &heap->now.resident, news.pid, news.first);
	set_size(&heap->anonymous, &heap->now.anonymous, news.pid, news.second);
}

void ep_heap_finish(struct ep_heap *heap)
{
	hold_until(heap, heap->last);
}

struct ep_heap_step ep_heap_highest(const struct ep_heap *heap, size_t from, size_t to)
{
	struct ep_heap_step highest = { 0 };
	for (size_t i = from; i < EP_MIN(to, heap->steps.count); i++)
		raise_step(&highest, &heap->steps.items[i]);
	return highest;
}

bool ep_heap_site_is_brief(const struct ep_heap *heap, const struct ep_heap_site *site)
{
	if (site->samples < FEWEST_SAMPLES || site->blocks < 100 ||
	    site->brief_blocks < 0.9 * site->blocks)
		return false;
	return site->blocks >= 0.1 * heap->blocks || site->bytes >= 0.1 * heap->bytes;
}

/* It looks at the second half of the time up to the site's highest level, so that neither a start
 * that loads data nor an end that frees it all gets in the way. A cache that fills up slows down,
 * and a table that is built once rises in one part only. A site that sets in later is judged from
 * then on. */
bool ep_heap_site_grows(const struct ep_heap *heap, const struct ep_heap_site *site,
			struct ep_growth *growth)
{
	double levels[EP_SITE_STEPS], level = 0;
	size_t top = 0;
	for (size_t i = 0; i < EP_SITE_STEPS; i++) {
		levels[i] = level += (double)site->changes[i];
		top = level > levels[top] ? i : top;
	}
	size_t onset = top;
	while (onset && levels[onset] > levels[top] / 50)
		onset--;
	size_t part = EP_MIN((top + 1) / 2, top - onset) / GROWTH_PARTS,
	       start = top - part * GROWTH_PARTS;
	double ns = (double)(top - start) * (double)heap->step_ns * EP_HEAP_STEPS / EP_SITE_STEPS;
	double rise = levels[top] - levels[start];
	if (site->samples < FEWEST_SAMPLES || top < EP_SITE_STEPS * 3 / 4 ||
	    ns < SHORTEST_GROWTH_NS || rise < levels[top] / 4 ||
	    levels[top] < 0.01 * (double)ep_heap_highest(heap, 0, SIZE_MAX).heap.bytes)
		return false;
	for (size_t at = start; at < top; at += part)
		if (levels[at + part] - levels[at] <= 0.25 * rise / GROWTH_PARTS)
			return false;
	*growth = (struct ep_growth){ rise * EP_NS_PER_SECOND / ns,
				      (uint64_t)EP_MIN(levels[top], 9e18) };
	return true;
}

void ep_heap_free(struct ep_heap *heap)
{
	ep_pool_free(&heap->strings);
	ep_vec_free(&heap->sites);
	ep_vec_free(&heap->steps);
	ep_vec_free(&heap->unseen);
	ep_map_free(&heap->resident);
	ep_map_free(&heap->anonymous);
	ep_map_free(&heap->site_numbers);
	ep_map_free(&heap->sites_of_nodes);
	ep_vec_free(&heap->entries);
}
