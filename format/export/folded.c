#include "format/export/folded.h"

#include <inttypes.h>

#include "format/export/tally.h"
#include "lib/base/text.h"

struct ep_folded_line {
	const char *stack;
	uint64_t samples;
};

void ep_folded_put_name(ep_buffer *line, const char *name)
{
	if (line->count)
		ep_buffer_u8(line, ';');
	ep_text_escape(line, name, ";");
}

void ep_folded_put_stack(ep_buffer *line, const struct ep_catalog *catalog, uint32_t node,
			 ep_stack_entries *entries)
{
	const char *marker = ep_export_stack_marker(catalog, node);
	if (marker)
		ep_folded_put_name(line, marker);
	ep_catalog_expand_stack(catalog, node, true, entries);
	for (size_t i = entries->count; i--;)
		ep_folded_put_name(line, ep_catalog_string(catalog, entries->items[i].label));
}

void ep_folded_add(struct ep_folded *folded, ep_buffer *line, uint32_t node, uint64_t samples)
{
	ep_folded_put_stack(line, folded->catalog, node, &folded->entries);
	if (!line->count)
		ep_folded_put_name(line, "[unknown]");
	uint32_t number = ep_pool_add(&folded->stacks, line->items, line->count);
	struct ep_folded_line *sum = ep_vec_at(&folded->lines, number - 1);
	sum->stack = ep_pool_string(&folded->stacks, number);
	sum->samples += samples;
}

static int compare_lines(const void *left, const void *right)
{
	const struct ep_folded_line *a = left, *b = right;
	return strcmp(a->stack, b->stack);
}

void ep_folded_finish(struct ep_folded *folded, FILE *out)
{
	ep_vec_sort(&folded->lines, compare_lines);
	ep_vec_for(line, &folded->lines)
		fprintf(out, "%s %" PRIu64 "\n", line->stack, line->samples);
	ep_vec_free(&folded->entries);
	ep_vec_free(&folded->lines);
	ep_pool_free(&folded->stacks);
}

void ep_folded_note_event(struct ep_notes *notes, const struct ep_evsel *evsel)
{
	ep_note(notes, "folded stacks hold one event, here %s; choose another with --event",
		evsel->name);
}

int ep_export_folded(struct ep_export *job, struct ep_error *err)
{
	EP_CLEANUP(ep_tally_free) struct ep_tally tally = { 0 };
	if (ep_tally_load(&tally, job->reader, false, err) < 0)
		return -1;
	if (tally.events.count > 1)
		ep_folded_note_event(job->notes, tally.events.items[0].evsel);
	struct ep_folded folded = { job->catalog };
	EP_AUTO_BUFFER ep_buffer line = { 0 };
	ep_vec_for(cell, &tally.cells) {
		const struct ep_tally_source *source = &tally.sources.items[cell->source];
		if (source->event != 0)
			continue;
		line.count = 0;
		ep_folded_put_name(&line, ep_catalog_string(job->catalog, source->comm));
		ep_folded_add(&folded, &line, cell->node, cell->samples);
	}
	ep_folded_finish(&folded, job->out);
	return 0;
}
