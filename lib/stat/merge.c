#include "lib/stat/merge.h"

#include "lib/base/pool.h"
#include "lib/base/text.h"
#include "lib/event/hybrid.h"

static char *bare_name(const struct ep_evsel *evsel)
{
	char *name = ep_evsel_name_without_pmu(evsel);
	name[strcspn(name, ":,")] = '\0';
	return name;
}

/* Events of one name on different PMUs are a set. An event that was typed twice makes two. */
struct sets {
	struct ep_pool keys;
	struct ep_map times_seen; /* By key and PMU. */
	struct ep_map first;	  /* By key and time: the evsel's index, plus 1. */
	struct ep_map size;	  /* By first evsel. */
};

static uint32_t join_set(struct sets *sets, const struct ep_evsel *evsel, const char *name,
			 const char *pmu)
{
	EP_AUTO_FREE char *text = ep_format("%s\n%s\n%s\n%s\n%a", name, evsel->cgroup ?: "",
					    evsel->filter ?: "", evsel->unit ?: "", evsel->scale);
	EP_AUTO_FREE char *source =
		pmu ? ep_strdup(pmu) : ep_format("type %u", (unsigned)evsel->attr.type);
	uint32_t key = ep_pool_add_string(&sets->keys, text);
	uint64_t member = ep_map_key(key, ep_pool_add_string(&sets->keys, source));
	uint32_t time = (uint32_t)(*ep_map_at(&sets->times_seen, member))++;
	uint64_t *first = ep_map_at(&sets->first, ep_map_key(key, time));
	if (!*first)
		*first = evsel->index + 1;
	++*ep_map_at(&sets->size, *first - 1);
	return (uint32_t)*first - 1;
}

static void free_sets(struct sets *sets)
{
	ep_pool_free(&sets->keys);
	ep_map_free(&sets->times_seen);
	ep_map_free(&sets->first);
	ep_map_free(&sets->size);
}

/* uncore_imc_1/reads/ for imc/reads/, and "reads [uncore_imc_1]" for reads. */
static char *name_with_pmu(const struct ep_evsel *evsel)
{
	const char *slash = strchr(evsel->name, '/');
	if (!evsel->pmu)
		return ep_strdup(evsel->name);
	if (slash != strrchr(evsel->name, '/'))
		return ep_format("%s%s", evsel->pmu, slash);
	return ep_format("%s [%s]", evsel->name, evsel->pmu);
}

static uint32_t add_event(struct ep_merge *merge, const struct ep_evsel *evsel, char *name,
			  char *core_pmu)
{
	ep_vec_push(&merge->events, { evsel, name, bare_name(evsel), core_pmu });
	return (uint32_t)merge->events.count - 1;
}

static uint32_t join_event(struct ep_merge *merge, const struct ep_evsel *evsel, uint32_t first)
{
	uint32_t number = merge->parts.items[first].event;
	struct ep_merged_event *event = &merge->events.items[number];
	if (ep_evsel_was_refused(event->evsel) && !ep_evsel_was_refused(evsel))
		event->evsel = evsel;
	return number;
}

static uint32_t place_evsel(struct ep_merge *merge, const struct ep_evsel *evsel, uint32_t first,
			    bool has_peers, const struct ep_counts_options *options)
{
	bool hybrid = merge->parts.items[evsel->index].on_one_kind_of_core;
	bool merges = has_peers && !options->no_merge && (!hybrid || options->hybrid_merge);
	if (merges && first != evsel->index)
		return join_event(merge, evsel, first);
	if (merges && hybrid)
		return add_event(merge, evsel, ep_evsel_name_without_pmu(evsel), NULL);
	return add_event(merge, evsel,
			 has_peers && !merges ? name_with_pmu(evsel) : ep_strdup(evsel->name),
			 ep_evsel_core_pmu(evsel));
}

void ep_merge_init(struct ep_merge *merge, const struct ep_evlist *evlist,
		   const struct ep_counts_options *options)
{
	*merge = (struct ep_merge){ 0 };
	EP_CLEANUP(free_sets) struct sets sets = { 0 };
	EP_CLEANUP(ep_pool_free) struct ep_pool core_pmus = { 0 };
	ep_u32_vec firsts = { 0 };
	ep_vec_for(each, &evlist->evsels) {
		const struct ep_evsel *evsel = *each;
		EP_AUTO_FREE char *core_pmu = ep_evsel_core_pmu(evsel);
		EP_AUTO_FREE char *name =
			core_pmu ? ep_evsel_name_without_pmu(evsel) : ep_strdup(evsel->name);
		uint32_t first = evsel->index;
		if (core_pmu || evsel->attr.type >= PERF_TYPE_MAX)
			first = join_set(&sets, evsel, name, core_pmu ?: evsel->pmu);
		ep_pool_add_string(&core_pmus, core_pmu);
		ep_vec_push(&firsts, first);
		ep_vec_push(&merge->parts, { .family = core_pmu ? first : evsel->index,
					     .on_one_kind_of_core = core_pmu != NULL });
	}
	merge->kinds_of_core = ep_pool_count(&core_pmus) - 1;
	for (size_t i = 0; i < firsts.count; i++)
		merge->parts.items[i].event =
			place_evsel(merge, evlist->evsels.items[i], firsts.items[i],
				    ep_map_get(&sets.size, firsts.items[i]) > 1, options);
	ep_vec_free(&firsts);
}

void ep_merge_free(struct ep_merge *merge)
{
	ep_vec_for(event, &merge->events) {
		free(event->name);
		free(event->bare_name);
		free(event->core_pmu);
	}
	ep_vec_free(&merge->events);
	ep_vec_free(&merge->parts);
}
