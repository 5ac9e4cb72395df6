#include "lib/profile/waits.h"

#include "lib/profile/blocking.h"
#include "lib/profile/own.h"

#define POOL_THREADS 4

enum sighting {
	IN_PLACE,
	IN_STACK
};

void ep_waits_begin_file(struct ep_waits *waits, const struct ep_recording *recording)
{
	ep_map_free(&waits->described);
	waits->has_event |= ep_evlist_any(&recording->evlist, ep_evsel_has_waits);
	waits->has_wakers |= ep_evlist_any(&recording->evlist, ep_evsel_has_wakers);
}

static uint32_t keep(struct ep_waits *waits, const char *text)
{
	return ep_pool_add_string(&waits->strings, text);
}

static uint32_t keep_stack(struct ep_waits *waits, const struct ep_catalog *catalog, uint32_t node)
{
	const char *marker = ep_stack_state_marker(catalog->nodes.items[node].state);
	waits->text.count = 0;
	if (marker)
		ep_buffer_put(&waits->text, marker, strlen(marker) + 1);
	ep_catalog_expand_stack(catalog, node, true, &waits->entries);
	for (size_t i = waits->entries.count; i--;) {
		const struct ep_stack_entry *entry = &waits->entries.items[i];
		const char *label = ep_catalog_string(catalog, entry->label);
		/* The call that it blocked in says all that the kernel's frames would. */
		if (!ep_object_is_kernel(
			    ep_frame_object(catalog, &catalog->frames.items[entry->frame])->kind) ||
		    !waits->text.count)
			ep_buffer_put(&waits->text, label, strlen(label) + 1);
	}
	return ep_pool_add(&waits->strings, waits->text.items, waits->text.count);
}

struct description {
	uint32_t stack, function, call;
};

static struct description describe(struct ep_waits *waits, struct ep_catalog *catalog,
				   uint32_t node)
{
	struct description found;
	uint64_t number = ep_map_get(&waits->described, node);
	if (number) {
		memcpy(&found, ep_pool_get(&waits->strings, (uint32_t)number).data, sizeof(found));
		return found;
	}
	found.stack = keep_stack(waits, catalog, node);
	found.function = keep(waits, ep_own_function(catalog, node));
	found.call = keep(waits, ep_blocked_in(catalog, node));
	*ep_map_at(&waits->described, node) = ep_pool_add(&waits->strings, &found, sizeof(found));
	return found;
}

static uint32_t thread_number(struct ep_waits *waits, uint32_t run, uint32_t pid, uint32_t tid)
{
	uint64_t *number = ep_map_at(&waits->thread_numbers, ep_map_key(run, tid));
	if (!*number) {
		ep_vec_push(&waits->threads, { .pid = pid, .tid = tid, .first = UINT64_MAX });
		*number = waits->threads.count;
	}
	return (uint32_t)*number - 1;
}

static void see_thread(struct ep_thread_time *thread, uint32_t run, uint64_t end, uint64_t length)
{
	thread->run = run;
	thread->first = EP_MIN(thread->first, end - EP_MIN(end, length));
	thread->last = EP_MAX(thread->last, end);
}

static bool is_first_sighting(struct ep_waits *waits, enum sighting kind, uint32_t number,
			      uint32_t thread)
{
	return !(*ep_map_at(&waits->seen, ep_map_key(2 * number + kind, thread)))++;
}

static void add_to_place(struct ep_waits *waits, struct ep_wait *wait, uint32_t thread)
{
	uint32_t key[] = { wait->comm, waits->last_function, waits->last_call };
	wait->place = ep_pool_add(&waits->place_keys, key, sizeof(key)) - 1;
	struct ep_wait_place *place = ep_vec_at(&waits->places, wait->place);
	if (!place->count++)
		*place = (struct ep_wait_place){ key[0], key[1], key[2], 1 };
	place->total = ep_add_saturating(place->total, wait->duration);
	place->longest = EP_MAX(place->longest, wait->duration);
	place->threads += is_first_sighting(waits, IN_PLACE, wait->place, thread);
	if (!wait->has_waker)
		return;
	uint64_t *time =
		ep_map_at(&waits->waker_times, ep_map_key(wait->place, wait->waker_function));
	if ((*time += wait->duration) > place->waker_ns) {
		place->waker = wait->waker_function;
		place->waker_ns = *time;
	}
}

static void add_to_stack(struct ep_waits *waits, const struct ep_wait *wait, uint32_t thread)
{
	uint64_t *number = ep_map_at(&waits->stack_numbers, ep_map_key(wait->stack, wait->place));
	*number = *number ?: waits->stacks.count + 1;
	struct ep_wait_stack *stack = ep_vec_at(&waits->stacks, *number - 1);
	stack->threads += is_first_sighting(waits, IN_STACK, (uint32_t)*number, thread);
	size_t at = EP_MIN(stack->count, EP_WAITS_PER_STACK);
	stack->count++;
	for (; at && stack->longest[at - 1].duration < wait->duration; at--)
		if (at < EP_WAITS_PER_STACK)
			stack->longest[at] = stack->longest[at - 1];
	if (at < EP_WAITS_PER_STACK)
		stack->longest[at] = *wait;
}

void ep_waits_finish(struct ep_waits *waits)
{
	if (!waits->has_last)
		return;
	add_to_place(waits, &waits->last, waits->last_thread);
	add_to_stack(waits, &waits->last, waits->last_thread);
	waits->has_last = false;
}

