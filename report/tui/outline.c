#include "report/tui/outline.h"

#include "lib/base/text.h"
#include "lib/profile/cells.h"

#define DEEPEST_OPENING 64

static bool is_in_zoom(const void *context, const struct ep_cell *cell)
{
	const struct ep_outline *outline = context;
	const struct ep_profile *whole = outline->whole;
	const struct ep_zoom *zoom = &outline->zoom;
	if (zoom->by_thread &&
	    whole->contexts.items[cell->context].values[ep_sort_find(&whole->sort, "tid")] !=
		    zoom->tid)
		return false;
	const struct ep_object *object =
		ep_frame_object(&whole->catalog, ep_node_frame(&whole->catalog, cell->node));
	return (!zoom->object || object->label == zoom->object) &&
	       (!zoom->by_kernel || ep_object_is_kernel(object->kind));
}

static void free_roots(struct ep_outline *outline)
{
	ep_vec_for(root, &outline->roots)
		ep_branch_free(root);
	ep_vec_free(&outline->roots);
	ep_map_free(&outline->open);
}

static void free_model(struct ep_outline *outline)
{
	free_roots(outline);
	ep_graph_free(outline->graph);
	ep_listings_free(&outline->all);
	ep_profile_part_free(&outline->part);
}

void ep_outline_rebuild(struct ep_outline *outline)
{
	free_model(outline);
	ep_profile_part(&outline->part, outline->whole, outline->key_count, is_in_zoom, outline);
	ep_listings_build(&outline->all, &outline->part, &outline->order);
	outline->graph = ep_graph_new(&outline->all.tree, outline->with_inlined);
	ep_outline_close_all(outline);
}

void ep_outline_close_all(struct ep_outline *outline)
{
	free_roots(outline);
	ep_vec_resize(&outline->roots, ep_outline_listing(outline)->lines.count);
	ep_outline_relist(outline);
}

static struct ep_branch *root_of(const struct ep_outline *outline, const struct ep_line *line)
{
	return &outline->roots.items[line - ep_outline_listing(outline)->lines.items];
}

static struct ep_branch *branch_of(const struct ep_outline *outline,
				   const struct ep_outline_item *item)
{
	return item->branch ? item->branch : root_of(outline, item->line);
}

bool ep_outline_is_open(const struct ep_outline *outline, const struct ep_outline_item *item)
{
	return ep_map_get(&outline->open, (uintptr_t)branch_of(outline, item));
}

static void list_branches(struct ep_outline *outline, const struct ep_line *line,
			  struct ep_branch *from, ep_buffer *margin)
{
	size_t length = margin->count;
	ep_vec_for(first, &from->branches) {
		bool last = first == ep_vec_last(&from->branches);
		const char *joint = last ? "\u2514\u2500" : "\u251c\u2500",
			   *rail = last ? "  " : "\u2502 ";
		for (struct ep_branch *branch = first;;
		     branch = branch->branches.items, joint = rail) {
			ep_buffer_text(margin, joint);
			ep_vec_push(&outline->items, { line, branch,
						       ep_pool_add(&outline->margins, margin->items,
								   margin->count) });
			margin->count = length;
			if (!ep_map_get(&outline->open, (uintptr_t)branch))
				break;
			if (branch->branches.count == 1)
				continue;
			ep_buffer_text(margin, rail);
			list_branches(outline, line, branch, margin);
			margin->count = length;
			break;
		}
	}
}

static bool is_found(struct ep_outline *outline, const struct ep_line *line, ep_buffer *text)
{
	for (uint32_t key = 0; outline->search.count && key < line->end_key; key++)
		if (strcasestr(ep_column_text(text, &(struct ep_table_column){ EP_SHOW_KEY, key },
					      ep_outline_listing(outline), line),
			       ep_buffer_string(&outline->search)))
			return true;
	return !outline->search.count;
}

