#include "report/profile.h"

#define RECENT_CONTEXTS 64

/* The indexes that only loading needs. */
struct loading {
	struct ep_profile *profile;
	struct ep_pool context_numbers;
	size_t context_size;			   /* Of the part that is in use. */
	uint32_t recent_contexts[RECENT_CONTEXTS]; /* By tid; from 1. */
	ep_u32_vec first_cells;			   /* By node; from 1. Most nodes have only one. */
	struct ep_map other_cells;		   /* By context and node; from 1. */
	struct ep_pool event_names;
};

static uint32_t find_context(struct loading *loading, uint32_t event,
			     const struct ep_sample *sample)
{
	struct ep_profile *profile = loading->profile;
	const struct ep_sort *sort = &profile->sort;
	uint32_t *recent = &loading->recent_contexts[(sample->tid * 3 + sample->cpu + event * 7) %
						     RECENT_CONTEXTS];
	const struct ep_context *guess = *recent ? &profile->contexts.items[*recent - 1] : NULL;
	bool same = guess && guess->event == event;
	struct ep_context context;
	context.event = event;
	for (size_t i = 0; i < sort->count; i++) {
		context.values[i] = sort->keys[i]->of_sample ? sort->keys[i]->of_sample(sample) : 0;
		same = same && context.values[i] == guess->values[i];
	}
	if (!same) {
		*recent = ep_pool_add(&loading->context_numbers, &context, loading->context_size);
		memcpy(ep_vec_at(&profile->contexts, *recent - 1), &context, loading->context_size);
	}
	return *recent - 1;
}

static uint32_t add_cell(struct ep_profile *profile, uint32_t context, uint32_t node)
{
	ep_vec_push(&profile->cells, { context, node });
	return (uint32_t)profile->cells.count;
}

static struct ep_cell *find_cell(struct loading *loading, uint32_t context, uint32_t node)
{
	struct ep_profile *profile = loading->profile;
	uint32_t *first = ep_vec_at(&loading->first_cells, node);
	if (!*first)
		*first = add_cell(profile, context, node);
	if (profile->cells.items[*first - 1].context == context)
		return &profile->cells.items[*first - 1];
	uint64_t *other = ep_map_at(&loading->other_cells, ep_map_key(context, node));
	if (!*other)
		*other = add_cell(profile, context, node);
	return &profile->cells.items[*other - 1];
}

/* The nth event of a name in one file is the nth of that name in another. */
static void match_events(struct loading *loading, struct ep_profile_file *file)
{
	struct ep_profile *profile = loading->profile;
	struct ep_map seen = { 0 };
	ep_vec_for(evsel, &file->recording->evlist.evsels) {
		uint32_t name = ep_pool_add_string(&profile->catalog.strings, (*evsel)->name);
		uint64_t key[] = { name, (*ep_map_at(&seen, name))++ };
		uint32_t event = ep_pool_add(&loading->event_names, key, sizeof(key)) - 1;
		if (event == profile->events.count)
			ep_vec_push(&profile->events, { .evsel = *evsel });
		ep_vec_push(&file->events, event);
	}
	ep_map_free(&seen);
}

static int load_file(struct loading *loading, struct ep_inputs *inputs, const char *path,
		     const struct ep_reader_options *options, struct ep_error *err)
{
	struct ep_profile *profile = loading->profile;
	struct ep_reader *reader = ep_inputs_open(inputs, path, &profile->catalog, *options, err);
	if (!reader)
		return -1;
	const struct ep_profile_file *before =
		profile->files.count ? ep_vec_last(&profile->files) : NULL;
	uint32_t first_run =
		before ? before->first_run + (uint32_t)before->recording->runs.count : 0;
	struct ep_profile_file *file = ep_vec_push(
		&profile->files, { path, reader, ep_reader_recording(reader), first_run });
	match_events(loading, file);

	struct ep_item item;
	int got;
	while ((got = ep_reader_next(reader, &item, err)) > 0) {
		if (item.kind != EP_ITEM_SAMPLE)
			continue;
		struct ep_sample renumbered;
		const struct ep_sample *sample = item.sample;
		if (first_run) {
			renumbered = *sample;
			renumbered.run += first_run;
			sample = &renumbered;
		}
		uint32_t context =
			find_context(loading, file->events.items[sample->evsel->index], sample);
		ep_weight_add(&find_cell(loading, context, sample->stack)->weight,
			      (struct ep_weight){ 1, sample->period });
	}
	return got;
}

static void sum_events(struct ep_profile *profile)
{
	const struct ep_catalog *catalog = &profile->catalog;
	ep_vec_for(cell, &profile->cells) {
		struct ep_profile_event *event =
			&profile->events.items[profile->contexts.items[cell->context].event];
		ep_weight_add(&event->weight, cell->weight);
		event->quality.stacks[catalog->nodes.items[cell->node].state] +=
			cell->weight.samples;
		if (!ep_frame_function(catalog, ep_node_frame(catalog, cell->node))->name)
			event->quality.unnamed += cell->weight.samples;
	}
	ep_vec_for(file, &profile->files) {
		for (size_t i = 0; i < file->events.count; i++) {
			struct ep_quality *quality =
				&profile->events.items[file->events.items[i]].quality;
			quality->lost = ep_add_saturating(quality->lost,
							  file->recording->totals.items[i].lost);
			quality->throttles += file->recording->totals.items[i].throttles;
		}
	}
}

int ep_profile_load(struct ep_profile *profile, struct ep_inputs *inputs,
		    const struct ep_profile_options *options, struct ep_error *err)
{
	*profile = (struct ep_profile){ .sort = options->sort };
	ep_catalog_init(&profile->catalog);
	struct ep_reader_options reading = { 0 };
	reading.lines = options->lines || ep_sort_needs_lines(&options->sort);
	reading.unused_fields = options->all_fields ? 0 : ~ep_sort_fields(&options->sort);

	struct loading loading = { profile,
				   .context_size = offsetof(struct ep_context, values) +
						   options->sort.count * sizeof(uint64_t) };
	int status = 0;
	for (size_t i = 0; status == 0 && i < inputs->paths.count; i++)
		status = load_file(&loading, inputs, inputs->paths.items[i], &reading, err);
	sum_events(profile);
	ep_pool_free(&loading.context_numbers);
	ep_vec_free(&loading.first_cells);
	ep_map_free(&loading.other_cells);
	ep_pool_free(&loading.event_names);
	return status;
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
	}
	ep_vec_free(&profile->files);
	ep_vec_free(&profile->events);
	ep_vec_free(&profile->contexts);
	ep_vec_free(&profile->cells);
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
