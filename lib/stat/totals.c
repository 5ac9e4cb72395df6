#include "lib/stat/totals.h"

#include "lib/base/number.h"

/* The scope of a tool event, until the first real one is known. */
#define NOWHERE UINT32_MAX

void ep_counts_totals_init(struct ep_counts_totals *totals, const struct ep_header *header,
			   const struct ep_evlist *evlist, const struct ep_counts_options *options)
{
	*totals = (struct ep_counts_totals){ .evlist = evlist, .no_scale = options->no_scale };
	ep_merge_init(&totals->merge, evlist, options);
	ep_scopes_init(&totals->scopes, header, options->aggregation);
}

void ep_counts_totals_free(struct ep_counts_totals *totals)
{
	ep_merge_free(&totals->merge);
	ep_scopes_free(&totals->scopes);
}

void ep_figures_free(struct ep_figures *figures)
{
	ep_vec_free(&figures->all);
	ep_map_free(&figures->numbers);
	figures->elapsed = (struct ep_mean){ 0 };
}

static struct ep_figure *figure_at(struct ep_figures *figures, uint32_t scope, uint32_t event,
				   struct ep_error *err)
{
	uint64_t *number = ep_map_at(&figures->numbers, ep_map_key(scope, event));
	if (*number)
		return &figures->all.items[*number - 1];
	if (figures->all.count == EP_MAX_FIGURES) {
		ep_fail(err, EP_ERR_LIMIT, 0, "split the counts less finely",
			"the table would have more than %s lines",
			ep_show_count(EP_MAX_FIGURES).text);
		return NULL;
	}
	*number = figures->all.count + 1;
	return ep_vec_push(&figures->all, { scope, event });
}

/* One reading's figures. Their means hold plain sums. */
struct sums {
	struct ep_figures figures;
	struct ep_map cpus_seen; /* By figure and CPU. */
	ep_scaled_count_vec estimates;
};

static void free_sums(struct sums *sums)
{
	ep_figures_free(&sums->figures);
	ep_map_free(&sums->cpus_seen);
	ep_vec_free(&sums->estimates);
}

static int add_estimate(struct ep_counts_totals *totals, const struct ep_scaled_count *estimate,
			struct sums *sums, struct ep_error *err)
{
	const struct ep_count *count = estimate->count;
	const struct ep_evsel *evsel = totals->evlist->evsels.items[count->evsel];
	bool is_tool = evsel->flags & EP_EVSEL_TOOL;
	uint32_t scope = NOWHERE;
	if (!is_tool && ep_scopes_find(&totals->scopes, count, evsel, &scope, err) < 0)
		return -1;
	struct ep_figure *sum = figure_at(&sums->figures, scope,
					  totals->merge.parts.items[count->evsel].event, err);
	if (!sum)
		return -1;
	uint32_t number = (uint32_t)(sum - sums->figures.all.items);
	sum->cpus += !(*ep_map_at(&sums->cpus_seen, ep_map_key(number, (uint32_t)count->cpu)))++;
	sum->enabled += estimate->enabled;
	sum->running += estimate->running;
	if (!estimate->running)
		return 0;
	bool has_scale = isfinite(evsel->scale) && evsel->scale > 0;
	sum->mean.value += estimate->value * (has_scale ? evsel->scale : 1);
	sum->mean.count = 1;
	return 0;
}

