/* Decides whether two sides can be compared, and on which events. */
#include "report/diff/comparison.h"

#include "lib/base/text.h"

#define EVENTS_LISTED 6

static const char *first_path(const struct ep_profile *profile)
{
	return ep_input_name(profile->files.items[0].path);
}

static int check_kinds(struct ep_comparison *comparison, struct ep_error *err)
{
	const char *counted = NULL, *sampled = NULL;
	for (int side = 0; side < EP_SIDES; side++)
		ep_vec_for(file, &comparison->profiles[side]->files)
			*(file->recording->header.counts_only ? &counted : &sampled) =
				ep_input_name(file->path);
	if (counted && sampled)
		return ep_fail(
			err, EP_ERR_FORMAT, 0,
			"make both sides with 'evprof record', or both with 'evprof stat record'",
			"%s holds counts and %s holds samples", counted, sampled);
	if (counted && comparison->options.normalize)
		return ep_fail(err, EP_ERR_USAGE, 0, "leave out --normalize",
			       "%s holds counts, which have no shares to compare", counted);
	comparison->of_counts = counted;
	return 0;
}

static int check_samples(const struct ep_profile *profile, enum ep_side side,
			 const struct ep_filter_options *filter, struct ep_error *err)
{
	if (ep_profile_samples(profile))
		return 0;
	const char *remedy = ep_filter_is_set(filter)
				     ? "check the filters, which apply to both sides"
				     : "record for longer, or at a higher rate (-F)";
	return ep_fail(err, EP_ERR_FORMAT, 0, remedy,
		       "the %s side (%s%s) has no samples, so there is nothing to compare",
		       ep_side_name(side), first_path(profile),
		       profile->files.count > 1 ? " and the rest" : "");
}

bool ep_diff_is_repeatable(const struct ep_evsel *evsel)
{
	uint32_t config = (uint32_t)evsel->attr.config;
	if (ep_evsel_counts_time(evsel) || evsel->flags & EP_EVSEL_TOOL)
		return false;
	switch (evsel->attr.type) {
	case PERF_TYPE_HARDWARE:
		return config == PERF_COUNT_HW_INSTRUCTIONS ||
		       config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	case PERF_TYPE_SOFTWARE:
		return config != PERF_COUNT_SW_CONTEXT_SWITCHES &&
		       config != PERF_COUNT_SW_BPF_OUTPUT &&
		       config != PERF_COUNT_SW_CPU_MIGRATIONS &&
		       config != PERF_COUNT_SW_CGROUP_SWITCHES;
	default:
		return evsel->attr.type == PERF_TYPE_TRACEPOINT ||
		       evsel->attr.type == PERF_TYPE_BREAKPOINT;
	}
}

static int fail_without_common_event(const struct ep_comparison *comparison, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_profile *profile = comparison->profiles[side];
		ep_buffer_printf(&text, "%s%s has", side ? "; " : "", first_path(profile));
		for (size_t i = 0; i < EP_MIN(profile->events.count, EVENTS_LISTED); i++)
			ep_buffer_printf(&text, "%s %s", i ? "," : "",
					 profile->events.items[i].evsel->name);
		ep_buffer_text(&text, profile->events.count > EVENTS_LISTED ? " and more" : "");
	}
	return ep_fail(err, EP_ERR_FORMAT, 0, "record both sides with the same -e",
		       "the two sides have no event in common (%s)", ep_buffer_string(&text));
}

int ep_compare(struct ep_comparison *comparison, struct ep_profile profiles[EP_SIDES],
	       struct ep_run_costs costs[EP_SIDES], const struct ep_diff_options *options,
	       const struct ep_filter_options *filter, struct ep_error *err)
{
	*comparison = (struct ep_comparison){ *options, { &profiles[EP_BASE], &profiles[EP_NEW] } };
	if (check_kinds(comparison, err) < 0)
		return -1;
	int common = comparison->of_counts
			     ? ep_diff_measure_counts(comparison, filter, err)
			     : ep_diff_measure_samples(comparison, profiles, costs, filter);
	if (common <= 0)
		return common < 0 ? -1 : fail_without_common_event(comparison, err);
	if (options->resources)
		ep_diff_measure_resources(comparison);
	for (int side = 0;
	     side < EP_SIDES && !comparison->of_counts && !comparison->resources.count; side++)
		if (check_samples(&profiles[side], side, filter, err) < 0)
			return -1;
	if (!comparison->events.count && !comparison->resources.count)
		return ep_fail(err, EP_ERR_FORMAT, 0, "'evprof info' shows what each file holds",
			       "the events that both sides have %s, so there is nothing to compare",
			       comparison->of_counts ? "were not counted" : "have no samples");
	ep_diff_judge(comparison);
	ep_diff_find_causes(comparison);
	ep_diff_warn(comparison);
	return 0;
}

void ep_comparison_free(struct ep_comparison *comparison)
{
	ep_vec_for(event, &comparison->events)
		ep_vec_free(&event->rows);
	ep_vec_free(&comparison->events);
	ep_vec_free(&comparison->resources);
	ep_notes_free(&comparison->warnings);
	ep_pool_free(&comparison->names);
}
