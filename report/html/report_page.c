/* The page for one profile. */
#include "lib/base/text.h"
#include "report/html/html.h"
#include "report/views/summary.h"

#define LONGEST_SOURCE_LINE 200

/* Returns each of the profile's events' number on the page. */
static uint32_t *add_events(json_t *facts, const struct ep_profile *profile)
{
	uint32_t *numbers = ep_alloc_zeroed(profile->events.count, sizeof(*numbers));
	json_t *events = json_object_get(facts, "events");
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct ep_profile_event *event = &profile->events.items[i];
		numbers[i] = event->weight.samples ? (uint32_t)json_array_size(events)
						   : EP_FLAME_NO_EVENT;
		EP_AUTO_BUFFER ep_buffer summary = { 0 };
		ep_summary_event(&summary, profile, event);
		ep_buffer_text(&summary, "; ");
		ep_summary_quality(&summary, &event->quality, event->weight.samples);
		if (ep_event_is_shown(event))
			json_array_append_new(json_object_get(facts, "run"),
					      json_pack("[o, s]", ep_json_text(event->evsel->name),
							ep_buffer_string(&summary)));
		if (event->weight.samples)
			json_array_append_new(
				events, json_pack("{s:o, s:s, s:b, s:[i]}", "name",
						  ep_json_text(event->evsel->name), "summary",
						  ep_buffer_string(&summary), "isTime",
						  ep_evsel_counts_time(event->evsel), "scales", 1));
	}
	return numbers;
}

static void add_problems(json_t *facts, const struct ep_catalog *catalog)
{
	ep_vec_for(object, &catalog->objects)
		if (object->problem)
			json_array_append_new(
				json_object_get(facts, "run"),
				json_pack(
					"[o, o]",
					ep_json_text(ep_catalog_string(catalog, object->name)),
					ep_json_text(ep_catalog_string(catalog, object->problem))));
}

static json_t *source_line_json(const uint8_t *start, const uint8_t *end)
{
	EP_AUTO_FREE char *text =
		ep_strndup((const char *)start, EP_MIN((size_t)(end - start), LONGEST_SOURCE_LINE));
	for (char *blank = text; (blank = strpbrk(blank, "\t\r"));)
		*blank = ' ';
	return ep_json_text(text);
}

/* Only of the lines that have samples, and only from the recording itself. */
static void add_source(json_t *facts, struct ep_flame *flame, const struct ep_catalog *catalog)
{
	struct ep_map texts = { 0 }; /* By file and line: where it starts. */
	struct ep_map ends = { 0 };
	ep_vec_for(attachment, &catalog->attachments) {
		if (attachment->kind != EP_ATTACHED_SOURCE)
			continue;
		uint32_t file = ep_pool_add_string(&flame->files,
						   ep_catalog_string(catalog, attachment->path)),
			 number = (uint32_t)attachment->address + 1;
		const uint8_t *at = attachment->bytes.data, *end = at + attachment->bytes.size;
		for (const uint8_t *stop; at < end; at = stop + 1, number++) {
			stop = memchr(at, '\n', (size_t)(end - at));
			stop = stop ? stop : end;
			ep_map_set_pointer(&texts, ep_map_key(file, number), at);
			ep_map_set_pointer(&ends, ep_map_key(file, number), stop);
		}
	}
	for (size_t i = 0; i < flame->lines.count; i++) {
		uint64_t key = ep_map_key(flame->lines.items[i].file, flame->lines.items[i].line);
		EP_AUTO_FREE char *name = ep_map_get(&texts, key) ? ep_format("%zu", i) : NULL;
		if (name)
			json_object_set_new(json_object_get(facts, "source"), name,
					    source_line_json(ep_map_get_pointer(&texts, key),
							     ep_map_get_pointer(&ends, key)));
	}
	ep_map_free(&texts);
	ep_map_free(&ends);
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
	add_problems(facts, &profile->catalog);

	EP_CLEANUP(ep_flame_free) struct ep_flame flame = { 0 };
	ep_flame_add(&flame, &(struct ep_flame_source){ profile, EP_FLAME_NEW, events });
	ep_flame_finish(&flame);
	add_source(facts, &flame, &profile->catalog);
	ep_page_write(&flame, profile->time_quantum_ns, facts, out);
}
