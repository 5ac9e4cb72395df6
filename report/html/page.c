#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/html/data.h"
#include "report/html/html.h"
#include "report/info/summary.h"

/* The page's source, from page/. The build joins its modules into one script. */
#define EMBED(name, path)                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" \
		".byte 0\n.popsection");                                   \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(ep_page_markup, "report/html/page/page.html");
EMBED(ep_page_style, "report/html/page/page.css");
EMBED(ep_page_script, "page.js");

/* Copies the markup up to a comment, and returns what follows it. */
static const char *copy_until(const char *markup, const char *comment, FILE *out)
{
	const char *found = strstr(markup, comment);
	fwrite(markup, 1, (size_t)(found - markup), out);
	return found + strlen(comment);
}

/* With no "<" in it, no name can end the element or open a comment. */
static int write_script_safe(const char *json, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++)
		json[i] == '<' ? fputs("\\u003c", out) : fputc(json[i], out);
	return 0;
}

void ep_page_write(struct ep_flame *flame, uint64_t quantum_ns, json_t *facts, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer columns = { 0 };
	ep_page_data(flame, quantum_ns, facts, &columns);
	const char *markup = copy_until(ep_page_markup, "<!-- style -->", out);
	fprintf(out, "<style>\n%s</style>", ep_page_style);
	markup = copy_until(markup, "<!-- data and script -->", out);
	fputs("<script id=\"facts\" type=\"application/json\">", out);
	json_dump_callback(facts, write_script_safe, out, JSON_COMPACT);
	fprintf(out, "</script>\n<script id=\"columns\" type=\"text/plain\">%s</script>\n",
		ep_buffer_string(&columns));
	fprintf(out, "<script type=\"module\">\n%s</script>%s", ep_page_script, markup);
	json_decref(facts);
}

json_t *ep_page_facts(const char *title)
{
	return json_pack("{s:o, s:[], s:[], s:[], s:{}}", "title", ep_json_text(title), "warnings",
			 "run", "events", "source");
}

/* Also empties the text. */
static void add_fact(json_t *facts, const char *term, ep_buffer *text)
{
	if (text->count)
		json_array_append_new(
			json_object_get(facts, "run"),
			json_pack("[s, o]", term, ep_json_text(ep_buffer_string(text))));
	text->count = 0;
}

void ep_page_describe(json_t *facts, const char *heading, const struct ep_profile_file *file)
{
	const struct ep_recording *recording = file->recording;
	const struct ep_header *header = &recording->header;
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_summary_subject(&text, recording);
	add_fact(facts, heading, &text);
	ep_summary_labels(&text, header);
	add_fact(facts, "Labels", &text);
	ep_vec_for(run, &recording->runs) {
		ep_summary_run(&text, run);
		add_fact(facts, "Run", &text);
	}
	ep_summary_times(&text, recording);
	add_fact(facts, "Time", &text);
	ep_summary_host(&text, header);
	add_fact(facts, "Host", &text);
	if (header->cpu_model)
		ep_buffer_printf(&text, "%zu x %s", header->cpus.count, header->cpu_model);
	add_fact(facts, "CPUs", &text);
	ep_buffer_text(&text, header->recorder ? header->recorder : "");
	add_fact(facts, "Recorder", &text);
	ep_vec_for(note, &header->notes) {
		ep_buffer_text(&text, *note);
		add_fact(facts, "Note", &text);
	}
	ep_summary_state(&text, recording);
	if (text.count)
		json_array_append_new(json_object_get(facts, "warnings"),
				      ep_json_text(ep_buffer_string(&text)));
}

static void add_unnamed(json_t *facts, const char *side, const struct ep_profile *profile)
{
	const struct ep_catalog *catalog = &profile->catalog;
	EP_AUTO_FREE uint64_t *unnamed = ep_alloc_zeroed(catalog->objects.count, sizeof(*unnamed));
	ep_vec_for(cell, &profile->cells) {
		const struct ep_function *function =
			ep_frame_function(catalog, ep_node_frame(catalog, cell->node));
		unnamed[function->object] += function->name ? 0 : cell->weight.samples;
	}
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	for (size_t i = 0; i < catalog->objects.count; i++) {
		const struct ep_object *object = &catalog->objects.items[i];
		if (!unnamed[i] && !object->problem)
			continue;
		const char *cause = object->problem ? ep_catalog_string(catalog, object->problem)
				    : object->kind == EP_OBJECT_FILE
					    ? "it is stripped; 'evprof symbolize' adds names from "
					      "its debug file"
					    : "nothing names that code";
		ep_buffer_printf(&text, "%s of the samples are in %s without a name: %s",
				 ep_show_share(unnamed[i], ep_profile_samples(profile)).text,
				 ep_catalog_string(catalog, object->name), cause);
		EP_AUTO_FREE char *term = ep_format("%sUnnamed", side);
		add_fact(facts, term, &text);
	}
}

void ep_page_add_quality(json_t *facts, const char *side, const struct ep_profile *profile)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(event, &profile->events) {
		if (!ep_event_is_shown(event))
			continue;
		EP_AUTO_FREE char *name = ep_text_safe(event->evsel->name);
		EP_AUTO_FREE char *term = ep_format("%s%s", side, name);
		ep_summary_event(&text, profile, event);
		ep_buffer_text(&text, "; ");
		ep_summary_quality(&text, &event->quality, event->weight.samples);
		add_fact(facts, term, &text);
	}
	add_unnamed(facts, side, profile);
}
