#include "lib/profile/merge.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define AHEAD 12 /* How many nodes early each step of a lookup is begun. */

/* The sum's number for each entry of the profile that is being added. */
struct translation {
	struct ep_merger *merger;
	struct ep_catalog *to;
	const struct ep_catalog *from; /* The sum's own, while that is being indexed. */
	ep_u32_vec strings, objects, functions, locations, frames, nodes, events;
};

/* Returns the number of the entry with this key. For a new key, that is `next`. */
static uint32_t intern(struct ep_table_index *index, const void *key, size_t size, size_t next)
{
	uint32_t number = ep_pool_add(&index->keys, key, size) - 1;
	if (number == index->entries.count)
		ep_vec_push(&index->entries, (uint32_t)next);
	return index->entries.items[number];
}

/* Appends the entry to the sum's table if its key is new, and yields its number there. While the
 * sum is being indexed, each entry keeps its number. */
#define ADD(t, table, key, entry)                                                           \
	({                                                                                  \
		bool indexing_ = (t)->from == (t)->to;                                      \
		size_t next_ = indexing_ ? (t)->table.count : (t)->to->table.count;         \
		uint32_t number_ = intern(&(t)->merger->table, &(key), sizeof(key), next_); \
		if (number_ == (t)->to->table.count)                                        \
			ep_vec_push(&(t)->to->table, entry);                                \
		ep_vec_push(&(t)->table, indexing_ ? (uint32_t)next_ : number_);            \
	})

static uint32_t string(struct translation *t, uint32_t number)
{
	return t->from == t->to ? number : *ep_vec_at(&t->strings, number);
}

static void add_strings(struct translation *t)
{
	for (uint32_t i = 0; i < ep_pool_count(&t->from->strings); i++) {
		struct ep_bytes text = ep_pool_get(&t->from->strings, i);
		ep_vec_push(&t->strings, ep_pool_add(&t->to->strings, text.data, text.size));
	}
}

static void add_objects(struct translation *t)
{
	for (size_t i = 0, count = t->from->objects.count; i < count; i++) {
		struct ep_object o = t->from->objects.items[i];
		o.path = string(t, o.path);
		o.name = string(t, o.name);
		o.label = string(t, o.label);
		o.problem = string(t, o.problem);
		uint64_t key[] = {
			o.kind,	   o.flags, o.path,    o.name,
			o.problem, o.base,  o.id.kind, XXH3_64bits(o.id.bytes, o.id.size)
		};
		ADD(t, objects, key, o);
	}
}

static void add_functions(struct translation *t)
{
	for (size_t i = 0, count = t->from->functions.count; i < count; i++) {
		struct ep_function f = t->from->functions.items[i];
		f.object = *ep_vec_at(&t->objects, f.object);
		f.name = string(t, f.name);
		f.label = string(t, f.label);
		f.parameters = string(t, f.parameters);
		f.linkage_name = string(t, f.linkage_name);
		f.unit = string(t, f.unit);
		f.folded = string(t, f.folded);
		f.file = string(t, f.file);
		f.long_label = string(t, f.long_label);
		uint64_t key[] = { ep_map_key(f.object, f.identity),
				   ep_map_key(f.name, f.parameters), f.start, f.size };
		ADD(t, functions, key, f);
	}
}

static void add_locations(struct translation *t)
{
	ep_vec_push(&t->locations, 0); /* "None", and not an entry of zeros. */
	for (size_t i = 1, count = t->from->locations.count; i < count; i++) {
		struct ep_location at = t->from->locations.items[i];
		at = (struct ep_location){ t->locations.items[at.caller],
					   string(t, at.function),
					   string(t, at.file),
					   at.line,
					   string(t, at.parameters),
					   at.function_line };
		ADD(t, locations, at, at);
	}
}

static void add_frames(struct translation *t)
{
	for (size_t i = 0, count = t->from->frames.count; i < count; i++) {
		struct ep_frame frame = t->from->frames.items[i];
		frame.function = t->functions.items[frame.function];
		frame.location = t->locations.items[frame.location];
		ADD(t, frames, frame, frame);
	}
}

static void add_attachments(struct translation *t)
{
	for (size_t i = 0, count = t->from->attachments.count; i < count; i++) {
		struct ep_attachment a = t->from->attachments.items[i];
		a.object = t->objects.items[a.object];
		a.path = string(t, a.path);
		uint64_t key[] = { a.kind, a.object, a.address, a.path,
				   XXH3_64bits(a.bytes.data, a.bytes.size) };
		size_t next = t->from == t->to ? i : t->to->attachments.count;
		if (intern(&t->merger->attachments, key, sizeof(key), next) ==
		    t->to->attachments.count)
			ep_catalog_attach(t->to, a);
	}
}

