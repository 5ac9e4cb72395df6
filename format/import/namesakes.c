#include "format/import/namesakes.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/profile/name_parts.h"
#include "lib/symbol/stem.h"

/* Processes map a binary at different addresses, but always by whole pages. */
#define SMALLEST_PAGE 4096

/* One function, wherever it was mapped. */
struct code {
	uint64_t start;
	uint32_t name; /* A number for its object, name and source file. */
};

static bool has_known_start(const struct ep_catalog *catalog, const struct ep_function *function)
{
	return function->name && function->start &&
	       catalog->objects.items[function->object].kind == EP_OBJECT_FILE &&
	       !ep_every_binary_has(ep_catalog_string(catalog, function->name));
}

static uint32_t number_of(struct ep_pool *keys, const struct ep_function *function, uint32_t detail)
{
	uint32_t key[] = { function->object, function->name, detail };
	return ep_pool_add(keys, key, sizeof(key));
}

void ep_tell_namesakes_apart(struct ep_catalog *catalog)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool starts = { 0 }, names = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map counts = { 0 }; /* By name. */
	EP_VEC(struct code) codes = { 0 };
	ep_vec_for(frame, &catalog->frames) {
		const struct ep_function *function = ep_frame_function(catalog, frame);
		if (!has_known_start(catalog, function))
			continue;
		struct code *code = ep_vec_at(
			&codes, number_of(&starts, function, function->start % SMALLEST_PAGE));
		if (code->name)
			continue;
		const struct ep_location *at = &catalog->locations.items[frame->location];
		while (at->caller)
			at = &catalog->locations.items[at->caller];
		*code = (struct code){ function->start, number_of(&names, function, at->file) };
		++*ep_map_at(&counts, code->name);
	}
	ep_vec_for(function, &catalog->functions) {
		if (!has_known_start(catalog, function))
			continue;
		const struct code *code = ep_vec_at(
			&codes, number_of(&starts, function, function->start % SMALLEST_PAGE));
		if (ep_map_get(&counts, code->name) < 2)
			continue;
		EP_AUTO_FREE char *text = ep_format(EP_AT_ADDRESS "%" PRIx64 ")", code->start);
		function->parameters = ep_pool_add_string(&catalog->strings, text);
	}
	ep_vec_free(&codes);
}
