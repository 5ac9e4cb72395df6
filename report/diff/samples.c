/* Turns each side's sums into rows, under the names by which the sides match. */
#include "report/diff/comparison.h"

/* A row's names, and where the side has its sums. */
struct function {
	const char *object, *label;
	uint32_t key;
};

struct side {
	const struct ep_run_costs *costs;
	ep_u32_vec events; /* In the costs, by the profile's. */
	EP_VEC(struct function) functions;
};

static const char *name_of(const struct ep_catalog *catalog, uint32_t string)
{
	return string ? ep_catalog_string(catalog, string) : "[unknown]";
}

/* keys has each function's two keys, from before the catalogs were matched. */
static void list_functions(struct side *side, const struct ep_catalog *catalog, ep_u32_vec *keys)
{
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	EP_AUTO_BUFFER ep_buffer plain = { 0 };
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		const struct ep_function *function = &catalog->functions.items[i];
		const char *label = name_of(catalog, function->label);
		plain.count = 0;
		ep_match_label(&plain, catalog, i, EP_NAME_PLAIN);
		enum ep_name_detail detail =
			strcmp(label, ep_buffer_string(&plain)) ? EP_NAME_EXACT : EP_NAME_PLAIN;
		uint32_t key = *ep_vec_at(keys, (size_t)i * EP_NAME_DETAILS + detail);
		if (!(*ep_map_at(&seen, key))++)
			ep_vec_push(
				&side->functions,
				{ name_of(catalog, catalog->objects.items[function->object].name),
				  label, key });
	}
}

static void match_sides(struct side sides[EP_SIDES], struct ep_profile profiles[EP_SIDES],
			struct ep_run_costs costs[EP_SIDES], struct ep_notes *warnings)
{
	ep_u32_vec keys[EP_SIDES] = { 0 };
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_catalog *catalog = &profiles[side].catalog;
		sides[side] = (struct side){ &costs[side],
					     ep_run_costs_events(&costs[side], &profiles[side]) };
		for (uint32_t i = 0; i < catalog->functions.count; i++)
			for (int detail = 0; detail < EP_NAME_DETAILS; detail++)
				ep_vec_push(&keys[side],
					    ep_run_costs_key(&costs[side], catalog, i, detail));
	}
	ep_match_catalogs(&profiles[EP_BASE].catalog, &profiles[EP_NEW].catalog, warnings);
	for (int side = 0; side < EP_SIDES; side++) {
		list_functions(&sides[side], &profiles[side].catalog, &keys[side]);
		ep_vec_free(&keys[side]);
	}
}

static struct ep_diff_row *find_row(struct ep_diff_event *event, struct ep_pool *numbers,
				    const struct function *function)
{
	EP_AUTO_BUFFER ep_buffer key = { 0 };
	ep_buffer_put(&key, function->object, strlen(function->object) + 1);
	ep_buffer_text(&key, function->label);
	size_t number = ep_pool_add(numbers, key.items, key.count) - 1;
	if (number == event->rows.count)
		ep_vec_push(&event->rows, { function->object, function->label });
	return &event->rows.items[number];
}

/* Returns what is known of a function that the side never saw. */
static struct ep_run_cost measure_side(struct ep_diff_event *event, struct ep_pool *row_numbers,
				       enum ep_side which, const struct side *side)
{
	const struct ep_event_sums *sums =
		&side->costs->events.items[side->events.items[event->in_profile[which]]];
	double step = sums->samples ? sums->total.sum / (double)sums->samples
				    : 0; /* One sample's cost. */
	event->samples[which] = sums->samples;
	event->total.cost[which] = ep_cost_from_sums(&sums->total, sums->runs, step);
	if (side->costs->normalize && event->total.cost[which].mean > 0)
		step /= event->total.cost[which].mean;
	ep_vec_for(function, &side->functions) {
		if (function->key >= sums->functions.count ||
		    !sums->functions.items[function->key].sums.sum)
			continue;
		const struct ep_function_sums *own = &sums->functions.items[function->key];
		struct ep_diff_row *row = find_row(event, row_numbers, function);
		row->cost[which] = ep_cost_from_sums(&own->sums, sums->runs, step);
		row->self[which] = own->self / (double)sums->runs;
	}
	return ep_cost_from_sums(&(struct ep_cost_sums){ 0 }, sums->runs, step);
}