/* A node's hash is that of its whole stack, and so is known before its parent has been looked up.
 * frames translates the catalog's numbers into the sum's, unless it is NULL. */
static uint64_t *hash_nodes(const struct ep_merger *merger, const struct ep_catalog *catalog,
			    const uint32_t *frames)
{
	uint64_t *hashes =
		ep_alloc_zeroed(catalog->nodes.count + 2 * (size_t)AHEAD, sizeof(*hashes));
	for (size_t i = 0; i < catalog->nodes.count; i++) {
		struct ep_node node = catalog->nodes.items[i];
		uint64_t key = i < EP_FIRST_NODE ? i : frames ? frames[node.frame] : node.frame;
		hashes[i] = XXH3_64bits_withSeed(&key, sizeof(key),
						 hashes[node.parent] ^ (uintptr_t)merger);
	}
	return hashes;
}

static uint32_t *home_slot(const struct ep_merger *merger, uint64_t hash)
{
	return &merger->node_slots.items[hash & (merger->node_slots.count - 1)];
}

/* Nodes far outnumber all else, so their index holds only numbers, and finds the keys in the
 * catalog. */
static uint32_t *node_slot(const struct ep_merger *merger, uint64_t hash, uint32_t parent,
			   uint32_t frame)
{
	const struct ep_node *nodes = merger->catalog->nodes.items;
	for (;; hash++) {
		uint32_t *slot = home_slot(merger, hash);
		if (!*slot || (nodes[*slot].parent == parent && nodes[*slot].frame == frame))
			return slot;
	}
}

static void make_room_for_nodes(struct ep_merger *merger, size_t more)
{
	const struct ep_catalog *catalog = merger->catalog;
	size_t size = EP_MAX(merger->node_slots.count, 64);
	while (size <= 2 * catalog->nodes.count + more + more / 4)
		size *= 2;
	if (size == merger->node_slots.count)
		return;
	ep_vec_free(&merger->node_slots);
	ep_vec_resize(&merger->node_slots, size);
	EP_AUTO_FREE uint64_t *hashes = hash_nodes(merger, catalog, NULL);
	/* The first file may repeat a stack. What lies below a copy is never sought, and would only
	 * crowd the slots of the original. */
	EP_AUTO_FREE bool *is_copy = ep_alloc_zeroed(catalog->nodes.count, sizeof(*is_copy));
	for (uint32_t i = EP_FIRST_NODE; i < catalog->nodes.count; i++) {
		struct ep_node node = catalog->nodes.items[i];
		uint32_t *slot = node_slot(merger, hashes[i], node.parent, node.frame);
		is_copy[i] = *slot || is_copy[node.parent];
		if (!is_copy[i])
			*slot = i;
	}
}

static void add_nodes(struct translation *t)
{
	struct ep_merger *merger = t->merger;
	make_room_for_nodes(merger, t->from->nodes.count);
	EP_AUTO_FREE uint64_t *hashes = hash_nodes(merger, t->from, t->frames.items);
	for (uint32_t root = 0; root < EP_FIRST_NODE; root++)
		ep_vec_push(&t->nodes, root);
	for (size_t i = EP_FIRST_NODE; i < t->from->nodes.count; i++) {
		ep_prefetch(home_slot(merger, hashes[i + 2 * (size_t)AHEAD]));
		ep_prefetch(&t->to->nodes.items[*home_slot(merger, hashes[i + AHEAD])]);
		struct ep_node node = t->from->nodes.items[i];
		node.parent = t->nodes.items[node.parent];
		node.frame = t->frames.items[node.frame];
		uint32_t *slot = node_slot(merger, hashes[i], node.parent, node.frame);
		if (!*slot)
			*slot = ep_catalog_push_node(t->to, node);
		ep_vec_push(&t->nodes, *slot);
	}
}

static void add_tables(struct translation *t)
{
	add_objects(t);
	add_functions(t);
	add_locations(t);
	add_frames(t);
	add_attachments(t);
}

/* The nth event of a name and unit in one profile is the nth such in another. */
static void add_events(struct translation *t, const struct ep_profile *more)
{
	struct ep_profile *sum = t->merger->sum;
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	for (size_t i = 0, count = more->events.count; i < count; i++) {
		const struct ep_profile_event event = more->events.items[i];
		EP_AUTO_FREE char *meaning =
			ep_format("%s\n%s\n%a", event.evsel->name, ep_unit_name(event.evsel),
				  ep_value_scale(event.evsel));
		uint32_t name = ep_pool_add_string(&sum->catalog.strings, meaning);
		uint64_t key[] = { name, (*ep_map_at(&seen, name))++ };
		uint32_t number = intern(&t->merger->events, key, sizeof(key),
					 more == sum ? i : sum->events.count);
		ep_vec_push(&t->events, number);
		if (number == sum->events.count)
			ep_vec_push(&sum->events, event);
		else if (more != sum)
			ep_quality_add_losses(&sum->events.items[number].quality, &event.quality);
	}
}

