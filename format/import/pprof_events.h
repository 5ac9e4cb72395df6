/* Makes events of a pprof file's columns, and tells how many samples lie behind each value. */
#pragma once
#include "format/import/builder.h"
#include "format/pprof_types.h"

#define EP_NO_COLUMN SIZE_MAX

/* Where an event stands among a sample's values. */
struct ep_pprof_event {
	struct ep_evsel *evsel;
	size_t value;
	size_t count;	/* The column with its number of samples. */
	size_t blocks;	/* In a heap profile, that with the blocks. Their bytes are in the next. */
	int64_t factor; /* From the column's unit to the event's. */
	int64_t interval; /* What the profiler took one sample for, if that is of this column. */
};

typedef EP_VEC(struct ep_pprof_event) ep_pprof_events;

/* `common` has what all the events share: all but the first two types. */
void ep_pprof_add_events(struct ep_builder *builder, const struct ep_pprof_type *columns,
			 size_t count, struct ep_pprof_types common, ep_pprof_events *events);
/* Sets a sum's samples and period from one sample's values. */
void ep_pprof_weigh(const struct ep_pprof_event *event, const int64_t *values,
		    struct ep_stack_sum *sum);
