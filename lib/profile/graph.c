#include "lib/profile/graph.h"

#include "lib/profile/function_name.h"

#define ABOVE_THE_ROOT UINT32_MAX

/* One entry of one of the tree's nodes. A branch's positions are mostly in the tree's order. */
struct ep_tree_position {
	uint32_t node;
	uint32_t entry;		   /* 0 is the innermost. */
	uint32_t goal, goal_entry; /* Where a path is heading. */
	struct ep_weight weight;
};

struct ep_graph {
	const struct ep_tree *tree;
	const struct ep_catalog *catalog;
	bool with_inlined;
	struct ep_span *frame_spans; /* By frame: its entries' callables in `frame_callables`. */
	ep_u32_vec frame_callables;
	struct ep_pool callables; /* The first are the roots', by state; from 1. */
	ep_stack_entries entries;
	ep_u32_vec places; /* By callable: its place among the branches being found; from 1. */
};

struct ep_graph *ep_graph_new(const struct ep_tree *tree, bool with_inlined)
{
	struct ep_graph *graph = ep_new(struct ep_graph);
	*graph = (struct ep_graph){ tree, &tree->profile->catalog, with_inlined };
	graph->frame_spans = ep_alloc_zeroed(graph->catalog->frames.count, sizeof(struct ep_span));
	for (uint32_t state = 0; state < EP_STACK_STATES; state++)
		ep_vec_push(&graph->frame_callables,
			    ep_pool_add(&graph->callables, &(struct ep_callable){ .cut = state },
					sizeof(struct ep_callable)));
	return graph;
}

void ep_graph_free(struct ep_graph *graph)
{
	if (!graph)
		return;
	free(graph->frame_spans);
	ep_vec_free(&graph->frame_callables);
	ep_pool_free(&graph->callables);
	ep_vec_free(&graph->entries);
	ep_vec_free(&graph->places);
	free(graph);
}

static const struct ep_callable *callable_at(const struct ep_graph *graph, uint32_t number)
{
	return (const struct ep_callable *)ep_pool_get(&graph->callables, number).data;
}

static void learn_frame(struct ep_graph *graph, uint32_t frame)
{
	graph->entries.count = 0;
	ep_catalog_expand_frame(graph->catalog, frame, graph->with_inlined, &graph->entries);
	graph->frame_spans[frame] = (struct ep_span){ (uint32_t)graph->frame_callables.count,
						      (uint32_t)graph->entries.count };
	uint32_t object =
		ep_frame_object(graph->catalog, &graph->catalog->frames.items[frame])->label;
	ep_vec_for(entry, &graph->entries) {
		struct ep_callable callable = { entry->label, object, entry->inlined };
		ep_vec_push(&graph->frame_callables,
			    ep_pool_add(&graph->callables, &callable, sizeof(callable)));
	}
}

/* A root has one entry if it marks missing callers, and else none. */
static struct ep_span entries_of(struct ep_graph *graph, uint32_t at)
{
	const struct ep_tree_node *node = &graph->tree->nodes[at];
	if (node->parent == EP_NO_PARENT)
		return (struct ep_span){ node->frame, ep_stack_state_marker(node->frame) != NULL };
	if (!graph->frame_spans[node->frame].count)
		learn_frame(graph, node->frame);
	return graph->frame_spans[node->frame];
}

static uint32_t callable_of(struct ep_graph *graph, uint32_t node, uint32_t entry)
{
	uint32_t start = entries_of(graph, node).start;
	return graph->frame_callables.items[start + entry];
}

const char *ep_callable_name(const struct ep_catalog *catalog, const struct ep_callable *callable)
{
	return callable->cut ? ep_stack_state_marker(callable->cut)
			     : ep_catalog_string(catalog, callable->label);
}

static int compare_branches(const void *left, const void *right, void *catalog)
{
	const struct ep_branch *a = left, *b = right;
	int order = ep_heavier_first(a->weight, b->weight);
	order = order ? order
		      : strcmp(ep_callable_name(catalog, &a->callable),
			       ep_callable_name(catalog, &b->callable));
	order = order ? order
		      : strcmp(ep_catalog_string(catalog, a->callable.object),
			       ep_catalog_string(catalog, b->callable.object));
	return order ? order : EP_COMPARE(a->callable.inlined, b->callable.inlined);
}

static void add_position(struct ep_branch *branch, struct ep_tree_position position)
{
	ep_weight_add(&branch->weight, position.weight);
	struct ep_tree_position *last =
		branch->positions.count ? ep_vec_last(&branch->positions) : NULL;
	if (last && branch->kind < EP_GRAPH_CALLEES && last->node == position.node &&
	    last->entry == position.entry)
		ep_weight_add(&last->weight, position.weight);
	else
		ep_vec_push(&branch->positions, position);
}

struct collector {
	struct ep_branch *root; /* NULL if nobody asked for this function. */
	uint32_t until;		/* The end of the last subtree that it took. */
};

