#include "report/diff/causes.h"

#include "lib/base/text.h"

#define MOST_ROWS 20
#define MOST_LINES 3
#define ENOUGH 0.6 /* Of the row's increase. */

/* An inlined function, or a line of the row's own. */
struct part {
	const char *name; /* For a line, its file. */
	uint32_t line;
	size_t depth;
	double cost[EP_SIDES];
};

/* Zero is empty. */
struct parts {
	struct ep_pool keys;
	EP_VEC(struct part) all;
};

struct search {
	struct parts inlined, lines;
	ep_stack_entries entries;
};

static void add_cost(struct parts *parts, struct part part, enum ep_side side, double cost)
{
	EP_AUTO_FREE char *key = ep_format("%u %s", part.line, part.name);
	if (ep_pool_add_string(&parts->keys, key) > parts->all.count)
		ep_vec_push(&parts->all, part);
	parts->all.items[ep_pool_add_string(&parts->keys, key) - 1].cost[side] += cost;
}

static bool is_of_row(const struct ep_catalog *catalog, uint32_t frame,
		      const struct ep_diff_row *row)
{
	const struct ep_frame *held = &catalog->frames.items[frame];
	return strcmp(ep_catalog_string(catalog, ep_frame_function(catalog, held)->label),
		      row->function) == 0 &&
	       strcmp(ep_catalog_string(catalog, ep_frame_object(catalog, held)->label),
		      row->object) == 0;
}

static void add_frame(struct search *s, const struct ep_catalog *catalog, uint32_t frame,
		      enum ep_side side, double cost)
{
	s->entries.count = 0;
	ep_catalog_expand_frame(catalog, frame, true, &s->entries);
	ep_vec_for(entry, &s->entries) {
		bool is_repeated = false;
		for (const struct ep_stack_entry *inner = s->entries.items; inner < entry; inner++)
			is_repeated |= inner->name == entry->name;
		if (entry->inlined && !is_repeated)
			add_cost(&s->inlined,
				 (struct part){
					 ep_catalog_string(catalog, entry->name),
					 .depth = (size_t)(ep_vec_last(&s->entries) - entry) },
				 side, cost);
		else if (!entry->inlined && entry->line)
			add_cost(
				&s->lines,
				(struct part){ ep_basename(ep_catalog_string(catalog, entry->file)),
					       entry->line },
				side, cost);
	}
}

/* By frame: the cost of its own code, in the unit of the rows. */
static double *frame_costs(const struct ep_comparison *comparison,
			   const struct ep_diff_event *event, enum ep_side side)
{
	const struct ep_profile *profile = comparison->profiles[side];
	double *costs = ep_alloc_zeroed(profile->catalog.frames.count, sizeof(*costs));
	struct ep_weight whole = profile->events.items[event->in_profile[side]].weight;
	double scale = comparison->options.normalize ? 1 : event->total.cost[side].mean;
	ep_vec_for(cell, &profile->cells)
		if (profile->contexts.items[cell->context].event == event->in_profile[side])
			costs[profile->catalog.nodes.items[cell->node].frame] +=
				ep_weight_percent(cell->weight, whole) / 100 * scale;
	return costs;
}

static double increase_of(const struct part *part)
{
	return part->cost[EP_NEW] - part->cost[EP_BASE];
}

/* What a function was inlined into grew as much, but by a smaller factor. */
static const struct part *choose_inlined(const struct parts *inlined, double increase)
{
	const struct part *best = NULL;
	double best_score = 0;
	ep_vec_for(part, &inlined->all) {
		double score = pow(increase_of(part), 2) / (part->cost[EP_NEW] + increase) /
			       pow(1.1, (double)part->depth);
		if (increase_of(part) >= ENOUGH * increase && score > best_score) {
			best = part;
			best_score = score;
		}
	}
	return best;
}

/* The base's cost of the line that has moved down by `shift` to become this one. */
static double cost_before(const struct ep_map *base_lines, const struct parts *lines,
			  const struct part *part, uint32_t shift)
{
	uint64_t place = ep_map_get(base_lines, part->line - shift);
	return place ? lines->all.items[place - 1].cost[EP_BASE] : 0;
}

static int compare_increases(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	int order = EP_COMPARE(increase_of(b), increase_of(a));
	return order ? order : EP_COMPARE(a->line, b->line);
}

/* An edit above a function moves all its lines. This takes the shift under which the sides agree
 * best, gives each new line its old cost, and returns how much of the base that covers. */
