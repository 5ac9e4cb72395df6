#include "lib/profile/sightings.h"

static bool has_places(const struct ep_catalog *catalog, const struct ep_function *function)
{
	enum ep_object_kind kind = catalog->objects.items[function->object].kind;
	return function->name && (kind == EP_OBJECT_INTERPRETED || kind == EP_OBJECT_JIT);
}

bool ep_needs_sightings(const struct ep_recording *recording, const struct ep_catalog *catalog)
{
	if (recording->runs.count < 2 || !recording->runs.items[1].origin)
		return false;
	ep_vec_for(function, &catalog->functions)
		if (has_places(catalog, function))
			return true;
	return false;
}

/* The runs of one recording follow each other, and have one start. */
static void number_recordings(struct ep_sighter *sighter)
{
	const struct ep_recording *recording = sighter->recording;
	uint32_t number = 0;
	for (size_t run = 0; run < recording->runs.count; run++) {
		uint64_t started = ep_run_header(recording, run)->started_wall_ns;
		number += !run || !started ||
			  started != ep_run_header(recording, run - 1)->started_wall_ns;
		ep_vec_push(&sighter->recordings, number);
	}
	ep_vec_resize(&sighter->by_node, sighter->catalog->nodes.count);
	ep_vec_resize(&sighter->by_function, sighter->catalog->functions.count);
}

void ep_sighter_add(struct ep_sighter *sighter, uint32_t run, uint32_t node)
{
	struct ep_catalog *catalog = sighter->catalog;
	if (!sighter->recordings.count)
		number_recordings(sighter);
	if (run >= sighter->recordings.count || node >= sighter->by_node.count)
		return;
	uint32_t recording = sighter->recordings.items[run];
	for (; !ep_node_is_root(node) && sighter->by_node.items[node] != recording;
	     node = catalog->nodes.items[node].parent) {
		uint32_t function = ep_node_frame(catalog, node)->function;
		if (sighter->by_function.items[function] != recording &&
		    has_places(catalog, &catalog->functions.items[function]))
			ep_vec_push(&catalog->sightings, { recording, function });
		sighter->by_node.items[node] = sighter->by_function.items[function] = recording;
	}
}

void ep_sighter_free(struct ep_sighter *sighter)
{
	ep_vec_free(&sighter->recordings);
	ep_vec_free(&sighter->by_node);
	ep_vec_free(&sighter->by_function);
}
