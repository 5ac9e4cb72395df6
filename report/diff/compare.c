#include "report/diff/compare.h"

#include "lib/base/text.h"
#include "report/diff/causes.h"
#include "report/diff/counts.h"
#include "report/diff/gate.h"
#include "report/diff/judge.h"
#include "report/diff/resources.h"
#include "report/diff/samples.h"
#include "report/diff/warn.h"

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
			       comparison->of_counts ? "were not counted"
						     : "have no samples in one unit");
	ep_diff_find_obstacles(comparison, filter);
	ep_diff_warn(comparison);
	ep_diff_judge(comparison);
	ep_diff_find_causes(comparison);
	return 0;
}
