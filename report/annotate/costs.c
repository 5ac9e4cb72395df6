#include "report/annotate/costs.h"

/* The catalog repeats a function when it holds several files, or one that was begun afresh. */
static void find_repeats(struct ep_costs *costs, const struct ep_catalog *catalog)
{
	struct ep_pool keys = { 0 };
	ep_u32_vec firsts = { 0 };
	for (uint32_t number = 0; number < catalog->functions.count; number++) {
		const struct ep_function *function = &catalog->functions.items[number];
		const struct ep_object *object = &catalog->objects.items[function->object];
		uint64_t key[] = {
			ep_map_key(object->label, function->label),
			ep_pool_add(&keys, object->id.bytes, object->id.size),
			object->id.size || object->kind == EP_OBJECT_JIT ? 0 : object->path,
			object->kind == EP_OBJECT_JIT ? 0
						      : function->start, /* Its tiers are one. */
		};
		uint32_t *first = ep_vec_at(&firsts, ep_pool_add(&keys, key, sizeof(key)));
		if (!*first)
			*first = number + 1;
		ep_vec_push(&costs->same_function, *first - 1);
	}
	ep_pool_free(&keys);
	ep_vec_free(&firsts);
}

static int compare_sites(const void *left, const void *right)
{
	const struct ep_site *a = left, *b = right;
	if (a->function != b->function)
		return EP_COMPARE(a->function, b->function);
	return a->address != b->address ? EP_COMPARE(a->address, b->address)
					: EP_COMPARE(a->frame, b->frame);
}

void ep_costs_build(struct ep_costs *costs, const struct ep_profile *profile, uint32_t event)
{
	const struct ep_catalog *catalog = &profile->catalog;
	const struct ep_node *nodes = catalog->nodes.items;
	find_repeats(costs, catalog);
	for (uint32_t frame = 0; frame < catalog->frames.count; frame++) {
		const struct ep_frame *held = &catalog->frames.items[frame];
		ep_vec_push(&costs->sites,
			    { costs->same_function.items[held->function], frame, held->address });
	}

	EP_AUTO_FREE const struct ep_cell **last_cells =
		ep_alloc_zeroed(catalog->functions.count, sizeof(const struct ep_cell *));
	ep_vec_for(cell, &profile->cells) {
		if (profile->contexts.items[cell->context].event != event)
			continue;
		for (uint32_t node = cell->node; !ep_node_is_root(node);
		     node = nodes[node].parent) {
			struct ep_site *site = &costs->sites.items[nodes[node].frame];
			if (last_cells[site->function] != cell)
				ep_weight_add(node == cell->node ? &site->cost.self
								 : &site->cost.called,
					      cell->weight);
			last_cells[site->function] = cell;
		}
	}

	size_t kept = 0;
	ep_vec_for(site, &costs->sites)
		if (!ep_cost_is_zero(site->cost))
			costs->sites.items[kept++] = *site;
	costs->sites.count = kept;
	ep_vec_sort(&costs->sites, compare_sites);
}

struct ep_sites ep_costs_of(const struct ep_costs *costs, uint32_t function)
{
	const struct ep_site *sites = costs->sites.items;
	function = costs->same_function.items[function];
	size_t first = 0;
	for (size_t past = costs->sites.count; first < past;) {
		size_t middle = first + (past - first) / 2;
		if (sites[middle].function < function)
			first = middle + 1;
		else
			past = middle;
	}
	size_t end = first;
	while (end < costs->sites.count && sites[end].function == function)
		end++;
	return (struct ep_sites){ sites + first, end - first };
}

struct ep_cost ep_sites_cost(struct ep_sites sites)
{
	struct ep_cost sum = { 0 };
	for (size_t i = 0; i < sites.count; i++)
		ep_cost_add(&sum, sites.items[i].cost);
	return sum;
}

void ep_costs_free(struct ep_costs *costs)
{
	ep_vec_free(&costs->sites);
	ep_vec_free(&costs->same_function);
}
