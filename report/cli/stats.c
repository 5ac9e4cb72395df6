#include "report/cli/stats.h"

#include "lib/base/number.h"
#include "lib/base/text.h"

#define OTHER_TYPES EP_RECORD_FIRST_TOOL_TYPE

static void print_count(FILE *out, const char *name, uint64_t count, uint64_t whole)
{
	if (count)
		fprintf(out, "%14s  %6.2f%%  %s\n", ep_show_count(count).text,
			ep_percent(count, whole), name);
}

static void print_counts(FILE *out, const uint64_t *by_type, const struct ep_recording *recording)
{
	uint64_t all = 0;
	for (uint32_t type = 0; type <= OTHER_TYPES; type++)
		all += by_type[type];
	fprintf(out, "Records: %s\n", ep_show_count(all).text);
	for (uint32_t type = 0; type <= OTHER_TYPES; type++)
		print_count(out, type < OTHER_TYPES ? ep_record_type_name(type) : "other",
			    by_type[type], all);
	fprintf(out, "\nSamples: %s\n", ep_show_count(by_type[PERF_RECORD_SAMPLE]).text);
	ep_vec_for(evsel, &recording->evlist.evsels) {
		EP_AUTO_FREE char *name = ep_text_safe((*evsel)->name);
		const struct ep_event_totals *totals = &recording->totals.items[(*evsel)->index];
		print_count(out, name, totals->samples, by_type[PERF_RECORD_SAMPLE]);
		if (totals->lost)
			fprintf(out, "%14s  %7s  %s\n", ep_show_count(totals->lost).text, "lost",
				name);
	}
}

int ep_stats_print(struct ep_inputs *inputs, FILE *out, struct ep_error *err)
{
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader_options reading = { .unresolved = true, .unused_fields = UINT64_MAX };
	struct ep_reader *reader =
		ep_inputs_open(inputs, inputs->recordings.items, &catalog, reading, err);
	if (!reader)
		return -1;
	uint64_t by_type[OTHER_TYPES + 1] = { 0 };
	int status;
	for (struct ep_item item; (status = ep_reader_next(reader, &item, err)) > 0;) {
		if (item.kind == EP_ITEM_SAMPLE)
			by_type[PERF_RECORD_SAMPLE] += ep_sample_count(item.sample);
		else if (item.kind == EP_ITEM_RECORD)
			by_type[ep_record_type_name(item.record.type)
					? EP_MIN(item.record.type, OTHER_TYPES)
					: OTHER_TYPES]++;
	}
	if (status == 0) {
		print_counts(out, by_type, ep_reader_recording(reader));
		status = ep_inputs_conclude(inputs);
	}
	return status;
}
