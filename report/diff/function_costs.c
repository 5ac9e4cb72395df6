#include "report/diff/function_costs.h"

#include "lib/profile/blocking.h"
#include "lib/profile/inlines.h"
#include "lib/profile/own.h"
#include "lib/profile/same_events.h"
#include "lib/profile/tree.h"

/* A key's row in the context at hand. */
struct open_row {
	uint32_t row;	/* From 1; stale if it is of another context. */
	uint32_t until; /* The end of the last subtree that was counted. */
};

struct finder {
	struct ep_function_keys *keys;
	struct ep_profile *file;
	enum ep_key_detail detail;
	ep_function_cost_rows *rows;
	uint32_t unknown_frame; /* For a wait without user code. */
	ep_u32_vec by_function; /* Its key, once it is known. */
	EP_VEC(struct open_row) open_rows;
};

void ep_function_keys_add(struct ep_function_keys *keys, struct ep_profile *file)
{
	ep_profile_join_kinds_of_core(file, true);
	if (keys->inlines || keys->expanded.entries.count)
		ep_profile_expand_inlines(file, keys->inlines ? NULL : &keys->expanded);
	else
		ep_inlining_add(&keys->inlining, file, keys->children);
	keys->identities = keys->identities ?: ep_identities_new();
	ep_identities_add(keys->identities, &file->catalog);
}

bool ep_function_keys_restart(struct ep_function_keys *keys)
{
	struct ep_function_keys fresh = { keys->children, keys->inlines };
	ep_inlining_find_changes(&keys->inlining, &fresh.expanded);
	if (!fresh.expanded.entries.count)
		return false;
	ep_function_keys_free(keys);
	*keys = fresh;
	return true;
}

static uint32_t number_of(struct ep_function_keys *keys, struct ep_function_key key)
{
	return ep_pool_add(&keys->keys, &key, sizeof(key));
}

uint32_t ep_function_key_number(struct ep_function_keys *keys, const struct ep_catalog *catalog,
				uint32_t function, enum ep_key_detail detail)
{
	const struct ep_function *own = &catalog->functions.items[function];
	const struct ep_object *object = &catalog->objects.items[own->object];
	struct ep_function_key key = { .identity = own->identity };
	if (detail == EP_KEY_NAME) {
		key.identity = ep_identity_of_name(keys->identities, own->identity);
		return number_of(keys, key);
	}
	if (object->kind != EP_OBJECT_INTERPRETED || !own->identity)
		key.object = ep_pool_add_string(
			&keys->strings,
			object->label ? ep_catalog_string(catalog, object->label) : "[unknown]");
	if (detail == EP_KEY_PLAIN) {
		key.identity = ep_identity_plain(keys->identities, own->identity);
	} else if (!own->identity && object->kind == EP_OBJECT_FILE) {
		key.has_address = true;
		key.address = own->start;
	}
	return number_of(keys, key);
}

struct ep_function_key ep_function_key_get(const struct ep_function_keys *keys, uint32_t number)
{
	struct ep_function_key key;
	memcpy(&key, ep_pool_get(&keys->keys, number).data, sizeof(key));
	return key;
}

uint32_t ep_function_key_without_call(struct ep_function_keys *keys, uint32_t number)
{
	struct ep_function_key key = ep_function_key_get(keys, number);
	key.call = 0;
	return number_of(keys, key);
}

static uint32_t key_of_frame(struct finder *f, uint32_t frame)
{
	uint32_t function = f->file->catalog.frames.items[frame].function;
	uint32_t *key = ep_vec_at(&f->by_function, function);
	return *key = *key
			      ?: ep_function_key_number(f->keys, &f->file->catalog, function,
							f->detail);
}

static void add_tree_rows(struct finder *f, const struct ep_tree *tree, uint32_t context)
{
	size_t first_row = f->rows->count;
	for (uint32_t at = tree->context_starts[context]; at < tree->context_starts[context + 1];
	     at++) {
		if (tree->nodes[at].parent == EP_NO_PARENT)
			continue;
		uint32_t key = key_of_frame(f, tree->nodes[at].frame);
		struct open_row *open = ep_vec_at(&f->open_rows, key);
		if (open->row <= first_row) {
			ep_vec_push(f->rows, { context, key });
			open->row = (uint32_t)f->rows->count;
		}
		struct ep_function_cost_row *row = &f->rows->items[open->row - 1];
		ep_weight_add(&row->self, ep_tree_self(tree, at));
		if (at >= open->until) {
			ep_weight_add(&row->weight, ep_tree_total(tree, at));
			open->until = tree->nodes[at].end;
		}
	}
}

static uint32_t key_of_cell(struct finder *f, const struct ep_cell *cell)
{
	struct ep_catalog *catalog = &f->file->catalog;
	if (!ep_evsel_is_waiting(ep_context_evsel(f->file, cell->context)))
		return key_of_frame(f, catalog->nodes.items[cell->node].frame);
	uint32_t own = ep_own_node(catalog, cell->node);
	uint32_t frame = own ? catalog->nodes.items[own].frame : f->unknown_frame;
	struct ep_function_key key = ep_function_key_get(f->keys, key_of_frame(f, frame));
	key.call = ep_pool_add_string(&f->keys->strings, ep_blocked_in(catalog, cell->node));
	return number_of(f->keys, key);
}

static uint32_t add_unknown_frame(struct ep_catalog *catalog)
{
	uint32_t object = ep_catalog_add_object(
		catalog, &(struct ep_dso_info){ .path = "[unknown]", .name = "[unknown]" });
	ep_vec_push(&catalog->frames,
		    { .function = ep_catalog_add_function(catalog, object, 0, 0, 0) });
	return (uint32_t)catalog->frames.count - 1;
}

static void add_self_rows(struct finder *f)
{
	f->unknown_frame = add_unknown_frame(&f->file->catalog);
	EP_CLEANUP(ep_map_free) struct ep_map places = { 0 }; /* By context and key; from 1. */
	ep_vec_for(cell, &f->file->cells) {
		uint32_t key = key_of_cell(f, cell);
		uint64_t *place = ep_map_at(&places, ep_map_key(cell->context, key));
		if (!*place) {
			ep_vec_push(f->rows, { cell->context, key });
			*place = f->rows->count;
		}
		struct ep_function_cost_row *row = &f->rows->items[*place - 1];
		ep_weight_add(&row->self, cell->weight);
		row->weight = row->self;
	}
}

void ep_function_costs_find(struct ep_function_keys *keys, struct ep_profile *file,
			    enum ep_key_detail detail, ep_function_cost_rows *rows)
{
	struct finder f = { keys, file, detail, rows };
	rows->count = 0;
	if (keys->children) {
		EP_CLEANUP(ep_tree_free) struct ep_tree tree;
		ep_tree_build(&tree, file);
		for (uint32_t context = 0; context < file->contexts.count; context++)
			add_tree_rows(&f, &tree, context);
	} else {
		add_self_rows(&f);
	}
	ep_vec_free(&f.by_function);
	ep_vec_free(&f.open_rows);
}

void ep_function_keys_free(struct ep_function_keys *keys)
{
	ep_identities_free(keys->identities);
	ep_pool_free(&keys->keys);
	ep_pool_free(&keys->strings);
	ep_inlining_free(&keys->inlining);
	ep_pool_free(&keys->expanded);
}
