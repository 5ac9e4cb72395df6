#include "format/import/sums.h"

uint32_t ep_sums_add_event(struct ep_sums *sums, const char *name, bool counts_time)
{
	struct ep_evlist *evlist = &sums->context.recording->evlist;
	struct ep_evsel *evsel = ep_evlist_add(evlist, name);
	evsel->attr.type = PERF_TYPE_SOFTWARE;
	evsel->attr.config = counts_time ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_BPF_OUTPUT;
	evsel->attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	evsel->attr.sample_id_all = 1;
	ep_evsel_set_measure(evsel, ep_measure(evsel));
	evsel->measure.losses_unknown = true;
	ep_evlist_add_id(evlist, evsel, evsel->index + 1);
	return evsel->index;
}

uint32_t ep_sums_add_object(struct ep_sums *sums, struct ep_dso_info info)
{
	if (!info.path || !*info.path)
		info = (struct ep_dso_info){ .path = "[unknown]", .name = "[unknown]" };
	return ep_catalog_add_object(sums->context.catalog, &info);
}

uint32_t ep_sums_function(struct ep_sums *sums, uint32_t object, uint32_t name)
{
	uint64_t *known = ep_map_at(&sums->functions, ep_map_key(object, name));
	if (!*known)
		*known = ep_catalog_add_function(sums->context.catalog, object, name, 0, 0);
	return (uint32_t)*known;
}

uint32_t ep_sums_node(struct ep_sums *sums, uint32_t parent, uint32_t frame)
{
	uint64_t *known = ep_map_at(&sums->nodes, ep_map_key(parent, frame));
	if (!*known)
		*known = ep_catalog_add_node(sums->context.catalog, parent, frame);
	return (uint32_t)*known;
}

enum ep_stack_state ep_state_of_marker(const char *name)
{
	for (enum ep_stack_state state = 0; state < EP_STACK_STATES; state++)
		if (ep_stack_state_marker(state) && strcmp(name, ep_stack_state_marker(state)) == 0)
			return state;
	return EP_STACK_COMPLETE;
}

void ep_sums_free(struct ep_sums *sums)
{
	ep_vec_free(&sums->all);
	ep_map_free(&sums->functions);
	ep_map_free(&sums->frames);
	ep_map_free(&sums->nodes);
}
