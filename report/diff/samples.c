#include "report/diff/samples.h"

#include "report/diff/match.h"
#include "report/diff/warn.h"

/* A row's names. */
struct names {
	const char *object, *label; /* NULL if the side is not summed under this key. */
};

struct side {
	const struct ep_run_costs *costs;
	ep_u32_vec events;			    /* In the costs, by the profile's. */
	EP_VEC(struct names) names[EP_KEY_DETAILS]; /* By key. */
};

/* Numbers the rows of an event. */
struct rows {
	struct ep_comparison *comparison;
	struct ep_diff_event *event;
	struct ep_pool numbers;
};

static const char *name_of(const struct ep_catalog *catalog, uint32_t string)
{
	return string ? ep_catalog_string(catalog, string) : "[unknown]";
}

/* keys has each function's keys, from before the catalogs were matched. */
static void name_keys(struct side *side, const struct ep_catalog *catalog, ep_u32_vec *keys,
		      ep_u32_vec *details)
{
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		const struct ep_function *function = &catalog->functions.items[i];
		enum ep_key_detail detail = *ep_vec_at(details, i);
		uint32_t key = *ep_vec_at(keys, (size_t)i * EP_KEY_DETAILS + detail);
		*ep_vec_at(&side->names[detail], key) =
			(struct names){ name_of(catalog,
						catalog->objects.items[function->object].label),
					name_of(catalog, function->label) };
	}
}

static void match_sides(struct side sides[EP_SIDES], struct ep_profile profiles[EP_SIDES],
			struct ep_run_costs costs[EP_SIDES], struct ep_notes *warnings)
{
	ep_u32_vec keys[EP_SIDES] = { 0 }, details[EP_SIDES] = { 0 };
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_catalog *catalog = &profiles[side].catalog;
		sides[side] = (struct side){ &costs[side],
					     ep_run_costs_events(&costs[side], &profiles[side]) };
		for (uint32_t i = 0; i < catalog->functions.count; i++)
			for (enum ep_key_detail detail = 0; detail < EP_KEY_DETAILS; detail++)
				ep_vec_push(&keys[side], ep_function_key_number(
								 costs->keys, catalog, i, detail));
	}
	ep_match_catalogs(costs->keys->identities, &profiles[EP_BASE].catalog,
			  &profiles[EP_NEW].catalog, details, warnings);
	for (int side = 0; side < EP_SIDES; side++) {
		name_keys(&sides[side], &profiles[side].catalog, &keys[side], &details[side]);
		ep_vec_free(&keys[side]);
		ep_vec_free(&details[side]);
	}
}

static size_t find_row(struct rows *rows, struct names names, const char *call)
{
	EP_AUTO_BUFFER ep_buffer key = { 0 };
	ep_buffer_put(&key, names.object, strlen(names.object) + 1);
	ep_buffer_put(&key, names.label, strlen(names.label) + 1);
	ep_buffer_text(&key, call);
	size_t number = ep_pool_add(&rows->numbers, key.items, key.count) - 1;
	struct ep_pool *kept = &rows->comparison->names;
	if (number == rows->event->rows.count)
		ep_vec_push(
			&rows->event->rows,
			{ names.object, names.label,
			  *call ? ep_pool_string(kept, ep_pool_add_string(kept, call)) : NULL });
	rows->event->has_calls |= *call != '\0';
	return number;
}

static const struct ep_event_sums *sums_of(const struct side *side, uint32_t in_profile)
{
	return &side->costs->events.items[side->events.items[in_profile]];
}

typedef EP_VEC(struct ep_function_sums) sums_vec;

/* Keys that get one label are of different builds, and so of different runs. */
static void sum_rows(struct rows *rows, struct side *side, const struct ep_event_sums *sums,
		     sums_vec *by_row)
{
	struct ep_function_keys *keys = side->costs->keys;
	for (enum ep_key_detail detail = 0; detail < EP_KEY_DETAILS; detail++) {
		for (uint32_t key = 1; key < sums->functions[detail].count; key++) {
			const struct ep_function_sums *own = &sums->functions[detail].items[key];
			if (own->sums.squares == 0)
				continue;
			struct names names = *ep_vec_at(&side->names[detail],
							ep_function_key_without_call(keys, key));
			const char *call =
				ep_pool_string(&keys->strings, ep_function_key_get(keys, key).call);
			if (!names.label)
				continue;
			struct ep_function_sums *sum =
				ep_vec_at(by_row, find_row(rows, names, call));
			ep_cost_sums_join(&sum->sums, &own->sums);
			sum->self += own->self;
		}
	}
}

