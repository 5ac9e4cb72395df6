#include "format/inputs.h"

#include <sys/stat.h>

#include "lib/base/number.h"

static bool passes(void *context, const struct ep_item *item)
{
	const struct ep_inputs *inputs = context;
	struct ep_filter *filter = inputs->open_filter;
	const struct ep_recording *recording = ep_reader_recording(inputs->reader);
	if (item->run < recording->runs.count && recording->runs.items[item->run].filtered_out)
		return false;
	if (item->kind == EP_ITEM_SAMPLE)
		return ep_filter_keeps_sample(filter, item->sample);
	return item->kind != EP_ITEM_RECORD ||
	       ep_filter_keeps_record(filter, &item->record, item->run);
}

static void add_lines(void *reader)
{
	ep_reader_add_lines(reader);
}

void ep_inputs_group(struct ep_inputs *inputs)
{
	ep_inputs_close(inputs);
	ep_file_series_find(&inputs->recordings, &inputs->paths);
}

struct ep_reader *ep_inputs_open(struct ep_inputs *inputs, const struct ep_file_series *series,
				 struct ep_catalog *catalog, struct ep_reader_options options,
				 struct ep_error *err)
{
	const struct ep_filter_options *filter = &inputs->filter;
	options.symbol_paths = &inputs->symbols;
	options.keeps_stored_names = inputs->keeps_stored_names;
	options.labels = &inputs->labels;
	options.times = &filter->times;
	options.notes = &inputs->notes;
	options.progress = &inputs->progress;
	options.folds_interpreters = !filter->interpreter_frames;
	options.all_events = inputs->keeps_all || filter->events.count;
	options.bundles &= !ep_filter_is_set(filter);
	struct ep_filter_options within_runs = *filter;
	within_runs.labels.count = 0;
	options.keeps_heap_log &=
		!ep_filter_is_set(&within_runs); /* A part of it would be wrong. */
	options.unused_fields &= ~ep_filter_fields(filter);
	ep_inputs_close(inputs);
	free(inputs->name);
	inputs->name = series->paths.count > 1
			       ? ep_format("the series %s to %s", series->paths.items[0],
					   *ep_vec_last(&series->paths))
			       : ep_strdup(ep_input_name(series->paths.items[0]));
	inputs->is_last = series == ep_vec_last(&inputs->recordings);
	struct ep_reader *reader = inputs->reader =
		ep_reader_open_series(series, catalog, &options, err);
	if (!reader || !ep_filter_is_set(filter))
		return reader;
	ep_reader_choose_runs(reader, &filter->labels);
	ep_vec_for(run, &ep_reader_recording(reader)->runs)
		inputs->has_chosen_run |= !run->filtered_out;
	inputs->open_filter = ep_filter_new(&(struct ep_filter_context){
		filter, ep_reader_recording(reader), catalog, options.lines, add_lines, reader,
		options.records_within_times });
	ep_reader_filter(reader, passes, inputs);
	return reader;
}

void ep_inputs_note_omissions(struct ep_inputs *inputs)
{
	const struct ep_recording *recording = ep_reader_recording(inputs->reader);
	const char *name = inputs->name;
	if (recording->skipped_records)
		ep_note(&inputs->notes, "%s: skipped %s unknown or malformed records", name,
			ep_show_count(recording->skipped_records).text);
	if (recording->skipped_aux_bytes)
		ep_note(&inputs->notes,
			"%s: skipped %s of AUX trace data, which evprof does not decode", name,
			ep_show_size(recording->skipped_aux_bytes).text);
	if (inputs->filter.labels.count && !inputs->has_chosen_run && inputs->is_last)
		ep_note(&inputs->notes, "no run matches --labels; 'evprof info' shows each run's");
	if (inputs->open_filter)
		ep_filter_explain(inputs->open_filter, name, &inputs->notes);
}

void ep_inputs_close(struct ep_inputs *inputs)
{
	ep_filter_free(inputs->open_filter);
	ep_reader_free(inputs->reader);
	inputs->open_filter = NULL;
	inputs->reader = NULL;
}

void ep_inputs_free(struct ep_inputs *inputs)
{
	ep_inputs_close(inputs);
	free(inputs->name);
	inputs->name = NULL;
	ep_file_series_vec_free(&inputs->recordings);
	ep_string_vec_free(&inputs->paths);
	ep_string_vec_free(&inputs->labels);
	ep_string_vec_free(&inputs->symbols.debug_dirs);
	ep_filter_options_free(&inputs->filter);
	ep_notes_free(&inputs->notes);
}

bool ep_inputs_can_be_read_again(const ep_string_vec *paths)
{
	struct stat status;
	ep_vec_for(path, paths)
		if (strcmp(*path, "-") == 0 ||
		    (stat(*path, &status) == 0 && !S_ISREG(status.st_mode) &&
		     !S_ISDIR(status.st_mode)))
			return false;
	return true;
}
