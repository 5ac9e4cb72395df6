#include "lib/profile/profile.h"

#include "lib/base/number.h"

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
	ep_heap_free(&profile->heap);
	ep_waits_free(&profile->waits);
	ep_processes_free(&profile->processes);
	ep_catalog_free(&profile->catalog);
	ep_evlist_free(&profile->made_events);
	*profile = (struct ep_profile){ 0 };
}

struct ep_evsel *ep_profile_copy_evsel(struct ep_profile *profile, struct ep_profile_event *event)
{
	struct ep_evsel *copy = ep_evlist_add_copy(&profile->made_events, event->evsel);
	copy->index = event->evsel->index;
	copy->leader = event->evsel->leader;
	event->evsel = copy;
	return copy;
}

void ep_profile_weigh_samples(struct ep_profile *profile)
{
	ep_vec_for(cell, &profile->cells)
		cell->weight.period = (int64_t)cell->weight.samples;
	ep_vec_for(event, &profile->events) {
		event->weight.period = (int64_t)event->weight.samples;
		event->whole = event->weight;
		struct ep_evsel *counted = ep_profile_copy_evsel(profile, event);
		ep_evsel_set_measure(counted, ep_measure(counted));
		counted->measure.unit = EP_UNIT_COUNT;
		counted->measure.blocks = EP_BLOCKS_NONE;
		counted->scale = 1;
		free(counted->unit);
		counted->unit = NULL;
	}
}

size_t ep_profile_main_event(const struct ep_profile *profile)
{
	ep_vec_for(event, &profile->events)
		if (event->is_preferred && event->weight.samples)
			return (size_t)(event - profile->events.items);
	size_t chosen = 0;
	while (chosen + 1 < profile->events.count && !profile->events.items[chosen].weight.samples)
		chosen++;
	return chosen;
}

size_t ep_profile_choose_event(const struct ep_profile *profile, const char *output_holds,
			       struct ep_notes *notes)
{
	size_t chosen = ep_profile_main_event(profile);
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
