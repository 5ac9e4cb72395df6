#include "lib/profile/merge.h"
#include "tests/support/unit.h"

#define SAMPLES 300
#define MOST_PARTS 7

/* A sample, as a seed from which its event, command, stack and period follow. */
typedef uint64_t sample_seed;

static struct ep_evlist evlist;

static uint32_t add_frame(struct ep_catalog *catalog, uint64_t choice)
{
	static const char *const objects[] = { "app", "libc.so.6" }, *const names[] = { "f", "g",
											"" };
	const char *object = objects[choice % 2];
	uint32_t function = ep_catalog_add_function(
		catalog,
		ep_catalog_add_object(catalog, &(struct ep_dso_info){ .kind = EP_OBJECT_FILE,
								      .path = object,
								      .name = object }),
		ep_pool_add_string(&catalog->strings, names[choice / 2 % 3]), 0x40, 8);
	uint32_t file = ep_pool_add_string(&catalog->strings, "a.c");
	ep_vec_push(&catalog->locations, { .file = file, .line = choice / 6 % 2 });
	ep_vec_push(&catalog->locations,
		    { (uint32_t)catalog->locations.count - 1,
		      ep_pool_add_string(&catalog->strings, "inlined"), file, 9 });
	ep_vec_push(&catalog->frames,
		    { 0x44, function, (uint32_t)catalog->locations.count - 1 - choice / 12 % 2 });
	return (uint32_t)catalog->frames.count - 1;
}

/* Nothing in it is shared, and its numbers follow the order of the samples. */
static struct ep_profile profile_of(const sample_seed *seeds, size_t count)
{
	struct ep_profile profile = { 0 };
	ep_catalog_init(&profile.catalog);
	ep_sort_parse(&profile.sort, "comm,symbol", &(struct ep_error){ 0 });
	for (size_t i = 0; i < 2; i++)
		ep_vec_push(&profile.events,
			    { evlist.evsels.items[(i + count) % 2], .quality.lost = count });
	struct ep_cell_index index = { &profile };
	for (size_t i = 0; i < count; i++) {
		uint64_t state = seeds[i];
		uint32_t node = ep_test_random(&state) % 2;
		for (uint64_t depth = 1 + ep_test_random(&state) % 3; depth--;)
			node = ep_catalog_add_node(
				&profile.catalog, node,
				add_frame(&profile.catalog, ep_test_random(&state)));
		struct ep_context context = { (ep_test_random(&state) + count) % 2 };
		context.values[0] = ep_pool_add_string(&profile.catalog.strings,
						       ep_test_random(&state) % 2 ? "sh" : "make");
		ep_cell_index_add(&index, ep_cell_index_context(&index, &context), node,
				  (struct ep_weight){ 1, ep_test_random(&state) % 100 });
	}
	ep_cell_index_finish(&index);
	return profile;
}

static char *describe(const struct ep_profile *profile, const struct ep_cell *cell)
{
	const struct ep_catalog *catalog = &profile->catalog;
	const struct ep_context *context = &profile->contexts.items[cell->context];
	ep_buffer text = { 0 };
	ep_buffer_printf(&text, "%s %s %u", profile->events.items[context->event].evsel->name,
			 ep_catalog_string(catalog, (uint32_t)context->values[0]),
			 catalog->nodes.items[cell->node].state);
	ep_stack_entries entries = { 0 };
	ep_catalog_expand_stack(catalog, cell->node, true, &entries);
	ep_vec_for(entry, &entries)
		ep_buffer_printf(
			&text, " %s:%s:%u",
			ep_catalog_string(
				catalog,
				ep_frame_object(catalog, &catalog->frames.items[entry->frame])
					->name),
			ep_catalog_string(catalog, entry->label), entry->line);
	ep_vec_free(&entries);
	return ep_buffer_string(&text);
}

/* Adds each stack's weight to its sum, or takes it away. */
static void add_weights(struct ep_pool *stacks, struct ep_map *sums,
			const struct ep_profile *profile, int sign)
{
	ep_vec_for(cell, &profile->cells) {
		EP_AUTO_FREE char *text = describe(profile, cell);
		uint64_t weight = cell->weight.samples << 32 | cell->weight.period;
		*ep_map_at(sums, ep_pool_add_string(stacks, text)) += sign > 0 ? weight : -weight;
	}
}

static struct ep_profile merged_in_parts(sample_seed *seeds, uint64_t *state)
{
	for (size_t i = SAMPLES; i > 1; i--) {
		size_t other = ep_test_random(state) % i;
		sample_seed seed = seeds[other];
		seeds[other] = seeds[i - 1];
		seeds[i - 1] = seed;
	}
	struct ep_profile sum = { 0 };
	struct ep_merger merger = { &sum };
	for (size_t done = 0, parts = 0, size; done < SAMPLES; done += size) {
		size = ++parts == MOST_PARTS ? SAMPLES - done
					     : ep_test_random(state) % (SAMPLES - done + 1);
		struct ep_profile part = profile_of(seeds + done, size);
		ep_merger_add(&merger, &part);
	}
	ep_merger_finish(&merger);
	return sum;
}

EP_TEST(any_split_in_any_order_gives_the_same_profile)
{
	ep_evlist_add(&evlist, "cycles");
	ep_evlist_add(&evlist, "faults");
	uint64_t state = 1;
	sample_seed seeds[SAMPLES];
	for (size_t i = 0; i < SAMPLES; i++)
		seeds[i] = ep_test_random(&state);
	EP_CLEANUP(ep_profile_free) struct ep_profile whole = profile_of(seeds, SAMPLES);
	for (int round = 0; round < 200; round++) {
		EP_CLEANUP(ep_profile_free) struct ep_profile sum = merged_in_parts(seeds, &state);
		EP_CLEANUP(ep_pool_free) struct ep_pool stacks = { 0 };
		EP_CLEANUP(ep_map_free) struct ep_map sums = { 0 };
		add_weights(&stacks, &sums, &whole, 1);
		add_weights(&stacks, &sums, &sum, -1);
		ck_assert(!ep_map_next_pointer(&sums, &(size_t){ 0 }));
		ck_assert_uint_eq(sum.events.count, 2);
		ck_assert_uint_eq(ep_profile_samples(&sum), SAMPLES);
		ck_assert_uint_eq(ep_profile_quality(&sum).lost, 2 * (uint64_t)SAMPLES);
	}
	ep_evlist_free(&evlist);
}

EP_TEST(a_copy_adds_no_entry)
{
	ep_evlist_add(&evlist, "cycles");
	ep_evlist_add(&evlist, "faults");
	const sample_seed seeds[] = { 1, 2, 3, 4, 5, 6 };
	EP_CLEANUP(ep_profile_free) struct ep_profile sum = { 0 };
	struct ep_merger merger = { &sum };
	size_t sizes[5];
	for (size_t i = 0; i < EP_ARRAY_LEN(sizes); i++) {
		struct ep_profile copy = profile_of(seeds, EP_ARRAY_LEN(seeds));
		ep_merger_add(&merger, &copy);
		const struct ep_catalog *c = &sum.catalog;
		sizes[i] = c->objects.count + c->functions.count + c->locations.count +
			   c->frames.count + c->nodes.count;
	}
	ep_merger_finish(&merger);
	ck_assert_uint_eq(sizes[4], sizes[1]);
	ep_evlist_free(&evlist);
}