void ep_outline_relist(struct ep_outline *outline)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 }, margin = { 0 };
	outline->items.count = 0;
	ep_vec_for(line, &ep_outline_listing(outline)->lines) {
		if (!is_found(outline, line, &text))
			continue;
		if (ep_outline_is_open(outline, ep_vec_push(&outline->items, { line })))
			list_branches(outline, line, root_of(outline, line), &margin);
	}
}

static void open_branch(struct ep_outline *outline, struct ep_branch *branch, double limit,
			unsigned depth)
{
	ep_branch_expand(outline->graph, branch);
	*ep_map_at(&outline->open, (uintptr_t)branch) = 1;
	ep_vec_for(next, &branch->branches) {
		bool matters =
			limit > 0 &&
			ep_weight_reaches(next->weight, ep_outline_event(outline)->whole, limit);
		if (depth < DEEPEST_OPENING && (branch->branches.count == 1 || matters))
			open_branch(outline, next, limit, depth + 1);
	}
}

/* Opens the rows among these items that have the share. */
static void open_rows(struct ep_outline *outline, size_t from, size_t to, double least,
		      double limit)
{
	EP_VEC(const struct ep_row *) rows = { 0 };
	EP_VEC(struct ep_branch *) roots = { 0 };
	for (const struct ep_outline_item *item = outline->items.items + from;
	     item < outline->items.items + to; item++) {
		const struct ep_row_weights *costs = item->line->costs;
		if (item->branch ||
		    !ep_weight_reaches(outline->order.by_total ? costs->total : costs->self,
				       ep_outline_event(outline)->whole, least))
			continue;
		ep_vec_push(&rows, item->line->row);
		ep_vec_push(&roots, root_of(outline, item->line));
	}
	EP_AUTO_FREE struct ep_branch *made = ep_alloc_zeroed(rows.count, sizeof(*made));
	ep_graph_from_rows(outline->graph, &outline->all.levels[0], rows.items, rows.count,
			   outline->shows_callees ? EP_GRAPH_CALLEES : EP_GRAPH_CALLERS, made);
	for (size_t i = 0; i < rows.count; i++) {
		if (ep_has_weight(roots.items[i]->weight))
			ep_branch_free(&made[i]);
		else
			*roots.items[i] = made[i];
		open_branch(outline, roots.items[i], limit, 0);
	}
	ep_vec_free(&rows);
	ep_vec_free(&roots);
}

void ep_outline_open(struct ep_outline *outline, size_t item, double percent_limit)
{
	if (outline->items.items[item].branch)
		open_branch(outline, outline->items.items[item].branch, percent_limit, 0);
	else
		open_rows(outline, item, item + 1, 0, percent_limit);
	ep_outline_relist(outline);
}

void ep_outline_open_all(struct ep_outline *outline, double percent_limit)
{
	open_rows(outline, 0, outline->items.count, percent_limit, percent_limit);
	ep_outline_relist(outline);
}

void ep_outline_close(struct ep_outline *outline, size_t item)
{
	ep_map_remove(&outline->open, (uintptr_t)branch_of(outline, &outline->items.items[item]));
	ep_outline_relist(outline);
}

struct ep_callable ep_outline_callable(const struct ep_outline *outline, size_t number)
{
	const struct ep_outline_item *item = &outline->items.items[number];
	if (item->branch)
		return item->branch->callable;
	struct ep_branch root;
	ep_graph_from_rows(outline->graph, item->line->histogram, &item->line->row, 1,
			   EP_GRAPH_CALLERS, &root);
	const struct ep_sort *sort = &outline->part.sort;
	bool by_function = ep_sort_find(sort, "symbol") >= 0 || ep_sort_needs_lines(sort);
	struct ep_callable callable = root.callable;
	callable.label = by_function ? callable.label : 0;
	callable.object = by_function || ep_sort_find(sort, "dso") >= 0 ? callable.object : 0;
	ep_branch_free(&root);
	return callable;
}

void ep_outline_free(struct ep_outline *outline)
{
	free_model(outline);
	ep_buffer_free(&outline->search);
	ep_vec_free(&outline->items);
	ep_pool_free(&outline->margins);
}
