#include "format/json.h"

#include "report/info/facts.h"
#include "report/views/view.h"

static json_t *row_json(const struct ep_histogram *histogram, const struct ep_row *row)
{
	const struct ep_profile *profile = histogram->profile;
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	json_t *object = json_object();
	for (size_t i = 0; i < profile->sort.count; i++) {
		const struct ep_sort_key *key = profile->sort.keys[i];
		uint64_t value = ep_row_value(histogram, row, i);
		text.count = 0;
		ep_sort_key_show(key, &text, &profile->catalog, value);
		json_object_set_new(object, key->name,
				    key->show ? ep_json_text(ep_buffer_string(&text))
					      : json_integer((json_int_t)value));
	}
	json_object_set_new(object, "samples", ep_json_count(row->self.samples));
	json_object_set_new(object, "period", ep_json_count(row->self.period));
	json_object_set_new(object, "total_samples", ep_json_count(row->total.samples));
	json_object_set_new(object, "total_period", ep_json_count(row->total.period));
	return object;
}

void ep_view_json(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out)
{
	EP_CLEANUP(ep_histogram_free) struct ep_histogram histogram;
	ep_histogram_build(&histogram, profile);
	json_t *events = json_array();
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct ep_profile_event *event = &profile->events.items[i];
		json_t *object = ep_event_json(event), *rows = json_array();
		for (size_t at = histogram.event_starts.items[i];
		     at < histogram.event_starts.items[i + 1]; at++)
			if (ep_weight_percent(histogram.rows.items[at].self, event->weight) >=
			    options->percent_limit)
				json_array_append_new(
					rows, row_json(&histogram, &histogram.rows.items[at]));
		json_object_set_new(object, "rows", rows);
		json_array_append_new(events, object);
	}
	enum ep_file_state state = EP_FILE_COMPLETE;
	ep_vec_for(file, &profile->files)
		state = EP_MAX(state, file->recording->state);
	ep_json_print(json_pack("{s:s, s:o}", "state", ep_file_state_name(state), "events", events),
		      out);
}
