#include "report/tui/threads.h"

static int compare_threads(const void *left, const void *right)
{
	const struct ep_thread_cost *a = left, *b = right;
	int order = ep_heavier_first(a->weight, b->weight);
	return order ? order : EP_COMPARE(a->tid, b->tid);
}

static bool is_behind(const struct ep_histogram *histogram, const struct ep_row *row,
		      const struct ep_line *line)
{
	for (size_t key = 0; key < line->end_key; key++)
		if (ep_row_value(histogram, row, key) != ep_line_value(line, key))
			return false;
	return true;
}

void ep_threads_list(ep_thread_costs *threads, const struct ep_outline *outline,
		     const struct ep_line *line)
{
	const struct ep_sort *sort = &outline->whole->sort;
	size_t tid_key = (size_t)ep_sort_find(sort, "tid"),
	       comm_key = (size_t)ep_sort_find(sort, "comm");
	EP_CLEANUP(ep_histogram_free) struct ep_histogram histogram;
	ep_histogram_build(&histogram, outline->whole);
	struct ep_map places = { 0 };
	for (size_t i = histogram.event_starts.items[outline->event];
	     i < histogram.event_starts.items[outline->event + 1]; i++) {
		const struct ep_row *row = &histogram.rows.items[i];
		if (line && !is_behind(&histogram, row, line))
			continue;
		uint64_t tid = ep_row_value(&histogram, row, tid_key),
			 *place = ep_map_at(&places, tid);
		if (!*place) {
			ep_vec_push(threads, { tid, ep_row_value(&histogram, row, comm_key) });
			*place = threads->count;
		}
		ep_weight_add(&threads->items[*place - 1].weight, line ? row->total : row->self);
	}
	ep_map_free(&places);
	ep_vec_sort(threads, compare_threads);
}
