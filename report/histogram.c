/* Each context's stacks form a tree, which is walked once. A row's total is what the walk gathers
 * between entering its outermost frame and leaving it, so depth and recursion cost nothing extra.
 */
#include "report/histogram.h"

struct span {
	uint32_t start, count;
};

struct tree_node {
	uint32_t node;
	uint32_t parent, first_child, next_sibling; /* Places in the tree; 0 is its root. */
	struct ep_weight self;
};

/* One combination of the entry keys' values, in the context at hand. */
struct open_row {
	uint32_t row; /* From 1; stale if it is below the context's first. */
	uint32_t depth;
	struct ep_weight entered_at;
};

struct builder {
	struct ep_histogram *histogram;
	const struct ep_profile *profile;
	bool with_inlined;
	EP_VEC(struct span) frame_spans; /* By frame: its entries' values in `frame_values`. */
	ep_u32_vec frame_values;
	ep_stack_entries entries;
	EP_VEC(struct open_row) open_rows; /* By entry values. */

	uint32_t context, first_row;
	EP_VEC(struct tree_node) tree;
	ep_u32_vec places; /* By node; 0 if it is not in the tree. */
	struct ep_weight gathered;
};

static struct span values_of(struct builder *b, uint32_t frame)
{
	struct span *span = ep_vec_at(&b->frame_spans, frame);
	if (span->count)
		return *span;
	const struct ep_sort *sort = &b->profile->sort;
	b->entries.count = 0;
	ep_catalog_expand_frame(&b->profile->catalog, frame, b->with_inlined, &b->entries);
	*span = (struct span){ (uint32_t)b->frame_values.count, (uint32_t)b->entries.count };
	ep_vec_for(entry, &b->entries) {
		uint64_t values[EP_MAX_SORT_KEYS];
		for (size_t i = 0; i < sort->count; i++)
			values[i] = sort->keys[i]->of_entry
					    ? sort->keys[i]->of_entry(&b->profile->catalog, entry)
					    : 0;
		ep_vec_push(&b->frame_values, ep_pool_add(&b->histogram->entry_values, values,
							  sort->count * sizeof(*values)));
	}
	return *span;
}

static void plant(struct builder *b, const struct ep_cell *cell)
{
	const struct ep_node *nodes = b->profile->catalog.nodes.items;
	uint32_t child = 0;
	for (uint32_t node = cell->node;; node = nodes[node].parent) {
		uint32_t place = b->places.items[node];
		bool known = place || ep_node_is_root(node);
		if (!known) {
			place = b->places.items[node] = (uint32_t)b->tree.count;
			ep_vec_push(&b->tree, { .node = node });
		}
		struct tree_node *tree = b->tree.items;
		if (child) {
			tree[child].parent = place;
			tree[child].next_sibling = tree[place].first_child;
			tree[place].first_child = child;
		} else {
			tree[place].self = cell->weight;
		}
		if (known)
			return;
		child = place;
	}
}

static void enter(struct builder *b, const struct tree_node *at)
{
	struct span span = values_of(b, b->profile->catalog.nodes.items[at->node].frame);
	for (uint32_t i = 0; i < span.count; i++) {
		uint32_t values = b->frame_values.items[span.start + i];
		struct open_row *open = ep_vec_at(&b->open_rows, values);
		if (open->row <= b->first_row) {
			ep_vec_push(&b->histogram->rows, { b->context, values });
			open->row = (uint32_t)b->histogram->rows.count;
		}
		if (!open->depth++)
			open->entered_at = b->gathered;
		if (i == 0)
			ep_weight_add(&b->histogram->rows.items[open->row - 1].self, at->self);
	}
	ep_weight_add(&b->gathered, at->self);
}

static void leave(struct builder *b, const struct tree_node *at)
{
	struct span span = values_of(b, b->profile->catalog.nodes.items[at->node].frame);
	for (uint32_t i = 0; i < span.count; i++) {
		struct open_row *open = &b->open_rows.items[b->frame_values.items[span.start + i]];
		if (!--open->depth)
			ep_weight_add(
				&b->histogram->rows.items[open->row - 1].total,
				(struct ep_weight){ b->gathered.samples - open->entered_at.samples,
						    b->gathered.period - open->entered_at.period });
	}
	b->places.items[at->node] = 0;
}

static void walk(struct builder *b)
{
	const struct tree_node *tree = b->tree.items;
	for (uint32_t at = tree[0].first_child; at;) {
		enter(b, &tree[at]);
		uint32_t next = tree[at].first_child;
		for (; at && !next; at = tree[at].parent) {
			leave(b, &tree[at]);
			next = tree[at].next_sibling;
		}
		at = next;
	}
}

