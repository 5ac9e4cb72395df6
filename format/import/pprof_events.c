#include "format/import/pprof_events.h"

#include <math.h>

#include "lib/base/text.h"

static bool is_plain_count(struct ep_pprof_type column)
{
	struct ep_pprof_unit unit = ep_pprof_unit_parse(column.unit);
	return unit.unit == EP_UNIT_COUNT && unit.scale == 1 && !unit.own;
}

static bool counts_samples(struct ep_pprof_type column)
{
	return strcmp(column.name, "sample") == 0 || strcmp(column.name, "samples") == 0 ||
	       ep_ends_with(column.name, "_samples") || ep_ends_with(column.name, "-samples");
}

static bool is_in_bytes(struct ep_pprof_type column)
{
	return ep_pprof_unit_parse(column.unit).unit == EP_UNIT_BYTES;
}

/* As alloc_objects and alloc_space. */
static bool starts_heap_pair(const struct ep_pprof_type *columns, size_t count, size_t at)
{
	return at + 1 < count && ep_ends_with(columns[at].name, "objects") &&
	       is_plain_count(columns[at]) && is_in_bytes(columns[at + 1]);
}

static struct ep_measure measure_of(struct ep_pprof_event *event,
				    const struct ep_pprof_types *types)
{
	struct ep_measure measure = { ep_pprof_unit_parse(types->value.unit).unit };
	bool is_heap = event->blocks != EP_NO_COLUMN;
	bool is_sampled_by = is_heap ? is_in_bytes(types->period)
				     : strcmp(types->period.name, types->value.name) == 0 &&
					       strcmp(types->period.unit, types->value.unit) == 0;
	/* Go gives 1 for its other profiles, whether or not they are sampled. */
	event->interval =
		is_sampled_by && types->interval >= (is_heap ? 1 : 2) ? types->interval : 0;
	measure.kind = is_heap ? EP_MEASURE_CHANGE : EP_MEASURE_POINT;
	if (is_heap && event->interval == 1)
		measure.precision = EP_PRECISION_EXACT;
	else if (event->count == EP_NO_COLUMN && !event->interval)
		measure.precision = EP_PRECISION_UNKNOWN;
	if (measure.unit == EP_UNIT_NANOSECONDS && event->count != EP_NO_COLUMN)
		ep_measure_of_waits(types->value.name, false, &measure);
	return measure;
}

/* A count of samples goes with the column after it. Any other column is an event by itself. */
void ep_pprof_add_events(struct ep_builder *builder, const struct ep_pprof_type *columns,
			 size_t count, struct ep_pprof_types common, ep_pprof_events *events)
{
	for (size_t i = 0; i < count; i++) {
		struct ep_pprof_event event = { .count = EP_NO_COLUMN, .blocks = EP_NO_COLUMN };
		struct ep_pprof_types types = common;
		types.count = (struct ep_pprof_type){ "", "" };
		if (counts_samples(columns[i])) {
			event.count = i;
			if (i + 1 < count)
				types.count = columns[i++];
		} else if (starts_heap_pair(columns, count, i)) {
			event.blocks = i;
		} else if (i && starts_heap_pair(columns, count, i - 1)) {
			event.blocks = i - 1;
		}
		types.value = columns[event.value = i];
		struct ep_pprof_unit unit = ep_pprof_unit_parse(types.value.unit);
		bool is_cpu =
			unit.unit == EP_UNIT_NANOSECONDS && strcmp(types.value.name, "cpu") == 0;
		event.factor = unit.factor;
		event.evsel = ep_builder_add_event(builder, is_cpu ? "cpu-clock" : types.value.name,
						   measure_of(&event, &types));
		event.evsel->scale = unit.scale;
		event.evsel->unit = unit.own ? ep_strndup(unit.own, 255) : NULL;
		event.evsel->pprof_types = ep_pprof_types_text(&types);
		ep_vec_push(events, event);
	}
}

/* A heap profiler takes a block of S bytes with the chance 1 - exp(-S / interval), and divides by
 * that. This undoes it. */
static double sampled_blocks(const struct ep_pprof_event *event, const int64_t *values)
{
	double blocks = fabs((double)values[event->blocks]);
	if (event->interval <= 1 || blocks == 0)
		return blocks;
	double size = fabs((double)values[event->blocks + 1]) / blocks;
	return -blocks * expm1(-size / (double)event->interval);
}

void ep_pprof_weigh(const struct ep_pprof_event *event, const int64_t *values,
		    struct ep_stack_sum *sum)
{
	int64_t value = EP_MAX(values[event->value], -INT64_MAX);
	if (__builtin_mul_overflow(value, event->factor, &sum->period) || sum->period == INT64_MIN)
		sum->period = value < 0 ? -INT64_MAX : INT64_MAX;
	if (event->count != EP_NO_COLUMN) {
		sum->samples = EP_MAX(values[event->count], -INT64_MAX);
		return;
	}
	double samples = event->blocks != EP_NO_COLUMN ? sampled_blocks(event, values)
			 : event->interval ? fabs((double)value) / (double)event->interval
					   : 1;
	sum->samples = value ? llround(fmin(fmax(samples, 1), 9e18)) : 0;
}