int ep_counts_totals_add(struct ep_counts_totals *totals, const struct ep_counts *counts,
			 struct ep_baseline *baseline, struct ep_figures *figures,
			 struct ep_error *err)
{
	const struct ep_scaling scaling = { totals->evlist, &totals->merge, &totals->scopes,
					    totals->no_scale };
	EP_CLEANUP(free_sums) struct sums sums = { 0 };
	ep_mean_add(&figures->elapsed,
		    counts->elapsed_ns - EP_MIN(baseline->elapsed_ns, counts->elapsed_ns));
	ep_scale_counts(&scaling, counts, baseline, &sums.estimates);
	ep_vec_for(estimate, &sums.estimates)
		if (add_estimate(totals, estimate, &sums, err) < 0)
			return -1;
	ep_vec_for(sum, &sums.figures.all) {
		struct ep_figure *figure = figure_at(figures, sum->scope, sum->event, err);
		if (!figure)
			return -1;
		figure->cpus = EP_MAX(figure->cpus, sum->cpus);
		figure->enabled += sum->enabled;
		figure->running += sum->running;
		if (sum->mean.count)
			ep_mean_add(&figure->mean, sum->mean.value);
	}
	return 0;
}

static int compare_scopes(const struct ep_counts_totals *totals, uint32_t a, uint32_t b)
{
	return ep_scope_compare(&totals->scopes.all.items[a], &totals->scopes.all.items[b]);
}

/* As in perf: parts of the machine one after another, but CPUs and threads within each event. */
static int compare_figures(const void *left, const void *right, void *context)
{
	const struct ep_counts_totals *totals = context;
	const struct ep_figure *a = left, *b = right;
	int by_event = EP_COMPARE(a->event, b->event);
	int by_scope = compare_scopes(totals, a->scope, b->scope);
	return ep_aggregation_joins_cpus(totals->scopes.aggregation) ? by_scope ?: by_event
								    : by_event ?: by_scope;
}

/* What the figures have so far. */
struct presence {
	struct ep_map cpus_by_scope;
	struct ep_map events;
	uint32_t first_scope;
};

static void free_presence(struct presence *presence)
{
	ep_map_free(&presence->cpus_by_scope);
	ep_map_free(&presence->events);
}

static void inspect(struct ep_counts_totals *totals, const struct ep_figures *figures,
		    struct presence *found)
{
	found->first_scope = NOWHERE;
	ep_vec_for(figure, &figures->all) {
		*ep_map_at(&found->events, figure->event) = 1;
		if (figure->scope == NOWHERE)
			continue;
		uint64_t *cpus = ep_map_at(&found->cpus_by_scope, figure->scope);
		*cpus = EP_MAX(*cpus, figure->cpus);
		if (found->first_scope == NOWHERE ||
		    compare_scopes(totals, figure->scope, found->first_scope) < 0)
			found->first_scope = figure->scope;
	}
	if (found->first_scope == NOWHERE) {
		found->first_scope = ep_scopes_whole(&totals->scopes);
		*ep_map_at(&found->cpus_by_scope, found->first_scope) = 1;
	}
}

static int add_uncounted(struct ep_figures *figures, uint32_t event, const struct presence *found,
			 struct ep_error *err)
{
	struct ep_map_slot scope;
	for (size_t position = 0; ep_map_next(&found->cpus_by_scope, &position, &scope);) {
		struct ep_figure *figure = figure_at(figures, (uint32_t)scope.key, event, err);
		if (!figure)
			return -1;
		figure->cpus = (uint32_t)scope.value;
	}
	return 0;
}

int ep_counts_totals_complete(struct ep_counts_totals *totals, struct ep_figures *figures,
			      struct ep_error *err)
{
	EP_CLEANUP(free_presence) struct presence found = { 0 };
	inspect(totals, figures, &found);
	for (uint32_t event = 0; event < totals->merge.events.count; event++) {
		if (ep_map_get(&found.events, event))
			continue;
		bool is_tool = totals->merge.events.items[event].evsel->flags & EP_EVSEL_TOOL;
		if (is_tool ? !figure_at(figures, NOWHERE, event, err)
			    : add_uncounted(figures, event, &found, err) < 0)
			return -1;
	}
	ep_vec_for(figure, &figures->all)
		if (figure->scope == NOWHERE)
			figure->scope = found.first_scope;
	if (figures->all.count)
		qsort_r(figures->all.items, figures->all.count, sizeof(struct ep_figure),
			compare_figures, totals);
	return 0;
}
