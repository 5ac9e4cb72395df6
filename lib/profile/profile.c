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
	ep_vec_for(event, &whole->events) {
		struct ep_quality quality = { .lost = event->quality.lost,
					      .throttles = event->quality.throttles,
					      .recorded = event->quality.recorded };
		ep_vec_push(&part->events, { event->evsel, { 0 }, quality, event->filtered_out });
	}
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

int ep_profile_conclude(const struct ep_profile *profile, struct ep_inputs *inputs)
{
	int status = EP_EXIT_OK;
	ep_vec_for(file, &profile->files)
		if (ep_inputs_conclude(inputs, file->path, file->recording) != EP_EXIT_OK)
			status = EP_EXIT_RECOVERED;
	return status;
}

void ep_profile_free(struct ep_profile *profile)
{
	ep_vec_for(file, &profile->files) {
		ep_reader_free(file->reader);
		ep_vec_free(&file->events);
		ep_vec_for(counts, &file->final_counts)
			ep_vec_free(&counts->values);
		ep_vec_free(&file->final_counts);
	}
	ep_vec_free(&profile->files);
	ep_profile_part_free(profile);
	ep_catalog_free(&profile->catalog);
}

struct ep_quality ep_profile_quality(const struct ep_profile *profile)
{
	struct ep_quality all = { 0 };
	ep_vec_for(event, &profile->events) {
		for (size_t state = 0; state < EP_STACK_STATES; state++)
			all.stacks[state] += event->quality.stacks[state];
		all.unnamed += event->quality.unnamed;
		all.lost = ep_add_saturating(all.lost, event->quality.lost);
		all.recorded += event->quality.recorded;
		all.throttles += event->quality.throttles;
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
