/* One interval's figures, or the totals, ready for a layout. */
#pragma once
#include "format/counts/metrics.h"
#include "lib/base/buffer.h"

typedef EP_VEC(struct ep_run) ep_run_vec;

/* All borrowed. */
struct ep_sheet {
	const struct ep_counts_options *options;
	const struct ep_counts_tally *tally;
	const struct ep_figures *figures;
	const struct ep_metric *metrics;
	size_t lines_before; /* On earlier sheets. */
	bool is_interval;
	uint64_t time_ns;	/* The interval's end. */
	const ep_run_vec *runs; /* Those of the totals. wall_ns is the time that was counted. */
};

void ep_sheet_text(const struct ep_sheet *sheet, ep_buffer *out);
void ep_sheet_csv(const struct ep_sheet *sheet, ep_buffer *out);
void ep_sheet_json(const struct ep_sheet *sheet, ep_buffer *out);

/* One line's parts. */
struct ep_sheet_line {
	const struct ep_figure *figure;
	const struct ep_metric *metric;
	const struct ep_scope *scope;
	const struct ep_evsel *evsel;
	const char *name, *unit;
	const char *absence; /* What stands in for a value that there is not; else NULL. */
	int decimals;
};

static inline struct ep_sheet_line ep_sheet_line(const struct ep_sheet *sheet, size_t index)
{
	const struct ep_figure *figure = &sheet->figures->all.items[index];
	const struct ep_merged_event *event = &sheet->tally->merge.events.items[figure->event];
	const struct ep_evsel *evsel = event->evsel;
	const char *absence =
		evsel->flags & EP_EVSEL_NOT_SUPPORTED ? "<not supported>" : "<not counted>";
	return (struct ep_sheet_line){ .figure = figure,
				       .metric = &sheet->metrics[index],
				       .scope = &sheet->tally->scopes.all.items[figure->scope],
				       .evsel = evsel,
				       .name = event->name,
				       .unit = evsel->unit ?: "",
				       .absence = figure->mean.count ? NULL : absence,
				       .decimals = floor(evsel->scale) == evsel->scale ? 0 : 2 };
}

static inline bool ep_sheet_has_repeats(const struct ep_sheet *sheet)
{
	return sheet->figures->elapsed.count > 1;
}

static inline bool ep_sheet_has_cgroups(const struct ep_sheet *sheet)
{
	ep_vec_for(event, &sheet->tally->merge.events)
		if (event->evsel->cgroup)
			return true;
	return false;
}
