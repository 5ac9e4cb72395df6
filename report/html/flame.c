#include "report/html/flame.h"

struct known_frame {
	uint32_t start, count; /* Its functions in `frame_functions`, outermost first. */
	uint32_t line;
};

struct known_node {
	uint32_t command; /* The flame's node that it was last found under. */
	uint32_t node;
};

struct adder {
	struct ep_flame *flame;
	const struct ep_flame_source *source;
	const struct ep_catalog *catalog;
	EP_VEC(struct known_frame) frames;
	EP_VEC(struct known_node) nodes;
	ep_u32_vec frame_functions, path;
	ep_stack_entries entries;
};

static uint32_t function_of(struct ep_flame *flame, const char *name, const char *object,
			    enum ep_flame_kind kind)
{
	struct ep_flame_function function = { ep_pool_add_string(&flame->names, name),
					      ep_pool_add_string(&flame->objects, object), kind };
	uint32_t number = ep_pool_add(&flame->function_keys, &function, sizeof(function)) - 1;
	*ep_vec_at(&flame->functions, number) = function;
	return number;
}

static uint32_t child_of(struct ep_flame *flame, uint32_t parent, uint32_t function)
{
	uint64_t *child = ep_map_at(&flame->children, ep_map_key(parent, function));
	if (!*child) {
		*child = flame->nodes.count;
		ep_vec_push(&flame->nodes, { parent, function });
	}
	return (uint32_t)*child;
}

static struct known_frame learn_frame(struct adder *a, uint32_t frame)
{
	struct known_frame *known = ep_vec_at(&a->frames, frame);
	if (known->count)
		return *known;
	const struct ep_object *object =
		ep_frame_object(a->catalog, &a->catalog->frames.items[frame]);
	a->entries.count = 0;
	ep_catalog_expand_frame(a->catalog, frame, !a->source->whole_functions, &a->entries);
	*known = (struct known_frame){ (uint32_t)a->frame_functions.count,
				       (uint32_t)a->entries.count };
	for (size_t i = a->entries.count; i--;) {
		const struct ep_stack_entry *entry = &a->entries.items[i];
		enum ep_flame_kind kind = entry->inlined		      ? EP_FLAME_INLINED
					  : ep_object_is_kernel(object->kind) ? EP_FLAME_KERNEL
									      : EP_FLAME_USER;
		ep_vec_push(&a->frame_functions,
			    function_of(a->flame, ep_catalog_string(a->catalog, entry->label),
					ep_catalog_string(a->catalog, object->label), kind));
	}
	const struct ep_stack_entry *leaf = a->entries.items;
	struct ep_flame_line line = { 0 };
	if (leaf && leaf->file && !a->source->whole_functions)
		line = (struct ep_flame_line){ *ep_vec_last(&a->frame_functions),
					       ep_pool_add_string(
						       &a->flame->files,
						       ep_catalog_string(a->catalog, leaf->file)),
					       leaf->line };
	known->line = ep_pool_add(&a->flame->line_keys, &line, sizeof(line)) - 1;
	*ep_vec_at(&a->flame->lines, known->line) = line;
	return *known;
}

static uint32_t node_of(struct adder *a, uint32_t command, uint32_t stack)
{
	const struct ep_node *stacks = a->catalog->nodes.items;
	for (; !ep_node_is_root(stack) && a->nodes.items[stack].command != command;
	     stack = stacks[stack].parent)
		ep_vec_push(&a->path, stack);
	uint32_t node = ep_node_is_root(stack) ? command : a->nodes.items[stack].node;
	if (ep_node_is_root(stack) && ep_stack_state_marker(stack))
		node = child_of(
			a->flame, node,
			function_of(a->flame, ep_stack_state_marker(stack), "", EP_FLAME_MARKER));
	while (a->path.count) {
		stack = a->path.items[--a->path.count];
		struct known_frame frame = learn_frame(a, stacks[stack].frame);
		for (uint32_t i = 0; i < frame.count; i++)
			node = child_of(a->flame, node, a->frame_functions.items[frame.start + i]);
		a->nodes.items[stack] = (struct known_node){ command, node };
	}
	return node;
}

static uint64_t value_of(const struct ep_profile *profile, const struct ep_context *context,
			 const char *key)
{
	for (size_t i = 0; i < profile->sort.count; i++)
		if (strcmp(profile->sort.keys[i]->name, key) == 0)
			return context->values[i];
	return 0;
}

/* All of a cell that its context decides; `node` is the command's. */
static struct ep_flame_cell start_cell(struct adder *a, const struct ep_context *context)
{
	struct ep_flame *flame = a->flame;
	const struct ep_profile *profile = a->source->profile;
	struct ep_flame_cell cell = { a->source->events[context->event], a->source->side,
				      .time = value_of(profile, context, "time") };
	const char *comm =
		ep_catalog_string(a->catalog, (uint32_t)value_of(profile, context, "comm"));
	if (cell.event != EP_FLAME_NO_EVENT && *comm)
		cell.node = child_of(flame, 0, function_of(flame, comm, "", EP_FLAME_COMMAND));

