#include "lib/profile/fold.h"

#include "lib/runtime/runtime.h"

/* A program that has the interpreter built in keeps its own functions. */
static void mark_functions(struct ep_frame_folding *folding, int runtime)
{
	const struct ep_interpreter *interpreter = ep_runtimes[runtime]->interpreter;
	struct ep_catalog *catalog = folding->catalog;
	enum {
		HAS_IT = 1,
		IS_IT
	};
	EP_AUTO_FREE uint8_t *objects = ep_alloc_zeroed(catalog->objects.count, 1);
	ep_vec_for(function, &catalog->functions)
		if (strcmp(ep_catalog_string(catalog, function->name), interpreter->loop) == 0)
			objects[function->object] = HAS_IT;
	for (size_t i = 0; i < catalog->objects.count; i++) {
		const struct ep_object *object = &catalog->objects.items[i];
		if (object->kind == EP_OBJECT_FILE &&
		    ep_runtime_of_file(ep_catalog_string(catalog, object->name)) == runtime)
			objects[i] = IS_IT;
	}
	for (size_t i = 0; i < catalog->functions.count; i++) {
		const struct ep_function *function = &catalog->functions.items[i];
		folding->is_own.items[i] |=
			objects[function->object] == IS_IT ||
			(objects[function->object] == HAS_IT &&
			 interpreter->owns_function(ep_catalog_string(catalog, function->name)));
	}
}

static bool has_interpreted_code(const struct ep_catalog *catalog)
{
	ep_vec_for(object, &catalog->objects)
		if (object->kind == EP_OBJECT_INTERPRETED)
			return true;
	return false;
}

void ep_frame_folding_fold_all(struct ep_frame_folding *folding)
{
	struct ep_catalog *catalog = folding->catalog;
	if (!has_interpreted_code(catalog))
		return;
	ep_vec_resize(&folding->is_own, catalog->functions.count);
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (ep_runtimes[i]->interpreter)
			mark_functions(folding, i);

	EP_CLEANUP(ep_map_free) struct ep_map nodes = { 0 }; /* By parent and frame. */
	for (uint32_t i = 0, count = (uint32_t)catalog->nodes.count; i < count; i++) {
		struct ep_node node = catalog->nodes.items[i];
		const struct ep_frame *frame = &catalog->frames.items[node.frame];
		bool is_root = ep_node_is_root(i);
		uint32_t parent = is_root ? i : folding->folded.items[node.parent], folded = parent;
		if (!is_root && !folding->is_own.items[frame->function]) {
			uint64_t *known = ep_map_at(&nodes, ep_map_key(parent, node.frame));
			if (!*known)
				*known = parent == node.parent
						 ? i
						 : ep_catalog_add_node(catalog, parent, node.frame);
			folded = (uint32_t)*known;
		}
		bool has_interp_frame = !is_root && (folding->has_interp_frame.items[node.parent] ||
						     ep_frame_object(catalog, frame)->kind ==
							     EP_OBJECT_INTERPRETED);
		ep_vec_push(&folding->folded, folded);
		ep_vec_push(&folding->has_interp_frame, has_interp_frame);
	}
}

void ep_frame_folding_free(struct ep_frame_folding *folding)
{
	ep_vec_free(&folding->folded);
	ep_vec_free(&folding->has_interp_frame);
	ep_vec_free(&folding->is_own);
}
