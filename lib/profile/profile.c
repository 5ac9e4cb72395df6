#include "lib/base/number.h"
#include "lib/event/hybrid.h"
#include "lib/profile/cells.h"

void ep_profile_part(struct ep_profile *part, const struct ep_profile *whole, size_t key_count,
		     bool (*keep)(const void *context, const struct ep_cell *cell),
		     const void *context)
{
	*part = (struct ep_profile){ .catalog = whole->catalog,
				     .sort = whole->sort,
				     .time_quantum_ns = whole->time_quantum_ns,
				     .by_branch = whole->by_branch,
				     .files = whole->files };
	part->sort.count = key_count;
	ep_vec_for(event, &whole->events)
		ep_vec_push(&part->events, *event);
	struct ep_cell_index index = { part };
	ep_vec_for(cell, &whole->cells)
		if (keep(context, cell))
			ep_cell_index_add(&index,
					  ep_cell_index_context(
						  &index, &whole->contexts.items[cell->context]),
					  cell->node, cell->weight);
	ep_cell_index_finish(&index);
}

void ep_profile_part_free(struct ep_profile *part)
{
	ep_vec_free(&part->events);
	ep_vec_free(&part->contexts);
	ep_vec_free(&part->cells);
}

void ep_profile_free(struct ep_profile *profile)
{
	ep_vec_for(file, &profile->files) {
		ep_recording_free(file->recording);
		free(file->recording);
		ep_vec_free(&file->events);
		ep_vec_for(counts, &file->final_counts)
			ep_vec_free(&counts->values);
		ep_vec_free(&file->final_counts);
	}
	ep_vec_free(&profile->files);
	ep_profile_part_free(profile);
	ep_waits_free(&profile->waits);
	ep_processes_free(&profile->processes);
	ep_catalog_free(&profile->catalog);
	ep_evlist_free(&profile->made_events);
	*profile = (struct ep_profile){ 0 };
}

static struct ep_evsel *copy_evsel(struct ep_profile *profile, struct ep_profile_event *event)
{
	struct ep_evsel *copy = ep_evlist_add_copy(&profile->made_events, event->evsel);
	copy->index = event->evsel->index;
	copy->leader = event->evsel->leader;
	event->evsel = copy;
	return copy;
}

/* Moves each event's samples to the event firsts[] names, and removes those that are left empty. */
static void join_events(struct ep_profile *profile, const uint32_t *firsts)
{
	struct ep_profile_event *events = profile->events.items;
	EP_AUTO_FREE uint32_t *places = ep_alloc_zeroed(profile->events.count, sizeof(*places));
	uint32_t kept = 0;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		places[i] = firsts[i] == i ? kept++ : places[firsts[i]];
		if (firsts[i] == i)
			events[places[i]] = events[i];
		else
			ep_quality_add_losses(&events[places[i]].quality, &events[i].quality);
	}
	if (kept == profile->events.count)
		return;
	profile->events.count = kept;
	ep_vec_for(context, &profile->contexts)
		context->event = places[context->event];
	ep_vec_for(file, &profile->files)
		ep_vec_for(event, &file->events)
			*event = places[*event];
	struct ep_cell_index index;
	ep_cell_index_reopen(&index, profile);
	ep_cell_index_finish(&index);
}

void ep_profile_join_kinds_of_core(struct ep_profile *profile, bool always)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool names = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 }, sets = { 0 };
	EP_AUTO_FREE uint32_t *firsts = ep_alloc_zeroed(profile->events.count, sizeof(*firsts));
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct ep_profile_event *event = &profile->events.items[i];
		EP_AUTO_FREE char *pmu = ep_evsel_core_pmu(event->evsel);
		firsts[i] = i;
		if (!pmu || event->filtered_out || !(always || event->weight.samples))
			continue;
		EP_AUTO_FREE char *text = ep_evsel_name_without_pmu(event->evsel);
		uint32_t name = ep_pool_add_string(&names, text);
		/* An event that was typed twice stays two. */
		uint64_t nth =
			(*ep_map_at(&seen, ep_map_key(name, ep_pool_add_string(&names, pmu))))++;
		uint64_t *first = ep_map_at(&sets, ep_map_key(name, (uint32_t)nth));
		*first = *first ? *first : i + 1;
		firsts[i] = (uint32_t)*first - 1;
		if (firsts[i] != i) {
			struct ep_evsel *joined =
				copy_evsel(profile, &profile->events.items[firsts[i]]);
			free(joined->name);
			joined->name = ep_strdup(text);
		}
	}
	join_events(profile, firsts);
}

void ep_profile_weigh_samples(struct ep_profile *profile)
{
	ep_vec_for(cell, &profile->cells)
		cell->weight.period = (int64_t)cell->weight.samples;
	ep_vec_for(event, &profile->events) {
		event->weight.period = (int64_t)event->weight.samples;
		event->whole = event->weight;
		struct ep_evsel *counted = copy_evsel(profile, event);
		ep_evsel_set_measure(counted, ep_measure(counted));
		counted->measure.unit = EP_UNIT_COUNT;
		counted->scale = 1;
		free(counted->unit);
		counted->unit = NULL;
	}
}

size_t ep_profile_choose_event(const struct ep_profile *profile, const char *output_holds,
			       struct ep_notes *notes)
{
	size_t chosen = 0;
	while (chosen + 1 < profile->events.count && !profile->events.items[chosen].weight.samples)
		chosen++;
	const struct ep_profile_event *event = &profile->events.items[chosen];
	uint64_t others = ep_profile_samples(profile) - event->weight.samples;
	if (others)
		ep_note(notes,
			"%s one event, here %s; choose another with --event for the %s sample%s "
			"left out",
			output_holds, event->evsel->name, ep_show_count(others).text,
			others == 1 ? "" : "s");
	return chosen;
}

const struct ep_header *ep_profile_run_header(const struct ep_profile *profile, uint64_t run)
{
	const struct ep_profile_file *file = profile->files.items;
	for (size_t count = profile->files.count, half; (half = count / 2); count -= half)
		if (file[half].first_run <= run)
			file += half;
	return ep_run_header(file->recording, run - file->first_run);
}

struct ep_quality ep_profile_quality(const struct ep_profile *profile)
{
	struct ep_quality all = { 0 };
	ep_vec_for(event, &profile->events) {
		for (size_t state = 0; state < EP_STACK_STATES; state++)
			all.stacks[state] += event->quality.stacks[state];
		all.unnamed += event->quality.unnamed;
		all.unnamed_in_files += event->quality.unnamed_in_files;
		ep_quality_add_losses(&all, &event->quality);
	}
	return all;
}

uint64_t ep_profile_samples(const struct ep_profile *profile)
{
	uint64_t samples = 0;
	ep_vec_for(event, &profile->events)
		samples += event->weight.samples;
	return samples;
}