	int32_t ids[] = { (int32_t)value_of(profile, context, "pid"),
			  (int32_t)value_of(profile, context, "tid") };
	cell.thread = ep_pool_add(&flame->thread_keys, ids, sizeof(ids)) - 1;
	struct ep_flame_thread *thread = ep_vec_at(&flame->threads, cell.thread);
	if (cell.time >= thread->named_at)
		*thread = (struct ep_flame_thread){ ep_pool_add_string(&flame->names, comm), ids[0],
						    ids[1], cell.time };
	return cell;
}

void ep_flame_add(struct ep_flame *flame, const struct ep_flame_source *source)
{
	const struct ep_profile *profile = source->profile;
	if (!flame->nodes.count)
		ep_vec_push(&flame->nodes, { 0, function_of(flame, "all", "", EP_FLAME_COMMAND) });
	struct adder a = { flame, source, &profile->catalog };
	ep_vec_resize(&a.nodes, profile->catalog.nodes.count);
	ep_vec_for(known, &a.nodes)
		known->command = UINT32_MAX;
	EP_AUTO_FREE struct ep_flame_cell *starts =
		ep_alloc_zeroed(profile->contexts.count, sizeof(*starts));
	for (size_t i = 0; i < profile->contexts.count; i++)
		starts[i] = start_cell(&a, &profile->contexts.items[i]);

	ep_vec_for(from, &profile->cells) {
		struct ep_flame_cell cell = starts[from->context];
		if (cell.event == EP_FLAME_NO_EVENT)
			continue;
		cell.node = node_of(&a, cell.node, from->node);
		cell.line = learn_frame(&a, profile->catalog.nodes.items[from->node].frame).line;
		cell.weight = from->weight;
		ep_vec_push(&flame->cells, cell);
	}
	ep_vec_free(&a.frames);
	ep_vec_free(&a.nodes);
	ep_vec_free(&a.frame_functions);
	ep_vec_free(&a.path);
	ep_vec_free(&a.entries);
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct ep_flame *flame = context;
	const struct ep_flame_node *a = &flame->nodes.items[*(const uint32_t *)left],
				   *b = &flame->nodes.items[*(const uint32_t *)right];
	if (a->parent != b->parent)
		return EP_COMPARE(a->parent, b->parent);
	int order = strcmp(ep_pool_string(&flame->names, flame->functions.items[a->function].name),
			   ep_pool_string(&flame->names, flame->functions.items[b->function].name));
	return order ? order : EP_COMPARE(a->function, b->function);
}

void ep_flame_finish(struct ep_flame *flame)
{
	size_t count = flame->nodes.count;
	EP_AUTO_FREE struct ep_flame_node *old =
		ep_memdup(flame->nodes.items, count * sizeof(*old));
	EP_AUTO_FREE uint32_t *order = ep_alloc_zeroed(count, sizeof(*order));
	EP_AUTO_FREE uint32_t *descendants = ep_alloc_zeroed(count, sizeof(*descendants));
	EP_AUTO_FREE uint32_t *numbers = ep_alloc_zeroed(count, sizeof(*numbers));
	for (size_t node = count; node-- > 1;) {
		order[node] = (uint32_t)node;
		descendants[old[node].parent] += descendants[node] + 1;
	}
	qsort_r(order + 1, count - 1, sizeof(*order), compare_siblings, flame);

	/* A parent's number is below its children's, so it has its place before they ask for it. */
	for (size_t i = 1, next = 1; i < count; i++) {
		struct ep_flame_node node = old[order[i]];
		if (node.parent != old[order[i - 1]].parent)
			next = numbers[node.parent] + 1;
		numbers[order[i]] = (uint32_t)next;
		flame->nodes.items[next] =
			(struct ep_flame_node){ numbers[node.parent], node.function };
		next += descendants[order[i]] + 1;
	}
	ep_vec_for(cell, &flame->cells)
		cell->node = numbers[cell->node];
	ep_map_free(&flame->children);
}

void ep_flame_free(struct ep_flame *flame)
{
	struct ep_pool *pools[] = { &flame->names,	   &flame->objects,   &flame->files,
				    &flame->function_keys, &flame->line_keys, &flame->thread_keys };
	for (size_t i = 0; i < EP_ARRAY_LEN(pools); i++)
		ep_pool_free(pools[i]);
	ep_vec_free(&flame->functions);
	ep_vec_free(&flame->nodes);
	ep_vec_free(&flame->lines);
	ep_vec_free(&flame->threads);
	ep_vec_free(&flame->cells);
	ep_map_free(&flame->children);
}
