#include "format/import/builder.h"

#include <fnmatch.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/evp/definitions.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

#define UNKNOWN "[unknown]"
#define KERNEL "[kernel.kallsyms]"
#define MAX_PATH 4095
#define MAX_EVENT_NAME 255
/* The limit on entries is the first, and the second for each byte of the file. */
#define LEAST_ENTRIES 2000000
#define ENTRIES_PER_BYTE 8
#define NODES_PER_ENTRY 12 /* Any other entry takes the memory of so many nodes. */

enum table {
	OBJECTS,
	FUNCTIONS,
	LOCATIONS,
	FRAMES
};

struct ep_evsel *ep_builder_add_event(struct ep_builder *builder, const char *name,
				      struct ep_measure measure)
{
	struct ep_evlist *evlist = &builder->context.recording->evlist;
	EP_AUTO_FREE char *cut = ep_strndup(name, MAX_EVENT_NAME);
	struct ep_evsel *evsel = ep_evlist_add(evlist, cut);
	evsel->attr.type = PERF_TYPE_SOFTWARE;
	evsel->attr.config = measure.unit == EP_UNIT_NANOSECONDS ? PERF_COUNT_SW_CPU_CLOCK
								 : PERF_COUNT_SW_BPF_OUTPUT;
	evsel->attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	evsel->attr.sample_id_all = 1;
	measure.losses_unknown = true;
	ep_evsel_set_measure(evsel, measure);
	ep_evlist_add_id(evlist, evsel, evsel->index + 1);
	return evsel;
}

uint32_t ep_builder_string(struct ep_builder *builder, const char *text)
{
	return ep_pool_add(&builder->context.catalog->strings, text,
			   strnlen(text, EP_MAX_STRING_SIZE));
}

/* The place of an entry's number, which is 0 while it has none. */
static uint32_t *entry(struct ep_builder *builder, enum table table, uint64_t a, uint64_t b,
		       uint64_t c)
{
	uint64_t key[] = { table, a, b, c };
	return ep_vec_at(&builder->by_key, ep_pool_add(&builder->keys, key, sizeof(key)));
}

static enum ep_object_kind kind_of(const char *path)
{
	static const struct {
		const char *pattern;
		enum ep_object_kind kind;
	} kinds[] = {
		{ "\\[kernel.kallsyms]*", EP_OBJECT_KERNEL },
		{ "*/vmlinux*", EP_OBJECT_KERNEL },
		{ "*.ko", EP_OBJECT_MODULE },
		{ "*.ko.*", EP_OBJECT_MODULE },
		{ "\\[vdso]", EP_OBJECT_VDSO },
		{ "*/perf-[0-9]*.map", EP_OBJECT_JIT },
		{ "*/jitted-[0-9]*.so", EP_OBJECT_JIT },
		{ "\\[JIT]*", EP_OBJECT_JIT },
		{ "<*>", EP_OBJECT_INTERPRETED },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(kinds); i++)
		if (fnmatch(kinds[i].pattern, path, 0) == 0)
			return kinds[i].kind;
	return ep_runtime_has_source(path) ? EP_OBJECT_INTERPRETED : EP_OBJECT_FILE;
}

uint32_t ep_builder_object(struct ep_builder *builder, struct ep_dso_info info)
{
	bool is_known = info.path && *info.path && strcmp(info.path, UNKNOWN) != 0;
	struct ep_catalog *catalog = builder->context.catalog;
	uint32_t path =
		is_known ? ep_pool_add(&catalog->strings, info.path, strnlen(info.path, MAX_PATH))
			 : 0;
	uint32_t *known =
		entry(builder, OBJECTS, path, info.kind, XXH3_64bits(info.id.bytes, info.id.size));
	if (*known)
		return *known;
	if (is_known) {
		info.path = ep_catalog_string(catalog, path);
		info.kind = info.kind ?: kind_of(info.path);
		/* The path may go on with the symbol that its addresses count from. */
		info.name = ep_starts_with(info.path, KERNEL) ? KERNEL : ep_basename(info.path);
	} else {
		info = (struct ep_dso_info){ .path = UNKNOWN, .name = UNKNOWN };
	}
	return *known = ep_catalog_add_object(catalog, &info);
}

uint32_t ep_builder_function(struct ep_builder *builder, struct ep_function function)
{
	struct ep_catalog *catalog = builder->context.catalog;
	uint32_t *known = entry(builder, FUNCTIONS, ep_map_key(function.object, function.name),
				function.parameters, function.start);
	if (!*known) {
		*known = ep_catalog_add_function(catalog, function.object, function.name,
						 function.start, 0);
		ep_vec_last(&catalog->functions)->parameters = function.parameters;
	}
	return *known;
}

uint32_t ep_builder_location(struct ep_builder *builder, struct ep_location location)
{
	struct ep_catalog *catalog = builder->context.catalog;
	uint32_t *known = entry(builder, LOCATIONS, ep_map_key(location.caller, location.function),
				location.file, ep_map_key(location.function_line, location.line));
	if (!*known) {
		*known = (uint32_t)catalog->locations.count;
		ep_vec_push(&catalog->locations, location);
	}
	return *known;
}

