#include "report/annotate/print.h"

static json_t *text_or_null(const char *safe)
{
	return *safe ? ep_json_text(safe) : json_null();
}

static json_t *with_cost(json_t *object, struct ep_cost cost)
{
	struct ep_weight total = cost.self;
	ep_weight_add(&total, cost.called);
	json_object_set_new(object, "samples", ep_json_count(cost.self.samples));
	json_object_set_new(object, "period", json_integer(cost.self.period));
	json_object_set_new(object, "total_samples", ep_json_count(total.samples));
	json_object_set_new(object, "total_period", json_integer(total.period));
	return object;
}

static json_t *row_json(const struct ep_annotation_row *row)
{
	json_t *object = json_object();
	if (row->kind == EP_ROW_INSTRUCTION) {
		json_object_set_new(object, "address", ep_json_hex(row->address));
		json_object_set_new(object, "target", text_or_null(row->target));
	}
	json_object_set_new(object, "text", text_or_null(row->text));
	json_object_set_new(object, "file", text_or_null(row->file));
	json_object_set_new(object, "line", row->line ? json_integer(row->line) : json_null());
	json_object_set_new(object, "inlined", text_or_null(row->inlined));
	return with_cost(object, row->cost);
}

/* The hot rows, then those of the kind that have no self cost. */
static json_t *rows_json(const ep_annotation_rows *rows, const ep_u32_vec *hot,
			 enum ep_annotation_kind kind)
{
	json_t *array = json_array();
	ep_vec_for(place, hot)
		json_array_append_new(array, row_json(&rows->items[*place]));
	ep_vec_for(row, rows)
		if (row->kind == kind && !row->cost.self.samples &&
		    (kind == EP_ROW_INSTRUCTION || row->cost.called.samples))
			json_array_append_new(array, row_json(row));
	return array;
}

json_t *ep_annotation_json(const struct ep_annotation *annotation)
{
	json_t *object =
		json_pack("{s:o, s:o, s:o, s:o}", "symbol", ep_json_text(annotation->name), "dso",
			  ep_json_text(annotation->object), "address",
			  ep_json_hex(annotation->start), "size", ep_json_count(annotation->size));
	with_cost(object, annotation->cost);
	json_object_set_new(object, "notes", ep_json_texts(&annotation->notes));
	json_object_set_new(object, "lines",
			    rows_json(&annotation->source, &annotation->hot_lines, EP_ROW_LINE));
	json_object_set_new(
		object, "instructions",
		rows_json(&annotation->code, &annotation->hot_instructions, EP_ROW_INSTRUCTION));
	return object;
}
