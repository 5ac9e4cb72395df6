/* One interval's figures, or the totals, ready for a layout. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/stat/metrics.h"

typedef EP_VEC(struct ep_run) ep_run_vec;

/* All borrowed. */
struct ep_counts_table {
	const struct ep_counts_options *options;
	const struct ep_counts_totals *totals;
	const struct ep_figures *figures;
	const struct ep_metric *metrics;
	size_t lines_before; /* On earlier tables. */
	bool is_interval;
	uint64_t time_ns;	/* The interval's end. */
	const ep_run_vec *runs; /* Those of the totals. wall_ns is the time that was counted. */
};

void ep_counts_table_text(const struct ep_counts_table *table, ep_buffer *out);
void ep_counts_table_csv(const struct ep_counts_table *table, ep_buffer *out);
void ep_counts_table_json(const struct ep_counts_table *table, ep_buffer *out);

/* One line's parts. */
struct ep_counts_table_line {
	const struct ep_figure *figure;
	const struct ep_metric *metric;
	const struct ep_scope *scope;
	const struct ep_evsel *evsel;
	const char *name, *unit;
	const char *absence; /* What stands in for a value that there is not; else NULL. */
	int decimals;
};

static inline struct ep_counts_table_line ep_counts_table_line(const struct ep_counts_table *table,
							       size_t index)
{
	const struct ep_figure *figure = &table->figures->all.items[index];
	const struct ep_merged_event *event = &table->totals->merge.events.items[figure->event];
	const struct ep_evsel *evsel = event->evsel;
	const char *absence =
		evsel->flags & EP_EVSEL_NOT_SUPPORTED ? "<not supported>" : "<not counted>";
	return (struct ep_counts_table_line){
		.figure = figure,
		.metric = &table->metrics[index],
		.scope = &table->totals->scopes.all.items[figure->scope],
		.evsel = evsel,
		.name = event->name,
		.unit = evsel->unit ?: "",
		.absence = figure->mean.count ? NULL : absence,
		.decimals = floor(evsel->scale) == evsel->scale ? 0 : 2
	};
}

static inline bool ep_counts_table_has_repeats(const struct ep_counts_table *table)
{
	return table->figures->elapsed.count > 1;
}

static inline bool ep_counts_table_has_cgroups(const struct ep_counts_table *table)
{
	ep_vec_for(event, &table->totals->merge.events)
		if (event->evsel->cgroup)
			return true;
	return false;
}
