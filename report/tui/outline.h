/* What the browser lists: the rows that are zoomed into and searched for, and their open graphs. */
#pragma once
#include "report/views/view.h"

/* Zero shows all. */
struct ep_zoom {
	bool by_thread, by_kernel;
	uint64_t tid;
	uint32_t object; /* A string: its name. */
};

struct ep_outline_item {
	const struct ep_line *line;
	struct ep_branch *branch; /* NULL for the row itself. */
	uint32_t margin;	  /* In outline->margins: the lines drawn before a branch. */
};

/* Set the first group, and zero the rest. */
struct ep_outline {
	const struct ep_profile *whole;
	size_t key_count;
	struct ep_listing_options order;
	bool with_inlined, shows_callees;
	struct ep_zoom zoom;
	size_t event;
	ep_buffer search;

	struct ep_profile part;
	struct ep_listings all;
	struct ep_graph *graph;
	EP_VEC(struct ep_branch) roots; /* By line; weighing nothing until first opened. */
	struct ep_map open;		/* By a branch's address. */
	EP_VEC(struct ep_outline_item) items;
	struct ep_pool margins;
};

/* Call the first after a change of zoom or order, the second after one of event or direction, and
 * the third after one of the search. Each includes those after it. */
void ep_outline_rebuild(struct ep_outline *outline);
void ep_outline_close_all(struct ep_outline *outline);
void ep_outline_relist(struct ep_outline *outline);

bool ep_outline_is_open(const struct ep_outline *outline, const struct ep_outline_item *item);
/* Opens the item, and on to the next fork. With a limit, all beyond it that has this share too. */
void ep_outline_open(struct ep_outline *outline, size_t item, double percent_limit);
/* The same for each row that has this share. */
void ep_outline_open_all(struct ep_outline *outline, double percent_limit);
void ep_outline_close(struct ep_outline *outline, size_t item);
void ep_outline_free(struct ep_outline *outline);

static inline const struct ep_listing *ep_outline_listing(const struct ep_outline *outline)
{
	return &outline->all.listings.items[outline->event];
}

static inline const struct ep_profile_event *ep_outline_event(const struct ep_outline *outline)
{
	return &outline->part.events.items[outline->event];
}

/* The function that the item stands for; no label if rows are not told apart by function. */
struct ep_callable ep_outline_callable(const struct ep_outline *outline, size_t item);
