#include "report/views/listing.h"

#define NO_PARENT UINT32_MAX

struct draft {
	struct ep_line line;
	uint32_t number, parent;
};

struct builder {
	const struct ep_listings *all;
	const struct ep_listing_options *options;
	struct ep_listing *listing;
	struct ep_pool numbers; /* Of the drafts, by how many values they have and those; from 1. */
	EP_VEC(struct draft) drafts;
};

static uint32_t number_of(struct builder *b, const struct ep_line *line, size_t key_count)
{
	uint64_t values[1 + EP_MAX_SORT_KEYS] = { key_count };
	for (size_t key = 0; key < key_count; key++)
		values[1 + key] = ep_line_value(line, key);
	return ep_pool_add(&b->numbers, values, (1 + key_count) * sizeof(*values)) - 1;
}

static void add_rows(struct builder *b, size_t level, size_t member)
{
	struct ep_listing *listing = b->listing;
	const struct ep_histogram *histogram = &b->all->levels[level];
	size_t event = listing->events.items[member], members = listing->events.count;
	size_t end_key = level + 1 < b->all->level_count ? level + 1 : b->all->profile->sort.count;
	for (size_t i = histogram->event_starts.items[event];
	     i < histogram->event_starts.items[event + 1]; i++) {
		const struct ep_row *row = &histogram->rows.items[i];
		if (b->options->without_callers && !ep_has_weight(row->self))
			continue;
		struct ep_line line = { histogram, row, (uint32_t)level, (uint32_t)end_key };
		uint32_t number = number_of(b, &line, end_key);
		if (number == b->drafts.count) {
			ep_vec_push(&b->drafts, { line, number,
						  level ? number_of(b, &line, level) : NO_PARENT });
			ep_vec_resize(&listing->costs, b->drafts.count * members);
		}
		ep_weight_add(&listing->costs.items[number * members + member].self, row->self);
		ep_weight_add(&listing->costs.items[number * members + member].total, row->total);
	}
}

static int compare_costs(const struct builder *b, const struct ep_row_weights *x,
			 const struct ep_row_weights *y)
{
	int by_self = 0, by_total = 0;
	for (size_t i = 0; i < b->listing->events.count; i++) {
		by_self = by_self ? by_self : ep_heavier_first(x[i].self, y[i].self);
		by_total = by_total ? by_total : ep_heavier_first(x[i].total, y[i].total);
	}
	return (b->options->by_total && by_total) || !by_self ? by_total : by_self;
}

static int compare_drafts(const void *left, const void *right, void *context)
{
	const struct builder *b = context;
	const struct ep_profile *profile = b->all->profile;
	const struct draft *first = left, *second = right;
	if (first->parent != second->parent) /* Those without one come first. */
		return EP_COMPARE(first->parent + 1, second->parent + 1);
	const struct ep_line *x = &first->line, *y = &second->line;
	/* Time is read in its own order. */
	bool by_time = x->end_key && profile->sort.keys[x->first_key]->kind >= EP_VALUE_SECONDS;
	int order =
		by_time ? EP_COMPARE(ep_line_value(x, x->first_key), ep_line_value(y, x->first_key))
			: 0;
	order = order ? order : compare_costs(b, x->costs, y->costs);
	for (size_t key = x->first_key; !order && key < x->end_key; key++)
		order = ep_sort_key_compare(profile->sort.keys[key], &profile->catalog,
					    ep_line_value(x, key), ep_line_value(y, key));
	return order;
}

static bool passes_limit(const struct builder *b, const struct ep_line *line)
{
	for (size_t i = 0; i < b->listing->events.count; i++)
		if (ep_weight_reaches(
			    b->options->by_total ? line->costs[i].total : line->costs[i].self,
			    b->all->profile->events.items[b->listing->events.items[i]].whole,
			    b->options->percent_limit))
			return true;
	return false;
}

/* Lists the siblings from this place on, each with what it holds. */
static void list(struct builder *b, const uint32_t *first_children, size_t from)
{
	const struct draft *drafts = b->drafts.items;
	for (size_t at = from; at < b->drafts.count && drafts[at].parent == drafts[from].parent;
	     at++) {
		if (!passes_limit(b, &drafts[at].line)) {
			b->listing->left_out++;
			continue;
		}
		ep_vec_push(&b->listing->lines, drafts[at].line);
		if (first_children[drafts[at].number])
			list(b, first_children, first_children[drafts[at].number]);
	}
}

static void fill(const struct ep_listings *all, const struct ep_listing_options *options,
		 struct ep_listing *listing)
{
	struct builder b = { all, options, listing };
	for (size_t level = 0; level < all->level_count; level++)
		for (size_t member = 0; member < listing->events.count; member++)
			add_rows(&b, level, member);
	ep_pool_free(&b.numbers);
	ep_vec_for(draft, &b.drafts)
		draft->line.costs = &listing->costs.items[draft->number * listing->events.count];
	if (b.drafts.count)
		qsort_r(b.drafts.items, b.drafts.count, sizeof(struct draft), compare_drafts, &b);

	EP_AUTO_FREE uint32_t *first_children = ep_alloc_zeroed(b.drafts.count, sizeof(uint32_t));
	for (size_t at = b.drafts.count; at-- && b.drafts.items[at].parent != NO_PARENT;)
		first_children[b.drafts.items[at].parent] = (uint32_t)at;
	list(&b, first_children, 0);
	ep_vec_free(&b.drafts);
}

static void choose_events(struct ep_listings *all, bool group)
{
	const struct ep_profile *profile = all->profile;
	bool has_groups = false;
	ep_vec_for(event, &profile->events)
		has_groups |= event->evsel->leader != event->evsel->index;
	const struct ep_evsel *last = NULL;
	ep_vec_for(event, &profile->events) {
		if (group && !ep_event_is_shown(event))
			continue;
		bool joins = group && last &&
			     ep_vec_last(&all->listings)->events.count < EP_MAX_SIDE_BY_SIDE &&
			     (!has_groups || event->evsel->leader == last->leader);
		if (!joins)
			ep_vec_push(&all->listings, { 0 });
		ep_vec_push(&ep_vec_last(&all->listings)->events,
			    (uint32_t)(event - profile->events.items));
		last = event->evsel;
	}
}

void ep_listings_build(struct ep_listings *all, const struct ep_profile *profile,
		       const struct ep_listing_options *options)
{
	*all = (struct ep_listings){ profile };
	size_t keys = profile->sort.count;
	ep_tree_build(&all->tree, profile);
	all->level_count = options->hierarchy && keys ? keys : 1;
	for (size_t level = 0; level < all->level_count; level++)
		ep_histogram_of_tree(&all->levels[level], &all->tree,
				     level + 1 < all->level_count ? level + 1 : keys);
	choose_events(all, options->group);
	ep_vec_for(listing, &all->listings)
		fill(all, options, listing);
}

void ep_listings_free(struct ep_listings *all)
{
	ep_vec_for(listing, &all->listings) {
		ep_vec_free(&listing->events);
		ep_vec_free(&listing->lines);
		ep_vec_free(&listing->costs);
	}
	ep_vec_free(&all->listings);
	for (; all->level_count; all->level_count--)
		ep_histogram_free(&all->levels[all->level_count - 1]);
	ep_tree_free(&all->tree);
}