static void collect(struct ep_graph *graph, struct collector *collector,
		    struct ep_tree_position position, bool innermost)
{
	const struct ep_tree *tree = graph->tree;
	struct ep_branch *root = collector->root;
	if (!root)
		return;
	if (root->kind == EP_GRAPH_CALLERS || root->kind == EP_GRAPH_CALLEES) {
		if (position.node < collector->until)
			return;
		collector->until = tree->nodes[position.node].end;
		position.weight = ep_tree_total(tree, position.node);
	} else if (innermost && ep_tree_has_self(tree, position.node)) {
		position.weight = ep_tree_self(tree, position.node);
	} else {
		return;
	}
	if (!root->positions.count)
		root->callable =
			*callable_at(graph, callable_of(graph, position.node, position.entry));
	add_position(root, position);
}

static void start_paths(const struct ep_tree *tree, uint32_t root, struct ep_branch *branch)
{
	ep_vec_for(position, &branch->positions) {
		while (tree->nodes[root].end <= position->node)
			root = tree->nodes[root].end;
		*position = (struct ep_tree_position){ root, ABOVE_THE_ROOT, position->node,
						       position->entry, position->weight };
	}
}

struct wanted_row {
	uint32_t context, index;
};

static int compare_wanted(const void *a, const void *b)
{
	return EP_COMPARE(((const struct wanted_row *)a)->context,
			  ((const struct wanted_row *)b)->context);
}

static void collect_context(struct ep_graph *graph, const struct ep_histogram *histogram,
			    uint32_t context, struct collector *collectors)
{
	const struct ep_tree *tree = graph->tree;
	for (uint32_t at = tree->context_starts[context]; at < tree->context_starts[context + 1];
	     at++) {
		if (tree->nodes[at].parent == EP_NO_PARENT)
			continue;
		struct ep_span span = histogram->frame_spans[tree->nodes[at].frame];
		for (uint32_t i = span.count; i--;) {
			struct collector *collector =
				&collectors[histogram->frame_values.items[span.start + i]];
			if (!collector->root)
				continue;
			/* One of the two may leave out inlined calls; both end with the frame's
			 * own. */
			uint32_t count = entries_of(graph, at).count, outer = span.count - 1 - i;
			collect(graph, collector,
				(struct ep_tree_position){ at,
							   outer < count ? count - 1 - outer : 0 },
				i == 0);
		}
	}
}

void ep_graph_from_rows(struct ep_graph *graph, const struct ep_histogram *histogram,
			const struct ep_row *const *rows, size_t count, enum ep_graph_kind kind,
			struct ep_branch *roots)
{
	EP_AUTO_FREE struct wanted_row *wanted = ep_alloc_zeroed(count, sizeof(*wanted));
	EP_AUTO_FREE struct collector *collectors =
		ep_alloc_zeroed(ep_pool_count(&histogram->entry_values), sizeof(*collectors));
	for (uint32_t i = 0; i < count; i++) {
		wanted[i] = (struct wanted_row){ rows[i]->context, i };
		roots[i] = (struct ep_branch){ .kind = kind };
	}
	qsort(wanted, count, sizeof(*wanted), compare_wanted);
	for (size_t start = 0, end = 0; start < count; start = end) {
		uint32_t context = wanted[start].context;
		for (; end < count && wanted[end].context == context; end++)
			collectors[rows[wanted[end].index]->entry_values].root =
				&roots[wanted[end].index];
		collect_context(graph, histogram, context, collectors);
		for (size_t i = start; i < end; i++) {
			collectors[rows[wanted[i].index]->entry_values] = (struct collector){ 0 };
			if (kind == EP_GRAPH_PATHS)
				start_paths(graph->tree, graph->tree->context_starts[context],
					    &roots[wanted[i].index]);
		}
	}
}

void ep_graph_from_functions(struct ep_graph *graph, size_t event, const ep_u32_vec *labels,
			     enum ep_graph_kind kind, struct ep_branch *roots)
{
	const struct ep_tree *tree = graph->tree;
	EP_AUTO_FREE struct collector *collectors =
		ep_alloc_zeroed(ep_pool_count(&graph->catalog->strings), sizeof(*collectors));
	for (size_t i = 0; i < labels->count; i++) {
		roots[i] = (struct ep_branch){ .kind = kind };
		collectors[labels->items[i]].root = &roots[i];
	}
	for (size_t context = 0; context < tree->profile->contexts.count; context++) {
		if (tree->profile->contexts.items[context].event != event)
			continue;
		for (uint32_t at = tree->context_starts[context];
		     at < tree->context_starts[context + 1]; at++)
			for (uint32_t i = entries_of(graph, at).count; i--;)
				collect(graph,
					&collectors[callable_at(graph, callable_of(graph, at, i))
							    ->label],
					(struct ep_tree_position){ at, i }, i == 0);
	}
	for (size_t i = 0; kind == EP_GRAPH_PATHS && i < labels->count; i++)
		start_paths(tree, 0, &roots[i]);
	qsort_r(roots, labels->count, sizeof(*roots), compare_branches, (void *)graph->catalog);
}

