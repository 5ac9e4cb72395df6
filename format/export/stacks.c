#include "format/export/stacks.h"

#include "format/export/folded.h"
#include "format/json.h"
#include "lib/base/clock.h"

enum {
	KEY_RUN,
	KEY_COMM
};

struct row {
	uint32_t context, node;
	struct ep_weight weight;
};

static json_t *started_json(const struct ep_header *header)
{
	char date[32];
	struct tm utc;
	time_t seconds = (time_t)(header->started_wall_ns / EP_NS_PER_SECOND);
	return seconds && gmtime_r(&seconds, &utc) && strftime(date, sizeof(date), "%FT%TZ", &utc)
		       ? json_string(date)
		       : json_null();
}

/* An object without its closing brace. */
static char *describe(const struct ep_profile *profile, const struct ep_context *context)
{
	const struct ep_header *header =
		ep_profile_run_header(profile, context->values[KEY_RUN] - 1);
	json_t *object = json_pack(
		"{s:o, s:o, s:o, s:o, s:o, s:o}", "labels", ep_json_labels(&header->labels), "host",
		ep_json_text(header->hostname), "started", started_json(header), "run",
		ep_json_count(context->values[KEY_RUN]), "event",
		ep_json_text(profile->events.items[context->event].evsel->name), "comm",
		ep_json_text(
			ep_catalog_string(&profile->catalog, (uint32_t)context->values[KEY_COMM])));
	const struct ep_evsel *evsel = profile->events.items[context->event].evsel;
	json_object_set_new(object, "unit", ep_json_text(ep_unit_name(evsel)));
	if (ep_value_scale(evsel) != 1)
		json_object_set_new(object, "scale", json_real(evsel->scale));
	char *text = json_dumps(object, JSON_COMPACT);
	json_decref(object);
	text[strlen(text) - 1] = '\0';
	return text;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return EP_COMPARE(ep_map_key(a->context, a->node), ep_map_key(b->context, b->node));
}

typedef EP_VEC(struct row) row_vec;

/* Stacks that differ only in their addresses are one row. */
static void sum_rows(const struct ep_profile *profile, row_vec *rows)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool stacks = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map by_node = { 0 }, places = { 0 };
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_stack_entries entries = { 0 };
	ep_vec_for(cell, &profile->cells) {
		uint64_t *stack = ep_map_at(&by_node, cell->node);
		if (!*stack) {
			text.count = 0;
			ep_folded_put_stack(&text, &profile->catalog, cell->node, &entries);
			*stack = ep_pool_add(&stacks, text.items, text.count);
		}
		uint64_t *place = ep_map_at(&places, ep_map_key(cell->context, (uint32_t)*stack));
		if (!*place) {
			ep_vec_push(rows, { cell->context, cell->node });
			*place = rows->count;
		}
		ep_weight_add(&ep_vec_at(rows, *place - 1)->weight, cell->weight);
	}
	ep_vec_free(&entries);
	ep_vec_sort(rows, compare_rows);
}

int ep_export_stacks(struct ep_export *job, struct ep_error *err)
{
	const struct ep_profile *profile = job->profile;
	row_vec rows = { 0 };
	sum_rows(profile, &rows);
	EP_AUTO_BUFFER ep_buffer line = { 0 };
	EP_AUTO_FREE char *start = NULL;
	ep_stack_entries entries = { 0 };
	ep_vec_for(row, &rows) {
		if (row == rows.items || row->context != row[-1].context) {
			free(start);
			start = describe(profile, &profile->contexts.items[row->context]);
		}
		line.count = 0;
		ep_buffer_printf(&line, "%s,\"stack\":", start);
		ep_json_put_stack(&line, &profile->catalog, row->node, &entries);
		ep_buffer_text(&line, ",\"samples\":");
		ep_json_put_count(&line, row->weight.samples);
		ep_buffer_text(&line, ",\"period\":");
		ep_json_put_integer(&line, row->weight.period);
		fprintf(job->out, "%s}\n", ep_buffer_string(&line));
	}
	ep_vec_free(&entries);
	ep_vec_free(&rows);
	return 0;
}
