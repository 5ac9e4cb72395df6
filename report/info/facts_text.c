#include <inttypes.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/event/attr.h"
#include "report/info/facts.h"
#include "report/info/summary.h"

#define LABEL_WIDTH 12

struct page {
	const struct ep_terminal *terminal;
	FILE *out;
	ep_buffer value; /* Safe text. */
};

/* Prints the value that was built, if any, and empties it. */
static void print_fact(struct page *page, const char *label)
{
	if (!page->value.count)
		return;
	EP_AUTO_BUFFER ep_buffer wrapped = { 0 };
	ep_text_wrap(&wrapped, ep_buffer_string(&page->value), LABEL_WIDTH, page->terminal->width);
	fprintf(page->out, "%s%-*s%s%s",
		ep_style(page->terminal, *label == ' ' ? EP_STYLE_DIM : EP_STYLE_BOLD), LABEL_WIDTH,
		label, ep_style(page->terminal, EP_STYLE_PLAIN), ep_buffer_string(&wrapped));
	page->value.count = 0;
}

static void print_text(struct page *page, const char *label, const char *text)
{
	ep_text_escape(&page->value, text ? text : "", "");
	print_fact(page, label);
}

static void print_recording(struct page *page, const struct ep_recording *recording)
{
	const struct ep_header *header = &recording->header;
	ep_buffer *value = &page->value;
	ep_buffer_printf(value, "%s, %s, %s, %s", recording->format,
			 recording->verbatim ? "verbatim" : "packed",
			 ep_show_size(recording->size).text, ep_file_state_name(recording->state));
	if (recording->files)
		ep_buffer_printf(value, ", in %s files", ep_show_count(recording->files).text);
	print_fact(page, "File");
	ep_summary_state(value, recording);
	print_fact(page, "");
	ep_summary_subject(value, recording);
	print_fact(page, "Command");
	ep_summary_labels(value, header);
	print_fact(page, "Labels");
	ep_vec_for(run, &recording->runs) {
		ep_summary_run(value, run);
		print_fact(page, run == recording->runs.items ? "Run" : "");
	}
	ep_summary_host(value, header);
	print_fact(page, "Host");
	if (header->cpus.count)
		ep_buffer_printf(value, "%zu x ", header->cpus.count);
	print_text(page, "CPUs",
		   header->cpu_model || !header->cpus.count ? header->cpu_model : "unknown model");
	print_text(page, "Memory",
		   header->memory_bytes ? ep_show_size(header->memory_bytes).text : NULL);
	print_text(page, "Recorder", header->recorder);
	print_text(page, "Sampler", ep_header_sampler(header));
	ep_text_shell_words(value, header->recorder_command.items, header->recorder_command.count);
	print_fact(page, "Called as");
	ep_vec_for(note, &header->notes)
		print_text(page, "Note", *note);
}

static void print_event(struct page *page, const struct ep_profile_event *event,
			const struct ep_evlist *evlist)
{
	const struct ep_evsel *evsel = event->evsel;
	ep_buffer *value = &page->value;
	fputc('\n', page->out);
	print_text(page, "Event", evsel->name);
	ep_summary_weight(value, evsel, event->weight);
	ep_buffer_text(value, "; ");
	ep_summary_quality(value, &event->quality, event->weight.samples);
	print_fact(page, "  samples");
	print_text(page, "  leader",
		   evsel->leader != evsel->index ? evlist->evsels.items[evsel->leader]->name
						 : NULL);
	print_text(page, "  PMU", evsel->pmu);
	print_text(page, "  unit", evsel->unit);
	if (evsel->has_measure) {
		ep_text_escape(value, ep_unit_name(evsel), "");
		ep_buffer_printf(value, "; kind %s; precision %s",
				 ep_measure_kind_name(evsel->measure.kind),
				 ep_precision_name(evsel->measure.precision));
	}
	print_fact(page, "  measure");
	print_text(page, "  filter", evsel->filter);
	print_text(page, "  cgroup", evsel->cgroup);
	ep_attr_show(value, evsel->attr_bytes);
	print_fact(page, "  attr");
	ep_vec_for(id, &evsel->ids)
		ep_buffer_printf(value, "%s%" PRIu64, value->count ? " " : "", *id);
	print_fact(page, "  IDs");
}

static void print_objects(struct page *page, const struct ep_catalog *catalog)
{
	const char *label = "Objects";
	for (uint32_t i = EP_DAMAGED + 1; i < catalog->objects.count; i++) {
		struct ep_dso_info info = ep_catalog_object_info(catalog, i);
		if (info.kind == EP_OBJECT_UNKNOWN || info.kind == EP_OBJECT_INTERPRETED)
			continue;
		fputs(*label ? "\n" : "", page->out);
		ep_text_escape(&page->value, info.kind == EP_OBJECT_FILE ? info.path : info.name,
			       "");
		ep_buffer_text(&page->value, !info.id.size		   ? ""
					     : info.id.kind == EP_ID_BUILD ? ", build ID "
									   : ", hash ");
		ep_object_id_show(&page->value, &info.id);
		ep_buffer_text(&page->value,
			       info.flags & EP_OBJECT_UNCHECKED ? ", not checked" : "");
		ep_buffer_text(&page->value, info.problem ? ": " : "");
		print_text(page, label, info.problem);
		label = "";
	}
}

void ep_facts_print(const struct ep_profile *profile, const struct ep_terminal *terminal, FILE *out)
{
	const struct ep_profile_file *file = &profile->files.items[0];
	struct page page = { terminal, out };
	print_recording(&page, file->recording);
	ep_vec_for(event, &file->events)
		print_event(&page, &profile->events.items[*event], &file->recording->evlist);
	print_objects(&page, &profile->catalog);
	ep_buffer_free(&page.value);
}
