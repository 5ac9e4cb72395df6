#include "format/export/symbol_order.h"

#include <ctype.h>

#include "lib/base/text.h"

/* Of a symbol or a binary. A caller counts for each of its frames. */
struct heat {
	uint32_t name; /* A string. */
	double self, as_caller;
};

typedef EP_VEC(struct heat) heats;

static const struct ep_profile_event *first_sampled(const struct ep_profile *profile)
{
	ep_vec_for(event, &profile->events)
		if (event->weight.samples)
			return event;
	return NULL;
}

/* Returns the heat of each function. */
static struct heat *weigh_functions(const struct ep_profile *profile, size_t event)
{
	const struct ep_catalog *catalog = &profile->catalog;
	struct heat *functions = ep_alloc_zeroed(catalog->functions.count, sizeof(*functions));
	EP_AUTO_FREE struct heat *nodes = ep_alloc_zeroed(catalog->nodes.count, sizeof(*nodes));
	ep_vec_for(cell, &profile->cells)
		if (profile->contexts.items[cell->context].event == event)
			nodes[cell->node].self += __builtin_fabs((double)cell->weight.period);
	for (uint32_t node = (uint32_t)catalog->nodes.count; !ep_node_is_root(--node);) {
		struct heat *function = &functions[ep_node_frame(catalog, node)->function];
		nodes[catalog->nodes.items[node].parent].as_caller +=
			nodes[node].self + nodes[node].as_caller;
		function->self += nodes[node].self;
		function->as_caller += nodes[node].as_caller;
	}
	return functions;
}

static void add_heat(heats *sums, struct ep_map *places, uint32_t name, struct heat heat)
{
	uint64_t *place = ep_map_at(places, name);
	*place = *place ?: sums->count + 1;
	struct heat *sum = ep_vec_at(sums, *place - 1);
	*sum = (struct heat){ name, sum->self + heat.self, sum->as_caller + heat.as_caller };
}

static int hotter_first(const void *left, const void *right, void *catalog)
{
	const struct heat *a = left, *b = right;
	int order = EP_COMPARE(b->self, a->self);
	order = order ? order : EP_COMPARE(b->as_caller, a->as_caller);
	return order ? order
		     : strcmp(ep_catalog_string(catalog, a->name),
			      ep_catalog_string(catalog, b->name));
}

static void sort_heats(heats *all, const struct ep_catalog *catalog)
{
	if (all->count)
		qsort_r(all->items, all->count, sizeof(*all->items), hotter_first, (void *)catalog);
}

static bool is_sampled(struct heat heat)
{
	return heat.self > 0 || heat.as_caller > 0;
}

/* The name of the busiest program or library; 0 if there is none. */
static uint32_t busiest(const struct ep_catalog *catalog, const struct heat *functions,
			bool only_programs)
{
	heats binaries = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map places = { 0 };
	for (size_t i = 0; i < catalog->functions.count; i++) {
		const struct ep_object *object =
			&catalog->objects.items[catalog->functions.items[i].object];
		if (is_sampled(functions[i]) && object->kind == EP_OBJECT_FILE &&
		    (!only_programs || ep_object_is_program(catalog, object)))
			add_heat(&binaries, &places, object->name, functions[i]);
	}
	sort_heats(&binaries, catalog);
	uint32_t name = binaries.count ? binaries.items[0].name : 0;
	ep_vec_free(&binaries);
	return name;
}

/* 0 if it is not known, or would not be one line of the file. */
static uint32_t linkage_name(const struct ep_catalog *catalog, const struct ep_function *function)
{
	uint32_t name = function->linkage_name ?: function->name;
	const char *text = ep_catalog_string(catalog, name);
	if (!function->linkage_name && (function->parameters || strstr(text, "::")))
		return 0;
	EP_AUTO_FREE char *safe = ep_text_safe(text);
	return strcmp(safe, text) == 0 ? name : 0;
}

/* Returns how many functions have no name that a linker knows. */
static size_t list_symbols(const struct ep_catalog *catalog, const struct heat *functions,
			   uint32_t binary, heats *symbols)
{
	EP_CLEANUP(ep_map_free) struct ep_map places = { 0 };
	size_t nameless = 0;
	for (size_t i = 0; i < catalog->functions.count; i++) {
		const struct ep_function *function = &catalog->functions.items[i];
		if (!is_sampled(functions[i]) ||
		    catalog->objects.items[function->object].name != binary ||
		    ep_ends_with(ep_catalog_string(catalog, function->name), "@plt"))
			continue;
		uint32_t name = linkage_name(catalog, function);
		if (name)
			add_heat(symbols, &places, name, functions[i]);
		nameless += !name;
	}
	sort_heats(symbols, catalog);
	return nameless;
}

int ep_export_symbol_order(struct ep_export *job, struct ep_error *err)
{
	const char *remedy =
		"record a build that is not stripped, or add its names with --debug-dir";
	const struct ep_profile *profile = job->profile;
	const struct ep_catalog *catalog = &profile->catalog;
	const struct ep_profile_event *event = first_sampled(profile);
	EP_AUTO_FREE struct heat *functions =
		event ? weigh_functions(profile, (size_t)(event - profile->events.items)) : NULL;
	uint32_t binary = event && !job->chose_objects ? busiest(catalog, functions, true) : 0;
	if (!event || !(binary = binary ?: busiest(catalog, functions, false)))
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, NULL,
			       "no sample is in a program or a library");

	const char *name = ep_catalog_string(catalog, binary);
	heats symbols = { 0 };
	size_t nameless = list_symbols(catalog, functions, binary, &symbols);
	if (!symbols.count)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, remedy,
			       "the recording has none of the symbols of %s", name);
	ep_vec_for(symbol, &symbols)
		fprintf(job->out, "%s\n", ep_catalog_string(catalog, symbol->name));
	if (nameless)
		ep_note(job->notes, "the recording lacks the symbols of %zu functions of %s; %s",
			nameless, name, remedy);
	ep_vec_free(&symbols);
	return 0;
}