void ep_graph_find(struct ep_graph *graph, const char *typed, ep_u32_vec *labels)
{
	const struct ep_tree *tree = graph->tree;
	for (uint32_t at = 0; at < tree->context_starts[tree->profile->contexts.count]; at++)
		entries_of(graph, at);
	EP_AUTO_FREE bool *taken =
		ep_alloc_zeroed(ep_pool_count(&graph->catalog->strings), sizeof(*taken));
	taken[0] = true;
	for (enum ep_name_match least = EP_MATCH_WHOLE; least && !labels->count; least--) {
		for (uint32_t number = 1; number < ep_pool_count(&graph->callables); number++) {
			uint32_t label = callable_at(graph, number)->label;
			const char *name = ep_catalog_string(graph->catalog, label);
			if (taken[label] || ep_function_match(name, typed) < least)
				continue;
			taken[label] = true;
			ep_vec_push(labels, label);
		}
	}
}

/* Hands a position that has taken its step to the branch for its function. */
static void arrive(struct ep_graph *graph, struct ep_branch *from, struct ep_tree_position position)
{
	uint32_t number = callable_of(graph, position.node, position.entry);
	uint32_t *place = ep_vec_at(&graph->places, number);
	if (!*place) {
		ep_vec_push(&from->branches, { *callable_at(graph, number), from->kind });
		*place = (uint32_t)from->branches.count;
	}
	add_position(&from->branches.items[*place - 1], position);
}

/* Whether a step only led to the same function again, so that it should take another. */
static bool recurs(struct ep_graph *graph, struct ep_branch *from, struct ep_tree_position position)
{
	const struct ep_callable *reached =
		callable_at(graph, callable_of(graph, position.node, position.entry));
	bool same = reached->label && reached->label == from->callable.label &&
		    reached->object == from->callable.object;
	from->recursive |= same;
	return same;
}

static void step_out(struct ep_graph *graph, struct ep_branch *from,
		     struct ep_tree_position position)
{
	do {
		for (position.entry++; position.entry >= entries_of(graph, position.node).count;
		     position.entry = 0) {
			position.node = graph->tree->nodes[position.node].parent;
			if (position.node == EP_NO_PARENT)
				return;
		}
	} while (recurs(graph, from, position));
	arrive(graph, from, position);
}

/* Goes on from just outside an entry. True if the rest of the node is the function itself. */
static bool passes_through(struct ep_graph *graph, struct ep_branch *from, uint32_t node,
			   uint32_t outside)
{
	for (struct ep_tree_position position = { node, outside }; position.entry--;) {
		if (!recurs(graph, from, position)) {
			position.weight = ep_tree_total(graph->tree, node);
			arrive(graph, from, position);
			return false;
		}
	}
	return true;
}

static void step_in(struct ep_graph *graph, struct ep_branch *from,
		    struct ep_tree_position position)
{
	const struct ep_tree_node *nodes = graph->tree->nodes;
	if (!passes_through(graph, from, position.node, position.entry))
		return;
	for (uint32_t at = position.node + 1; at < nodes[position.node].end;)
		at = passes_through(graph, from, at, entries_of(graph, at).count) ? at + 1
										  : nodes[at].end;
}

/* *hint is the child that the last position went to: most often this one's, or an earlier sibling.
 */
static void step_along(struct ep_graph *graph, struct ep_branch *from,
		       struct ep_tree_position position, uint32_t *hint)
{
	const struct ep_tree_node *nodes = graph->tree->nodes;
	bool starts = position.entry == ABOVE_THE_ROOT;
	if (starts)
		position.entry = entries_of(graph, position.node).count;
	do {
		if (position.node == position.goal && position.entry == position.goal_entry)
			return;
		if (!position.entry) {
			bool helps = nodes[*hint].parent == position.node && *hint <= position.goal;
			for (position.node = helps ? *hint : position.node + 1;
			     nodes[position.node].end <= position.goal;)
				position.node = nodes[position.node].end;
			*hint = position.node;
			position.entry = entries_of(graph, position.node).count;
		}
		position.entry--;
	} while (!starts && recurs(graph, from, position));
	arrive(graph, from, position);
}

void ep_branch_expand(struct ep_graph *graph, struct ep_branch *branch)
{
	if (!branch->positions.count)
		return;
	uint32_t hint = 0;
	ep_vec_for(position, &branch->positions) {
		if (branch->kind == EP_GRAPH_CALLEES)
			step_in(graph, branch, *position);
		else if (branch->kind == EP_GRAPH_PATHS)
			step_along(graph, branch, *position, &hint);
		else
			step_out(graph, branch, *position);
	}
	ep_vec_free(&branch->positions);
	ep_vec_for(found, &branch->branches)
		graph->places.items[callable_of(graph, found->positions.items->node,
						found->positions.items->entry)] = 0;
	if (branch->branches.count > 1)
		qsort_r(branch->branches.items, branch->branches.count, sizeof(*branch),
			compare_branches, (void *)graph->catalog);
}

/* As deep as the graph was grown, which every view bounds. */
void ep_branch_free(struct ep_branch *branch)
{
	ep_vec_for(next, &branch->branches)
		ep_branch_free(next);
	ep_vec_free(&branch->branches);
	ep_vec_free(&branch->positions);
}
