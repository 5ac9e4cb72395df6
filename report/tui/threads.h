/* The threads that the browser can zoom into. */
#pragma once
#include "report/tui/outline.h"

struct ep_thread_cost {
	uint64_t tid, comm;
	struct ep_weight weight;
};

typedef EP_VEC(struct ep_thread_cost) ep_thread_costs;

/* Heaviest first: all threads of the outline's event, or given a line, those behind that. */
void ep_threads_list(ep_thread_costs *threads, const struct ep_outline *outline,
		     const struct ep_line *line);