static void add_cells(struct translation *t, const struct ep_profile *more)
{
	struct ep_cell_index *index = &t->merger->cells;
	EP_AUTO_FREE uint32_t *contexts = ep_alloc_zeroed(more->contexts.count, sizeof(*contexts));
	for (size_t i = 0; i < more->contexts.count; i++) {
		struct ep_context context = more->contexts.items[i];
		context.event = t->events.items[context.event];
		for (size_t key = 0; key < more->sort.count; key++)
			if (more->sort.keys[key]->of_sample &&
			    ep_sort_key_shows_string(more->sort.keys[key]))
				context.values[key] = string(t, (uint32_t)context.values[key]);
		contexts[i] = ep_cell_index_context(index, &context);
	}
	ep_vec_for(cell, &more->cells)
		ep_cell_index_add(index, contexts[cell->context], t->nodes.items[cell->node],
				  cell->weight);
}

static void add_files(struct translation *t, struct ep_profile *more)
{
	struct ep_profile *sum = t->merger->sum;
	ep_vec_for(file, &more->files) {
		ep_vec_for(event, &file->events)
			*event = t->events.items[*event];
		ep_vec_push(&sum->files, *file);
	}
	more->files.count = 0;
	ep_vec_for(evsel, &more->made_events.evsels)
		ep_vec_push(&sum->made_events.evsels, *evsel);
	more->made_events.evsels.count = 0;
	if (more->first_time && (!sum->first_time || more->first_time < sum->first_time))
		sum->first_time = more->first_time;
	sum->last_time = EP_MAX(sum->last_time, more->last_time);
}

static void free_translation(struct translation *t)
{
	ep_u32_vec *all[] = { &t->strings, &t->objects, &t->functions, &t->locations,
			      &t->frames,  &t->nodes,	&t->events };
	for (size_t i = 0; i < EP_ARRAY_LEN(all); i++)
		ep_vec_free(all[i]);
}

static void index_sum(struct ep_merger *merger)
{
	EP_CLEANUP(free_translation)
	struct translation t = { merger, merger->catalog, merger->catalog };
	add_tables(&t);
	if (merger->sum) {
		add_events(&t, merger->sum);
		ep_cell_index_reopen(&merger->cells, merger->sum);
	}
	merger->is_indexed = true;
}

static void add_catalog(struct translation *t)
{
	if (!t->merger->is_indexed)
		index_sum(t->merger);
	add_strings(t);
	add_tables(t);
	add_nodes(t);
}

void ep_merger_add_catalog(struct ep_merger *merger, const struct ep_catalog *catalog,
			   struct ep_catalog_numbers *numbers)
{
	EP_CLEANUP(free_translation)
	struct translation t = { merger, merger->catalog, catalog };
	add_catalog(&t);
	ep_catalog_numbers_free(numbers);
	*numbers = (struct ep_catalog_numbers){ t.frames, t.nodes };
	t.frames = t.nodes = (ep_u32_vec){ 0 };
}

void ep_catalog_numbers_free(struct ep_catalog_numbers *numbers)
{
	ep_vec_free(&numbers->frames);
	ep_vec_free(&numbers->nodes);
}

void ep_merger_add(struct ep_merger *merger, struct ep_profile *more)
{
	struct ep_profile *sum = merger->sum;
	merger->catalog = &sum->catalog;
	if (!sum->catalog.nodes.count) {
		*sum = *more;
		*more = (struct ep_profile){ 0 };
		return;
	}
	EP_CLEANUP(free_translation)
	struct translation t = { merger, &sum->catalog, &more->catalog };
	add_catalog(&t);
	add_events(&t, more);
	add_cells(&t, more);
	add_files(&t, more);
	ep_profile_free(more);
}

void ep_merger_finish(struct ep_merger *merger)
{
	if (!merger->is_indexed)
		return;
	struct ep_table_index *all[] = { &merger->objects, &merger->functions,	 &merger->locations,
					 &merger->frames,  &merger->attachments, &merger->events };
	for (size_t i = 0; i < EP_ARRAY_LEN(all); i++) {
		ep_pool_free(&all[i]->keys);
		ep_vec_free(&all[i]->entries);
	}
	ep_vec_free(&merger->node_slots);
	if (merger->sum)
		ep_cell_index_finish(&merger->cells);
}
