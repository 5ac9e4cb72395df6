#include "lib/profile/same_events.h"

#include <math.h>

#include "lib/event/hybrid.h"
#include "lib/profile/cells.h"

/* Moves each event's samples to the event firsts[] names, and removes those that are left empty. */
static void join_events(struct ep_profile *profile, const uint32_t *firsts)
{
	struct ep_profile_event *events = profile->events.items;
	EP_AUTO_FREE uint32_t *places = ep_alloc_zeroed(profile->events.count, sizeof(*places));
	uint32_t kept = 0;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		places[i] = firsts[i] == i ? kept++ : places[firsts[i]];
		if (firsts[i] == i)
			events[places[i]] = events[i];
		else
			ep_quality_add_losses(&events[places[i]].quality, &events[i].quality);
	}
	if (kept == profile->events.count)
		return;
	profile->events.count = kept;
	ep_vec_for(context, &profile->contexts)
		context->event = places[context->event];
	ep_vec_for(file, &profile->files)
		ep_vec_for(event, &file->events)
			*event = places[*event];
	struct ep_cell_index index;
	ep_cell_index_reopen(&index, profile);
	ep_cell_index_finish(&index);
}

void ep_profile_join_kinds_of_core(struct ep_profile *profile, bool always)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool names = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 }, sets = { 0 };
	EP_AUTO_FREE uint32_t *firsts = ep_alloc_zeroed(profile->events.count, sizeof(*firsts));
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct ep_profile_event *event = &profile->events.items[i];
		EP_AUTO_FREE char *pmu = ep_evsel_core_pmu(event->evsel);
		firsts[i] = i;
		if (!pmu || event->filtered_out || !(always || event->weight.samples))
			continue;
		EP_AUTO_FREE char *text = ep_evsel_name_without_pmu(event->evsel);
		uint32_t name = ep_pool_add_string(&names, text);
		/* An event that was typed twice stays two. */
		uint64_t nth =
			(*ep_map_at(&seen, ep_map_key(name, ep_pool_add_string(&names, pmu))))++;
		uint64_t *first = ep_map_at(&sets, ep_map_key(name, (uint32_t)nth));
		*first = *first ? *first : i + 1;
		firsts[i] = (uint32_t)*first - 1;
		if (firsts[i] != i) {
			struct ep_evsel *joined =
				ep_profile_copy_evsel(profile, &profile->events.items[firsts[i]]);
			free(joined->name);
			joined->name = ep_strdup(text);
		}
	}
	join_events(profile, firsts);
}

static void join_scales(struct ep_profile *profile)
{
	struct ep_profile_event *events = profile->events.items;
	size_t count = profile->events.count;
	EP_CLEANUP(ep_pool_free) struct ep_pool keys = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map sets = { 0 };
	EP_AUTO_FREE uint32_t *firsts = ep_alloc_zeroed(count, sizeof(*firsts));
	EP_AUTO_FREE double *scales = ep_alloc_zeroed(count, sizeof(*scales));
	for (uint32_t i = 0; i < count; i++) {
		EP_AUTO_FREE char *key =
			ep_format("%s\n%s", events[i].evsel->name, ep_unit_name(events[i].evsel));
		uint64_t *first = ep_map_at(&sets, ep_pool_add_string(&keys, key));
		*first = *first ?: i + 1;
		scales[i] = ep_value_scale(events[i].evsel);
		firsts[i] = scales[i] == scales[*first - 1] ? i : (uint32_t)*first - 1;
		if (scales[i] < ep_value_scale(events[firsts[i]].evsel))
			events[firsts[i]].evsel = events[i].evsel;
	}
	for (size_t i = 0; sets.used < count && i < profile->cells.count; i++) {
		struct ep_cell *cell = &profile->cells.items[i];
		uint64_t event = profile->contexts.items[cell->context].event;
		double ratio = scales[event] / ep_value_scale(events[firsts[event]].evsel);
		if (ratio != 1)
			cell->weight.period = llround(
				fmax(fmin((double)cell->weight.period * ratio, 0x1p62), -0x1p62));
	}
	join_events(profile, firsts);
}

void ep_profile_reconcile_measures(struct ep_profile *profile)
{
	join_scales(profile);
	ep_vec_for(file, &profile->files) {
		ep_vec_for(evsel, &file->recording->evlist.evsels) {
			struct ep_profile_event *event =
				&profile->events.items[file->events.items[(*evsel)->index]];
			struct ep_measure measure = ep_measure(event->evsel);
			enum ep_precision other = ep_measure(*evsel).precision;
			if (other == measure.precision || other == EP_PRECISION_EXACT ||
			    measure.precision == EP_PRECISION_UNKNOWN)
				continue;
			measure.precision = other;
			ep_evsel_set_measure(ep_profile_copy_evsel(profile, event), measure);
		}
	}
}