/* Returns what is known of a function that the side never saw. */
static struct ep_run_cost measure_side(struct rows *rows, enum ep_side which, struct side *side)
{
	struct ep_diff_event *event = rows->event;
	const struct ep_event_sums *sums = sums_of(side, event->in_profile[which]);
	bool is_sampled = sums->samples && sums->measure.precision == EP_PRECISION_SAMPLED;
	double step = is_sampled ? sums->magnitude / (double)sums->samples : 0; /* Of one sample. */
	event->samples[which] = sums->samples;
	event->whole[which] = sums->magnitude / (double)EP_MAX(sums->runs, 1);
	event->total.cost[which] = ep_cost_from_sums(&sums->total, sums->runs, step);
	if (side->costs->normalize && event->whole[which] > 0)
		step /= event->whole[which];
	sums_vec by_row = { 0 };
	sum_rows(rows, side, sums, &by_row);
	for (size_t i = 0; i < by_row.count; i++) {
		struct ep_diff_row *row = &event->rows.items[i];
		row->cost[which] = ep_cost_from_sums(&by_row.items[i].sums, sums->runs, step);
		row->self[which] = by_row.items[i].self / (double)sums->runs;
	}
	ep_vec_free(&by_row);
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

static void measure_event(struct ep_comparison *comparison, struct ep_diff_event *event,
			  struct side sides[EP_SIDES])
{
	struct rows rows = { comparison, event };
	struct ep_run_cost unseen[EP_SIDES];
	for (int side = 0; side < EP_SIDES; side++)
		unseen[side] = measure_side(&rows, side, &sides[side]);
	ep_pool_free(&rows.numbers);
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
		bool wanted =
			(event->weight.samples || !(event->evsel->flags & EP_EVSEL_TRACKING)) &&
			ep_diff_counts_event(filter, event->evsel);
		uint32_t name = ep_pool_add_string(keys, event->evsel->name);
		uint32_t key[] = { 0, name, (uint32_t)(*ep_map_at(&seen, name))++ };
		ep_vec_push(numbers, wanted ? ep_pool_add(keys, key, sizeof(key)) : 0);
	}
	ep_map_free(&seen);
}

static void add_event(struct ep_comparison *comparison, const struct side sides[EP_SIDES],
		      uint32_t in_base, uint32_t in_new)
{
	const struct ep_profile_event *base = &comparison->profiles[EP_BASE]->events.items[in_base];
	const struct ep_profile_event *new = &comparison->profiles[EP_NEW]->events.items[in_new];
	if (!base->weight.samples && !new->weight.samples) {
		ep_note(&comparison->warnings, "%s has no samples on either side",
			new->evsel->name);
		return;
	}
	const struct ep_event_sums *before = sums_of(&sides[EP_BASE], in_base),
				   *after = sums_of(&sides[EP_NEW], in_new);
	struct ep_diff_event event = { new->evsel->name, before->measure,
				       .in_profile = { in_base, in_new } };
	if (!ep_cost_measure_join(&event.measure, after->measure) || before->units_differ ||
	    after->units_differ)
		ep_diff_leave_out(
			comparison,
			"the events differ: %s has another unit in some file, so it is not "
			"compared",
			event.name);
	else
		ep_vec_push(&comparison->events, event);
}

/* Returns how many events the sides have in common. */
static int pair_events(struct ep_comparison *comparison, const struct side sides[EP_SIDES],
		       const struct ep_filter_options *filter)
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
				add_event(comparison, sides, i, other - 1);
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
	int common = pair_events(comparison, sides, filter);
	ep_vec_for(event, &comparison->events)
		measure_event(comparison, event, sides);
	for (int side = 0; side < EP_SIDES; side++) {
		ep_vec_free(&sides[side].events);
		for (enum ep_key_detail detail = 0; detail < EP_KEY_DETAILS; detail++)
			ep_vec_free(&sides[side].names[detail]);
	}
	return common;
}