/* A side without samples would have been as coarse as the other. */
static void lend_step(struct ep_diff_event *event, enum ep_side empty,
		      const struct ep_run_cost *unseen_by_other, bool normalized)
{
	double total = event->total.cost[!empty].mean;
	event->total.cost[empty].sampling_variance =
		unseen_by_other->sampling_variance * (normalized ? total * total : 1);
	ep_vec_for(row, &event->rows)
		row->cost[empty].sampling_variance = unseen_by_other->sampling_variance;
}

static void measure_event(struct ep_diff_event *event, const struct side sides[EP_SIDES])
{
	EP_CLEANUP(ep_pool_free) struct ep_pool row_numbers = { 0 };
	struct ep_run_cost unseen[EP_SIDES];
	for (int side = 0; side < EP_SIDES; side++)
		unseen[side] = measure_side(event, &row_numbers, side, &sides[side]);
	for (int side = 0; side < EP_SIDES; side++) {
		ep_vec_for(row, &event->rows)
			if (!row->cost[side].runs)
				row->cost[side] = unseen[side];
		if (!event->samples[side])
			lend_step(event, side, &unseen[!side], sides[side].costs->normalize);
	}
}

/* Numbers the side's events so that the nth of a name has the same number on both sides. An event
 * that is not to be compared gets 0. */
static void number_events(const struct ep_profile *profile, const struct ep_filter_options *filter,
			  struct ep_pool *keys, ep_u32_vec *numbers)
{
	struct ep_map seen = { 0 };
	ep_vec_for(event, &profile->events) {
		bool wanted = ep_filter_wants_event(filter, event->evsel) &&
			      (event->weight.samples || !(event->evsel->flags & EP_EVSEL_TRACKING));
		uint32_t name = ep_pool_add_string(keys, event->evsel->name);
		uint32_t key[] = { 0, name, (uint32_t)(*ep_map_at(&seen, name))++ };
		ep_vec_push(numbers, wanted ? ep_pool_add(keys, key, sizeof(key)) : 0);
	}
	ep_map_free(&seen);
}

static void add_event(struct ep_comparison *comparison, uint32_t in_base, uint32_t in_new)
{
	const struct ep_profile_event *base = &comparison->profiles[EP_BASE]->events.items[in_base];
	const struct ep_profile_event *new = &comparison->profiles[EP_NEW]->events.items[in_new];
	if (!base->weight.samples && !new->weight.samples) {
		ep_note(&comparison->warnings, "%s has no samples on either side",
			new->evsel->name);
		return;
	}
	ep_vec_push(&comparison->events, { .name = new->evsel->name,
					   .is_time = ep_evsel_counts_time(new->evsel),
					   .repeatable = ep_diff_is_repeatable(new->evsel),
					   .in_profile = { in_base, in_new } });
}

/* Returns how many events the sides have in common. */
static int pair_events(struct ep_comparison *comparison, const struct ep_filter_options *filter)
{
	struct ep_pool keys = { 0 };
	ep_u32_vec numbers[EP_SIDES] = { 0 };
	struct ep_map places[EP_SIDES] = { 0 }; /* By number; from 1. */
	for (int side = 0; side < EP_SIDES; side++) {
		number_events(comparison->profiles[side], filter, &keys, &numbers[side]);
		for (size_t i = 0; i < numbers[side].count; i++)
			*ep_map_at(&places[side], numbers[side].items[i]) = i + 1;
	}
	int common = 0;
	for (int side = 0; side < EP_SIDES; side++) {
		for (uint32_t i = 0; i < numbers[side].count; i++) {
			uint32_t number = numbers[side].items[i];
			uint32_t other = (uint32_t)ep_map_get(&places[!side], number);
			if (number && !other) {
				ep_diff_warn_of_lone_event(
					comparison,
					comparison->profiles[side]->events.items[i].evsel->name,
					side);
			} else if (number && side == EP_BASE) {
				add_event(comparison, i, other - 1);
				common++;
			}
		}
	}
	for (int side = 0; side < EP_SIDES; side++) {
		ep_vec_free(&numbers[side]);
		ep_map_free(&places[side]);
	}
	ep_pool_free(&keys);
	return common;
}

int ep_diff_measure_samples(struct ep_comparison *comparison, struct ep_profile profiles[EP_SIDES],
			    struct ep_run_costs costs[EP_SIDES],
			    const struct ep_filter_options *filter)
{
	struct side sides[EP_SIDES];
	match_sides(sides, profiles, costs, &comparison->warnings);
	int common = pair_events(comparison, filter);
	ep_vec_for(event, &comparison->events)
		measure_event(event, sides);
	for (int side = 0; side < EP_SIDES; side++) {
		ep_vec_free(&sides[side].events);
		ep_vec_free(&sides[side].functions);
	}
	return common;
}
