/* The page for one profile. */
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "report/annotate/srcfiles.h"
#include "report/html/html.h"
#include "report/info/summary.h"
#include "report/views/heap.h"

#define LONGEST_SOURCE_LINE 200
#define LONGEST_COMMAND_LINE 400

/* Returns each of the profile's events' number on the page. */
static uint32_t *add_events(json_t *facts, const struct ep_profile *profile)
{
	uint32_t *numbers = ep_alloc_zeroed(profile->events.count, sizeof(*numbers));
	json_t *events = json_object_get(facts, "events");
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct ep_profile_event *event = &profile->events.items[i];
		if (event->has_changes) { /* It comes last, and is not listed. */
			numbers[i] = (uint32_t)json_array_size(events);
			json_object_set_new(json_array_get(events, numbers[event->evsel->index]),
					    "changes", json_integer(numbers[i]));
			continue;
		}
		/* What is live at the end may be nothing, and at another time much. */
		bool is_listed =
			event->weight.samples || (ep_evsel_blocks(event->evsel) == EP_BLOCKS_LIVE &&
						  profile->heap.steps.count);
		numbers[i] = is_listed ? (uint32_t)json_array_size(events) : EP_FLAME_NO_EVENT;
		EP_AUTO_BUFFER ep_buffer summary = { 0 };
		ep_summary_event(&summary, profile, event);
		ep_buffer_text(&summary, "; ");
		ep_summary_quality(&summary, &event->quality, event->weight.samples);
		if (is_listed)
			json_array_append_new(events,
					      json_pack("{s:o, s:s, s:o, s:b, s:[f]}", "name",
							ep_json_text(event->evsel->name), "summary",
							ep_buffer_string(&summary), "unit",
							ep_json_text(ep_unit_name(event->evsel)),
							"summed",
							ep_measure(event->evsel).precision ==
								EP_PRECISION_UNKNOWN,
							"scales", ep_value_scale(event->evsel)));
	}
	size_t first = ep_profile_main_event(profile);
	if (first < profile->events.count && profile->events.items[first].is_preferred &&
	    numbers[first] != EP_FLAME_NO_EVENT)
		json_object_set_new(facts, "firstEvent", json_integer(numbers[first]));
	return numbers;
}

/* Only of the lines that have samples, and only from the recording or the user's directories. */
static void add_source(json_t *facts, const struct ep_flame *flame,
		       const struct ep_catalog *catalog, const ep_string_vec *directories)
{
	struct ep_srcfiles sources = { catalog, directories };
	EP_AUTO_BUFFER ep_buffer text = { 0 }, shortened = { 0 };
	for (size_t i = 0; i < flame->lines.count; i++) {
		const struct ep_flame_line *line = &flame->lines.items[i];
		text.count = shortened.count = 0;
		ep_srcfile_show_line(&text,
				     ep_srcfiles_find(&sources,
						      ep_pool_string(&flame->files, line->file),
						      false),
				     line->line);
		ep_text_fit(&shortened, ep_buffer_string(&text), LONGEST_SOURCE_LINE);
		EP_AUTO_FREE char *name = text.count ? ep_format("%zu", i) : NULL;
		if (name)
			json_object_set_new(json_object_get(facts, "source"), name,
					    json_string(ep_buffer_string(&shortened)));
	}
	ep_srcfiles_free(&sources);
}

/* Its name, and the first argument that looks like a file: what tells one compiler from another. */
static json_t *label_json(const struct ep_processes *processes,
			  const struct ep_process_life *process)
{
	struct ep_bytes argv = ep_pool_get(&processes->strings, process->argv);
	const char *file = "", *word = (const char *)argv.data, *end = word + argv.size;
	for (const char *before = word; !*file && (word += strlen(word) + 1) < end; before = word)
		if (*word != '-' && strchr(ep_basename(word), '.') && strcmp(before, "-o") != 0)
			file = ep_basename(word);
	EP_AUTO_FREE char *label =
		ep_format("%s%s%s", ep_pool_string(&processes->strings, process->comm),
			  *file ? " " : "", file);
	return ep_json_text(label);
}

