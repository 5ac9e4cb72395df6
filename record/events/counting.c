/* Attrs for `stat`. */
#include "record/events/events_private.h"

static void configure(const struct ep_events *events, struct ep_selector *selector)
{
	struct perf_event_attr *attr = &selector->evsel->attr;
	attr->sample_type = PERF_SAMPLE_IDENTIFIER;
	attr->read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
	if (ep_selector_leads(selector) && ep_group_size(events, selector) > 1)
		attr->read_format |= PERF_FORMAT_GROUP;
	ep_selector_set_start(events, selector, events->sampling.start_disabled);
}

void ep_events_configure_counting(struct ep_events *events, const struct ep_target *target,
				  bool start_disabled)
{
	events->configure = configure;
	events->counting = true;
	events->inherit = target->inherit;
	events->is_command = target->is_command;
	events->sampling.start_disabled = start_disabled;
	ep_vec_for(selector, &events->selectors) {
		struct ep_evsel *evsel = selector->evsel;
		selector->has_opened = false;
		configure(events, selector);
		if (ep_evsel_counts_time(evsel)) {
			ep_replace_string(&evsel->unit, ep_strdup("msec"));
			evsel->scale = 1e-6;
		}
	}
}