static double align_lines(struct parts *lines)
{
	EP_CLEANUP(ep_map_free) struct ep_map base_lines = { 0 };
	const struct part *hottest = lines->all.items;
	ep_vec_for(part, &lines->all) {
		if (part->cost[EP_BASE] > 0)
			*ep_map_at(&base_lines, part->line) =
				(uint64_t)(part - lines->all.items) + 1;
		hottest = part->cost[EP_BASE] > hottest->cost[EP_BASE] ? part : hottest;
	}
	uint32_t best_shift = 0;
	double best_overlap = 0;
	for (size_t i = 0; i <= EP_MIN(lines->all.count, 500); i++) {
		uint32_t shift = i ? lines->all.items[i - 1].line - hottest->line : 0;
		double overlap = 0;
		ep_vec_for(part, &lines->all)
			overlap += fmin(part->cost[EP_NEW],
					cost_before(&base_lines, lines, part, shift));
		if (overlap > 1.05 * best_overlap) {
			best_overlap = overlap;
			best_shift = shift;
		}
	}
	EP_AUTO_FREE double *before = ep_alloc_zeroed(lines->all.count, sizeof(*before));
	for (size_t i = 0; i < lines->all.count; i++)
		before[i] = cost_before(&base_lines, lines, &lines->all.items[i], best_shift);
	for (size_t i = 0; i < lines->all.count; i++)
		lines->all.items[i].cost[EP_BASE] = before[i];
	return best_overlap;
}

static void name_lines(struct ep_comparison *comparison, struct ep_diff_row *row,
		       struct parts *lines, double increase)
{
	double base = 0;
	ep_vec_for(part, &lines->all)
		base += part->cost[EP_BASE];
	if (base <= 0 || base - align_lines(lines) > increase)
		return; /* More has moved between the lines than was added to them. */
	ep_vec_sort(&lines->all, compare_increases);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	struct part sum = { 0 };
	for (size_t i = 0;
	     i < EP_MIN(lines->all.count, MOST_LINES) && increase_of(&sum) < ENOUGH * increase;
	     i++) {
		const struct part *part = &lines->all.items[i];
		ep_buffer_printf(&text, "%s%s:%u", i ? ", " : "", part->name, part->line);
		for (int side = 0; side < EP_SIDES; side++)
			sum.cost[side] += part->cost[side];
	}
	if (increase_of(&sum) >= ENOUGH * increase)
		row->cause = (struct ep_diff_cause){
			ep_pool_string(&comparison->names,
				       ep_pool_add(&comparison->names, text.items, text.count)),
			false,
			{ sum.cost[EP_BASE], sum.cost[EP_NEW] }
		};
}

static void find_cause(struct ep_comparison *comparison, struct ep_diff_row *row,
		       double *costs[EP_SIDES])
{
	struct search s = { 0 };
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_catalog *catalog = &comparison->profiles[side]->catalog;
		for (uint32_t frame = 0; frame < catalog->frames.count; frame++)
			if (costs[side][frame] > 0 && is_of_row(catalog, frame, row))
				add_frame(&s, catalog, frame, side, costs[side][frame]);
	}
	double increase = row->cost[EP_NEW].mean - row->cost[EP_BASE].mean;
	const struct part *inlined = choose_inlined(&s.inlined, increase);
	if (inlined)
		row->cause = (struct ep_diff_cause){
			inlined->name, true, { inlined->cost[EP_BASE], inlined->cost[EP_NEW] }
		};
	else
		name_lines(comparison, row, &s.lines, increase);
	ep_vec_free(&s.entries);
	ep_vec_free(&s.inlined.all);
	ep_vec_free(&s.lines.all);
	ep_pool_free(&s.inlined.keys);
	ep_pool_free(&s.lines.keys);
}

void ep_diff_find_causes(struct ep_comparison *comparison)
{
	ep_vec_for(event, &comparison->events) {
		if (event->has_calls || !event->rows.count ||
		    event->rows.items[0].verdict != EP_SLOWER)
			continue;
		double *costs[] = { frame_costs(comparison, event, EP_BASE),
				    frame_costs(comparison, event, EP_NEW) };
		for (size_t i = 0; i < EP_MIN(event->rows.count, MOST_ROWS); i++)
			if (event->rows.items[i].verdict == EP_SLOWER &&
			    event->rows.items[i].cost[EP_BASE].mean > 0)
				find_cause(comparison, &event->rows.items[i], costs);
		free(costs[EP_BASE]);
		free(costs[EP_NEW]);
	}
}