void ep_waits_add_sample(struct ep_waits *waits, struct ep_catalog *catalog,
			 const struct ep_sample *sample, uint32_t run,
			 const struct ep_recording *recording)
{
	bool is_wait = ep_evsel_has_waits(sample->evsel);
	if (!waits->has_event || (!is_wait && sample->evsel->index))
		return;
	uint32_t number = thread_number(waits, run, sample->pid, sample->tid);
	struct ep_thread_time *thread = &waits->threads.items[number];
	thread->comm = keep(waits, ep_catalog_string(catalog, sample->comm));
	uint64_t *sum = is_wait ? &thread->blocked : &thread->sampled;
	uint64_t length =
		ep_evsel_counts_time(sample->evsel) ? (uint64_t)EP_MAX(sample->period, 0) : 0;
	*sum = ep_add_saturating(*sum, length);
	see_thread(thread, sample->run, sample->time, length);
	if (!is_wait)
		return;
	struct description at = describe(waits, catalog, sample->stack);
	uint64_t start = ep_sample_start(sample);
	const struct ep_header *header = ep_run_header(recording, sample->run);
	struct ep_wait wait = { start - EP_MIN(start, recording->start_time),
				length,
				ep_has_time_of_day(header) ? ep_instant_of(header, start) : 0,
				thread->comm,
				sample->tid,
				at.stack };
	const struct ep_waker *waker = sample->waker;
	if (waker) {
		struct description by = describe(waits, catalog, waker->stack);
		wait.has_waker = true;
		wait.waker_comm = keep(waits, ep_catalog_string(catalog, waker->comm));
		wait.waker_tid = waker->tid;
		wait.waker_stack = by.stack;
		wait.waker_function = by.function;
		wait.runnable_ns = sample->time - EP_MIN(sample->time, EP_MAX(waker->time, start));
	}
	if (!ep_sample_count(sample) && waits->has_last && waits->last_thread == number) {
		waits->last.duration += wait.duration;
		waits->last.runnable_ns += wait.runnable_ns;
		return;
	}
	ep_waits_finish(waits);
	waits->last = wait;
	waits->last_thread = number;
	waits->last_function = at.function;
	waits->last_call = at.call;
	waits->has_last = true;
}

static uint64_t part_of(uint64_t value, uint64_t part, uint64_t whole)
{
	return part < whole ? (uint64_t)((double)value * (double)part / (double)whole) : value;
}

/* A record sums up the time before it, of which a window may hold only a part. */
void ep_waits_add_record(struct ep_waits *waits, const struct ep_record *record, uint32_t run,
			 uint32_t run_in_file, const struct ep_recording *recording)
{
	struct ep_thread_time_record time;
	if (record->type != EP_RECORD_THREAD_TIME || !ep_parse_thread_time(record, &time))
		return;
	uint32_t number = thread_number(waits, run, time.pid, time.tid);
	struct ep_thread_time *thread = &waits->threads.items[number];
	uint64_t end = ep_record_trailer(&recording->evlist, record).time;
	uint64_t length = EP_MIN(ep_add_saturating(time.running_ns, time.runnable_ns), end);
	uint64_t inside = ep_windows_length(&recording->windows, end - length, end, run_in_file);
	thread->running =
		ep_add_saturating(thread->running, part_of(time.running_ns, inside, length));
	thread->runnable =
		ep_add_saturating(thread->runnable, part_of(time.runnable_ns, inside, length));
	thread->is_timed = true;
	see_thread(thread, run_in_file, end, length);
}

/* Only waits are cut exactly. The other states share the time that those leave of the windows. */
void ep_waits_end_file(struct ep_waits *waits, const struct ep_recording *recording)
{
	for (size_t i = waits->ended_threads; recording->windows.count && i < waits->threads.count;
	     i++) {
		struct ep_thread_time *thread = &waits->threads.items[i];
		/* A record's time may have been spent before the waits that precede it. */
		uint64_t spent = ep_add_saturating(thread->running, thread->runnable);
		see_thread(thread, thread->run, thread->last,
			   ep_add_saturating(spent, thread->blocked));
		uint64_t left = ep_windows_length(&recording->windows, thread->first, thread->last,
						  thread->run);
		left -= EP_MIN(left, thread->blocked);
		/* Samples are finer than the records' steps. */
		thread->running = thread->sampled =
			EP_MIN(thread->sampled ?: thread->running, left);
		thread->runnable = EP_MIN(thread->runnable, left - thread->running);
	}
	waits->ended_threads = waits->threads.count;
}

static int longer_first(const void *left, const void *right)
{
	const struct ep_wait *a = left, *b = right;
	return a->duration != b->duration ? EP_COMPARE(b->duration, a->duration)
					  : EP_COMPARE(a->start, b->start);
}

void ep_waits_longest(const struct ep_waits *waits, size_t most, ep_wait_vec *longest)
{
	ep_vec_for(stack, &waits->stacks) {
		bool is_pool = stack->threads >= POOL_THREADS;
		size_t shown = is_pool ? 1 : EP_MIN(stack->count, EP_WAITS_PER_STACK);
		for (size_t i = 0; i < shown; i++)
			ep_vec_push(longest, stack->longest[i]);
		ep_vec_last(longest)->alike = stack->count - shown;
		ep_vec_last(longest)->alike_threads = stack->threads;
	}
	ep_vec_sort(longest, longer_first);
	longest->count = EP_MIN(longest->count, most);
}

void ep_waits_free(struct ep_waits *waits)
{
	ep_pool_free(&waits->strings);
	ep_pool_free(&waits->place_keys);
	ep_vec_free(&waits->places);
	ep_vec_free(&waits->stacks);
	ep_vec_free(&waits->threads);
	ep_map_free(&waits->stack_numbers);
	ep_map_free(&waits->thread_numbers);
	ep_map_free(&waits->seen);
	ep_map_free(&waits->waker_times);
	ep_map_free(&waits->described);
	ep_vec_free(&waits->entries);
	ep_buffer_free(&waits->text);
}
