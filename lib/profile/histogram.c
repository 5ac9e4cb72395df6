/* One pass over the tree. A row's total is that of its outermost nodes, so depth and recursion
 * cost nothing extra. */
#include "lib/profile/histogram.h"

/* One combination of the entry keys' values, in the context at hand. */
struct open_row {
	uint32_t row;	/* From 1; stale if it is below the context's first. */
	uint32_t until; /* The end of the last subtree that was counted. */
};

struct builder {
	struct ep_histogram *histogram;
	const struct ep_tree *tree;
	size_t key_count;
	bool with_inlined;
	ep_stack_entries entries;
	EP_VEC(struct open_row) open_rows; /* By entry values. */
};

static void learn_frame(struct builder *b, uint32_t frame)
{
	struct ep_histogram *histogram = b->histogram;
	const struct ep_profile *profile = histogram->profile;
	b->entries.count = 0;
	ep_catalog_expand_frame(&profile->catalog, frame, b->with_inlined, &b->entries);
	histogram->frame_spans[frame] = (struct ep_span){ (uint32_t)histogram->frame_values.count,
							  (uint32_t)b->entries.count };
	ep_vec_for(entry, &b->entries) {
		uint64_t values[EP_MAX_SORT_KEYS] = { 0 };
		for (size_t i = 0; i < b->key_count; i++)
			if (profile->sort.keys[i]->of_entry)
				values[i] = ep_sort_entry_value(&profile->sort, i,
								&profile->catalog, entry);
		ep_vec_push(&histogram->frame_values,
			    ep_pool_add(&histogram->entry_values, values,
					profile->sort.count * sizeof(*values)));
	}
	ep_vec_resize(&b->open_rows, ep_pool_count(&histogram->entry_values));
}

static void add_rows(struct builder *b, uint32_t context)
{
	struct ep_histogram *histogram = b->histogram;
	const struct ep_tree *tree = b->tree;
	size_t first_row = histogram->rows.count;
	for (uint32_t at = tree->context_starts[context]; at < tree->context_starts[context + 1];
	     at++) {
		const struct ep_tree_node *node = &tree->nodes[at];
		if (node->parent == EP_NO_PARENT)
			continue;
		if (!histogram->frame_spans[node->frame].count)
			learn_frame(b, node->frame);
		struct ep_span span = histogram->frame_spans[node->frame];
		for (uint32_t i = 0; i < span.count; i++) {
			uint32_t values = histogram->frame_values.items[span.start + i];
			struct open_row *open = &b->open_rows.items[values];
			if (open->row <= first_row) {
				ep_vec_push(&histogram->rows, { context, values });
				open->row = (uint32_t)histogram->rows.count;
			}
			struct ep_row *row = &histogram->rows.items[open->row - 1];
			if (at >= open->until) {
				ep_weight_add(&row->total, ep_tree_total(tree, at));
				open->until = node->end;
			}
			if (i == 0)
				ep_weight_add(&row->self, ep_tree_self(tree, at));
		}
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

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ep_row *a = left, *b = right;
	const struct ep_histogram *histogram = context;
	const struct ep_profile *profile = histogram->profile;
	int order = EP_COMPARE(event_of(histogram, a), event_of(histogram, b));
	order = order ? order : ep_heavier_first(a->self, b->self);
	order = order ? order : ep_heavier_first(a->total, b->total);
	for (size_t i = 0; !order && i < profile->sort.count; i++)
		order = ep_sort_key_compare(profile->sort.keys[i], &profile->catalog,
					    ep_row_value(histogram, a, i),
					    ep_row_value(histogram, b, i));
	return order;
}

static void sort_rows(struct ep_histogram *histogram)
{
	if (histogram->rows.count)
		qsort_r(histogram->rows.items, histogram->rows.count, sizeof(struct ep_row),
			compare_rows, histogram);
	uint32_t row = 0;
	for (size_t event = 0; event <= histogram->profile->events.count; event++) {
		while (row < histogram->rows.count &&
		       event_of(histogram, &histogram->rows.items[row]) < event)
			row++;
		ep_vec_push(&histogram->event_starts, row);
	}
}

void ep_histogram_of_tree(struct ep_histogram *histogram, const struct ep_tree *tree,
			  size_t key_count)
{
	const struct ep_profile *profile = tree->profile;
	*histogram = (struct ep_histogram){ .profile = profile };
	histogram->frame_spans =
		ep_alloc_zeroed(profile->catalog.frames.count, sizeof(struct ep_span));
	struct builder b = { histogram, tree, key_count, ep_sort_needs_lines(&profile->sort) };
	ep_vec_reserve(&b.open_rows, profile->catalog.functions.count);
	for (uint32_t context = 0; context < profile->contexts.count; context++)
		add_rows(&b, context);
	ep_vec_free(&b.entries);
	ep_vec_free(&b.open_rows);
	sort_rows(histogram);
}

void ep_histogram_build(struct ep_histogram *histogram, const struct ep_profile *profile)
{
	EP_CLEANUP(ep_tree_free) struct ep_tree tree;
	ep_tree_build(&tree, profile);
	ep_histogram_of_tree(histogram, &tree, profile->sort.count);
}

void ep_histogram_free(struct ep_histogram *histogram)
{
	ep_vec_free(&histogram->rows);
	ep_vec_free(&histogram->event_starts);
	ep_pool_free(&histogram->entry_values);
	free(histogram->frame_spans);
	histogram->frame_spans = NULL;
	ep_vec_free(&histogram->frame_values);
}