static json_t *processes_json(const struct ep_processes *processes)
{
	json_t *list = json_array();
	EP_AUTO_BUFFER ep_buffer line = { 0 }, shortened = { 0 };
	ep_vec_for(process, &processes->all) {
		line.count = shortened.count = 0;
		ep_process_show(&line, processes, process);
		ep_text_fit(&shortened, ep_buffer_string(&line), LONGEST_COMMAND_LINE);
		json_array_append_new(
			list,
			json_pack("{s:i, s:o, s:o, s:s, s:f, s:f}", "pid", process->pid, "name",
				  ep_json_text(ep_pool_string(&processes->strings, process->comm)),
				  "label", label_json(processes, process), "line",
				  ep_buffer_string(&shortened), "start",
				  (double)process->start / EP_NS_PER_SECOND, "end",
				  (double)process->end / EP_NS_PER_SECOND));
	}
	return list;
}

/* The page has one time of day to count from. */
static bool has_steady_clock(const struct ep_recording *recording)
{
	const struct ep_header *header = &recording->header;
	return !header->clock_steps.count ||
	       ep_vec_last(&header->clock_steps)->time <= recording->start_time;
}

/* Several recordings are laid over each other, and so have no one time of day. */
static void add_axis(json_t *facts, struct ep_flame *flame, const struct ep_profile *profile)
{
	const struct ep_recording *recording = profile->files.items[0].recording;
	uint64_t end = 0, fields = 0;
	ep_vec_for(event, &profile->events)
		fields |= event->evsel->attr.sample_type;
	json_object_set_new(facts, "untimed", json_boolean(!(fields & PERF_SAMPLE_TIME)));
	ep_vec_for(process, &profile->processes.all)
		end = EP_MAX(end, process->end);
	struct ep_window axis = ep_recording_narrow(recording, recording->start_time,
						    ep_add_saturating(recording->start_time, end));
	flame->axis_first = axis.first - recording->start_time;
	flame->axis_last = axis.last - recording->start_time;
	if (profile->files.count == 1 && !recording->runs.items[0].origin &&
	    ep_has_time_of_day(&recording->header) && has_steady_clock(recording))
		json_object_set_new(
			facts, "startUnixMs",
			json_real((double)ep_instant_of(&recording->header, recording->start_time) /
				  EP_NS_PER_MS));
}

static void add_heap(json_t *facts, const struct ep_heap *heap)
{
	if (!heap->has_event)
		return;
	json_t *history = ep_heap_history_json(heap),
	       *warnings = json_object_get(facts, "warnings");
	json_array_extend(warnings, json_object_get(history, "unseen"));
	if (heap->has_lost_frees)
		json_array_append_new(warnings, json_string(EP_LOST_FREES));
	json_object_set_new(facts, "heap", history);
}

void ep_view_html(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out)
{
	EP_AUTO_BUFFER ep_buffer title = { 0 };
	ep_summary_subject(&title, profile->files.items[0].recording);
	json_t *facts = ep_page_facts(ep_buffer_string(&title));
	ep_vec_for(file, &profile->files)
		ep_page_describe(facts, "Command", file);
	EP_AUTO_FREE uint32_t *events = add_events(facts, profile);
	ep_page_add_quality(facts, "", profile);
	json_object_set_new(facts, "processes", processes_json(&profile->processes));
	add_heap(facts, &profile->heap);
	json_object_set_new(facts, "filters", ep_json_text(options->filters));

	EP_CLEANUP(ep_flame_free) struct ep_flame flame = { 0 };
	ep_flame_add(&flame, &(struct ep_flame_source){ profile, EP_FLAME_NEW, events });
	ep_flame_finish(&flame);
	add_axis(facts, &flame, profile);
	add_source(facts, &flame, &profile->catalog, options->source_dirs);
	ep_page_write(&flame, profile->time_quantum_ns, facts, out);
}