uint32_t ep_builder_frame(struct ep_builder *builder, struct ep_frame frame)
{
	struct ep_catalog *catalog = builder->context.catalog;
	uint32_t *known = entry(builder, FRAMES, frame.address, frame.function, frame.location);
	if (!*known) {
		*known = (uint32_t)catalog->frames.count;
		ep_vec_push(&catalog->frames, frame);
	}
	return *known;
}

static uint32_t *node_slot(struct ep_builder *builder, uint32_t parent, uint32_t frame)
{
	const struct ep_node *nodes = builder->context.catalog->nodes.items;
	uint64_t key = ep_map_key(parent, frame);
	for (uint64_t hash = XXH3_64bits_withSeed(&key, sizeof(key), (uintptr_t)builder);; hash++) {
		uint32_t *slot = &builder->node_slots.items[hash & (builder->node_slots.count - 1)];
		if (!*slot || (nodes[*slot].parent == parent && nodes[*slot].frame == frame))
			return slot;
	}
}

/* Nodes far outnumber all else, so their index holds only numbers. */
uint32_t ep_builder_node(struct ep_builder *builder, uint32_t parent, uint32_t frame)
{
	struct ep_catalog *catalog = builder->context.catalog;
	if (builder->node_slots.count <= 2 * catalog->nodes.count) {
		size_t size = 1024;
		while (size <= 2 * catalog->nodes.count)
			size *= 2;
		ep_vec_free(&builder->node_slots);
		ep_vec_resize(&builder->node_slots, size);
		for (uint32_t i = EP_FIRST_NODE; i < catalog->nodes.count; i++)
			*node_slot(builder, catalog->nodes.items[i].parent,
				   catalog->nodes.items[i].frame) = i;
	}
	uint32_t *slot = node_slot(builder, parent, frame);
	return *slot = *slot ?: ep_catalog_add_node(catalog, parent, frame);
}

uint32_t ep_builder_no_stack(struct ep_builder *builder)
{
	struct ep_function unknown = { ep_builder_object(builder, (struct ep_dso_info){ 0 }) };
	struct ep_frame frame = { .function = ep_builder_function(builder, unknown) };
	return ep_builder_node(builder, EP_STACK_ABSENT, ep_builder_frame(builder, frame));
}

uint32_t ep_builder_stack(struct ep_builder *builder, enum ep_stack_state state,
			  const ep_u32_vec *frames)
{
	if (!frames->count)
		return ep_builder_no_stack(builder);
	uint32_t node = frames->count > EP_MAX_NODE_DEPTH ? EP_STACK_TRUNCATED : state;
	for (size_t i = EP_MIN(frames->count, EP_MAX_NODE_DEPTH); i--;)
		node = ep_builder_node(builder, node, frames->items[i]);
	return node;
}

void ep_builder_add_sum(struct ep_builder *builder, struct ep_stack_sum sum)
{
	if (!sum.samples && !sum.period)
		return;
	uint32_t number = ep_pool_add(&builder->sum_keys, &sum.key, sizeof(sum.key)) - 1;
	struct ep_stack_sum *known = ep_vec_at(&builder->sums, number);
	*known = (struct ep_stack_sum){ sum.key, ep_add_signed(known->samples, sum.samples),
					ep_add_signed(known->period, sum.period) };
}

int ep_builder_check_size(const struct ep_builder *builder, struct ep_error *err)
{
	const struct ep_input *input = builder->context.input;
	uint64_t others =
		builder->by_key.count + builder->sums.count + builder->labels.entries.count;
	uint64_t limit =
		EP_MIN(LEAST_ENTRIES + ENTRIES_PER_BYTE * input->size, EP_MAX_CATALOG_ENTRIES / 2);
	if (builder->context.catalog->nodes.count + NODES_PER_ENTRY * others <= limit)
		return 0;
	return ep_fail(err, EP_ERR_LIMIT, 0, "unpack or split it",
		       "the stacks of %s pass the limit for its size, which is %s frames",
		       input->name, ep_show_count(limit).text);
}

void ep_builder_finish(struct ep_builder *builder)
{
	ep_pool_free(&builder->keys);
	ep_vec_free(&builder->by_key);
	ep_pool_free(&builder->sum_keys);
	ep_vec_free(&builder->node_slots);
}

void ep_builder_free(struct ep_builder *builder)
{
	ep_builder_finish(builder);
	ep_vec_free(&builder->sums);
	ep_pool_free(&builder->labels);
}

enum ep_stack_state ep_state_of_marker(const char *name)
{
	for (enum ep_stack_state state = 0; *name == '[' && state < EP_STACK_STATES; state++)
		if (ep_stack_state_marker(state) && strcmp(name, ep_stack_state_marker(state)) == 0)
			return state;
	return EP_STACK_COMPLETE;
}