static void add_rows(struct builder *b)
{
	const struct ep_profile *profile = b->profile;
	/* Chains the cells of each context; from 1. */
	EP_AUTO_FREE uint32_t *last = ep_alloc_zeroed(profile->contexts.count, sizeof(*last));
	EP_AUTO_FREE uint32_t *before = ep_alloc_zeroed(profile->cells.count, sizeof(*before));
	for (uint32_t i = 0; i < profile->cells.count; i++) {
		before[i] = last[profile->cells.items[i].context];
		last[profile->cells.items[i].context] = i + 1;
	}
	ep_vec_resize(&b->places, profile->catalog.nodes.count);
	for (b->context = 0; b->context < profile->contexts.count; b->context++) {
		b->first_row = (uint32_t)b->histogram->rows.count;
		b->gathered = (struct ep_weight){ 0 };
		b->tree.count = 0;
		ep_vec_push(&b->tree, { 0 });
		for (uint32_t cell = last[b->context]; cell; cell = before[cell - 1])
			plant(b, &profile->cells.items[cell - 1]);
		walk(b);
	}
}

uint64_t ep_row_value(const struct ep_histogram *histogram, const struct ep_row *row, size_t key)
{
	if (histogram->profile->sort.keys[key]->of_sample)
		return histogram->profile->contexts.items[row->context].values[key];
	return ep_load(ep_pool_get(&histogram->entry_values, row->entry_values).data + 8 * key, 8);
}

static uint64_t event_of(const struct ep_histogram *histogram, const struct ep_row *row)
{
	return histogram->profile->contexts.items[row->context].event;
}

struct sorting {
	const struct ep_histogram *histogram;
	ep_buffer texts[2];
};

static int compare_values(struct sorting *sorting, const struct ep_sort_key *key, uint64_t a,
			  uint64_t b)
{
	if (a == b || !key->show)
		return EP_COMPARE((int64_t)a, (int64_t)b);
	sorting->texts[0].count = sorting->texts[1].count = 0;
	key->show(&sorting->texts[0], &sorting->histogram->profile->catalog, a);
	key->show(&sorting->texts[1], &sorting->histogram->profile->catalog, b);
	return strcmp(ep_buffer_string(&sorting->texts[0]), ep_buffer_string(&sorting->texts[1]));
}

static int heavier_first(struct ep_weight a, struct ep_weight b)
{
	return a.period != b.period ? EP_COMPARE(b.period, a.period)
				    : EP_COMPARE(b.samples, a.samples);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ep_row *a = left, *b = right;
	struct sorting *sorting = context;
	const struct ep_histogram *histogram = sorting->histogram;
	const struct ep_sort *sort = &histogram->profile->sort;
	int order = EP_COMPARE(event_of(histogram, a), event_of(histogram, b));
	order = order ? order : heavier_first(a->self, b->self);
	order = order ? order : heavier_first(a->total, b->total);
	for (size_t i = 0; !order && i < sort->count; i++)
		order = compare_values(sorting, sort->keys[i], ep_row_value(histogram, a, i),
				       ep_row_value(histogram, b, i));
	return order;
}

static void sort_rows(struct ep_histogram *histogram)
{
	struct sorting sorting = { histogram };
	if (histogram->rows.count)
		qsort_r(histogram->rows.items, histogram->rows.count, sizeof(struct ep_row),
			compare_rows, &sorting);
	ep_buffer_free(&sorting.texts[0]);
	ep_buffer_free(&sorting.texts[1]);

	uint32_t row = 0;
	for (size_t event = 0; event <= histogram->profile->events.count; event++) {
		while (row < histogram->rows.count &&
		       event_of(histogram, &histogram->rows.items[row]) < event)
			row++;
		ep_vec_push(&histogram->event_starts, row);
	}
}

void ep_histogram_build(struct ep_histogram *histogram, const struct ep_profile *profile)
{
	*histogram = (struct ep_histogram){ .profile = profile };
	struct builder b = { histogram, profile, ep_sort_needs_lines(&profile->sort) };
	add_rows(&b);
	ep_vec_free(&b.frame_spans);
	ep_vec_free(&b.frame_values);
	ep_vec_free(&b.entries);
	ep_vec_free(&b.open_rows);
	ep_vec_free(&b.tree);
	ep_vec_free(&b.places);
	sort_rows(histogram);
}

void ep_histogram_free(struct ep_histogram *histogram)
{
	ep_vec_free(&histogram->rows);
	ep_vec_free(&histogram->event_starts);
	ep_pool_free(&histogram->entry_values);
}
