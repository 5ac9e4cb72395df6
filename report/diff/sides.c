#include "report/diff/sides.h"

#include <unistd.h>

#include "format/load.h"

#define SHARED_EVENT "samples"

static void choose_event(struct ep_inputs *inputs, const char *name)
{
	ep_string_vec_free(&inputs->filter.events);
	ep_vec_push(&inputs->filter.events, ep_strdup(name));
}

/* Events are matched by name, so the one that was chosen for each side gets the same. */
static void add_chosen_event(void *costs, struct ep_profile *file)
{
	ep_vec_for(evsel, &file->files.items[0].recording->evlist.evsels) {
		if (file->events.items[(*evsel)->index].filtered_out)
			continue;
		free((*evsel)->name);
		(*evsel)->name = ep_strdup(SHARED_EVENT);
	}
	ep_run_costs_add(costs, file);
}

static int fail_lone_file(struct ep_error *err)
{
	return ep_fail(err, EP_ERR_USAGE, 0,
		       "give BASE and NEW, or one regular file with two counts a line",
		       "the new side has no recording");
}

static bool has_chosen_event(const struct ep_profile *profile)
{
	ep_vec_for(event, &profile->events)
		if (!event->filtered_out)
			return true;
	return false;
}

static int load_side(struct ep_sides *sides, enum ep_side side, struct ep_inputs *inputs,
		     const struct ep_diff_options *options, struct ep_error *err)
{
	struct ep_profile_options loading = {
		.lines = true,
		.each_file = sides->share_one_file ? add_chosen_event : ep_run_costs_add,
		.context = &sides->costs[side],
	};
	ep_profile_free(&sides->profiles[side]);
	ep_run_costs_free(&sides->costs[side]);
	sides->costs[side] =
		(struct ep_run_costs){ &sides->keys, options->normalize, options->ignore_failure };
	if (ep_sort_parse(&loading.sort, EP_FUNCTION_COSTS_SORT, err) < 0)
		return -1;
	if (sides->share_one_file)
		choose_event(inputs, side == EP_BASE ? EP_EVENT_BEFORE : EP_EVENT_AFTER);
	inputs->paths = sides->paths[side];
	int status = ep_profile_load(&sides->profiles[side], inputs, &loading, err);
	inputs->paths = (ep_string_vec){ 0 };
	if (status < 0 || !sides->share_one_file)
		return status;
	choose_event(inputs, SHARED_EVENT);
	return has_chosen_event(&sides->profiles[side]) ? 0 : fail_lone_file(err);
}

static int load_both(struct ep_sides *sides, struct ep_inputs *inputs,
		     const struct ep_diff_options *options, struct ep_error *err)
{
	for (enum ep_side side = 0; side < EP_SIDES; side++)
		if (load_side(sides, side, inputs, options, err) < 0)
			return -1;
	return 0;
}

int ep_sides_load(struct ep_sides *sides, struct ep_inputs *inputs,
		  const struct ep_diff_options *options, struct ep_error *err)
{
	bool can_reload = ep_inputs_can_be_read_again(&sides->paths[EP_BASE]) &&
			  ep_inputs_can_be_read_again(&sides->paths[EP_NEW]);
	if (sides->share_one_file && (!can_reload || access(sides->paths->items[0], F_OK) < 0))
		return fail_lone_file(err);
	sides->keys = (struct ep_function_keys){ options->children, options->inlines };
	if (load_both(sides, inputs, options, err) < 0)
		return -1;
	return can_reload && ep_function_keys_restart(&sides->keys)
		       ? load_both(sides, inputs, options, err)
		       : 0;
}

void ep_sides_free(struct ep_sides *sides)
{
	for (enum ep_side side = 0; side < EP_SIDES; side++) {
		ep_profile_free(&sides->profiles[side]);
		ep_run_costs_free(&sides->costs[side]);
		ep_string_vec_free(&sides->paths[side]);
	}
	ep_function_keys_free(&sides->keys);
}
