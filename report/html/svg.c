/* A flame graph as a plain picture: no script, and a tooltip on each box. */
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/html/html.h"
#include "report/summary.h"

#define WIDTH 1200
#define MARGIN 10
#define TOP 52
#define ROW 17
#define LETTER 7.3
#define NARROWEST 0.2

struct box {
	struct ep_weight weight;
	double x, next_child_x, width;
	unsigned depth;
};

static void print_xml(FILE *out, const char *safe)
{
	for (; *safe; safe++) {
		const char *entity = *safe == '<'   ? "&lt;"
				     : *safe == '>' ? "&gt;"
				     : *safe == '&' ? "&amp;"
						    : NULL;
		entity ? fputs(entity, out) : fputc(*safe, out);
	}
}

static void print_text(FILE *out, double x, double y, const char *safe, double width)
{
	EP_AUTO_BUFFER ep_buffer fitted = { 0 };
	ep_text_fit(&fitted, safe, (size_t)(width / LETTER));
	fprintf(out, "<text x=\"%.1f\" y=\"%.0f\">", x, y);
	print_xml(out, ep_buffer_string(&fitted));
	fputs("</text>", out);
}

/* Warm for programs, blue for the kernel, paler if inlined. A name always gets the same shade. */
static unsigned colour_of(enum ep_flame_kind kind, const char *name)
{
	static const unsigned palette[] = {
		[EP_FLAME_COMMAND] = 0xd6dae0, [EP_FLAME_MARKER] = 0xf5a3b8,
		[EP_FLAME_KERNEL] = 0x86b4f2,  [EP_FLAME_USER] = 0xf59a62,
		[EP_FLAME_INLINED] = 0xf8c29c,
	};
	unsigned shade = 0;
	for (; kind >= EP_FLAME_KERNEL && *name; name++)
		shade = (shade * 31 + (unsigned char)*name) % 47;
	return palette[kind] + (shade << 8);
}

static void print_box(FILE *out, const struct ep_flame *flame, uint32_t node,
		      const struct box *boxes)
{
	const struct box *box = &boxes[node];
	const struct ep_flame_function *function =
		&flame->functions.items[flame->nodes.items[node].function];
	EP_AUTO_FREE char *name = ep_text_safe(ep_pool_string(&flame->names, function->name));
	unsigned y = TOP + box->depth * ROW;
	fputs("<g><title>", out);
	print_xml(out, name);
	fprintf(out, " (%s%s samples, %.2f%%)</title>",
		function->kind == EP_FLAME_INLINED ? "inlined, " : "",
		ep_show_count(box->weight.samples).text,
		ep_weight_percent(box->weight, boxes[0].weight));
	fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
		box->x, y, box->width > 2 ? box->width - 0.7 : box->width, ROW - 1,
		colour_of(function->kind, name));
	if (box->width > 3 * LETTER + 6)
		print_text(out, box->x + 3, y + 12, name, box->width - 6);
	fputs("</g>\n", out);
}

/* Returns the number of rows. */
static unsigned lay_out(const struct ep_flame *flame, struct box *boxes)
{
	const struct ep_flame_node *nodes = flame->nodes.items;
	ep_vec_for(cell, &flame->cells)
		ep_weight_add(&boxes[cell->node].weight, cell->weight);
	for (size_t node = flame->nodes.count; node-- > 1;)
		ep_weight_add(&boxes[nodes[node].parent].weight, boxes[node].weight);

	unsigned rows = 1;
	boxes[0] = (struct box){ boxes[0].weight, MARGIN, MARGIN, WIDTH - 2 * MARGIN };
	for (size_t node = 1; node < flame->nodes.count; node++) {
		struct box *box = &boxes[node], *parent = &boxes[nodes[node].parent];
		box->width = boxes[0].width * ep_weight_percent(box->weight, boxes[0].weight) / 100;
		box->x = box->next_child_x = parent->next_child_x;
		box->depth = parent->depth + 1;
		parent->next_child_x += box->width;
		if (box->width >= NARROWEST)
			rows = EP_MAX(rows, box->depth + 1);
	}
	return rows;
}

static void print_heading(FILE *out, const struct ep_profile *profile,
			  const struct ep_profile_event *event)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_summary_subject(&text, profile->files.items[0].recording);
	print_text(out, MARGIN, 20, ep_buffer_string(&text), WIDTH - 2 * MARGIN);
	text.count = 0;
	ep_text_escape(&text, event->evsel->name, "");
	ep_buffer_text(&text, ": ");
	ep_summary_weight(&text, event->evsel, event->weight);
	ep_buffer_text(&text, "; ");
	ep_summary_quality(&text, &event->quality, event->weight.samples);
	ep_buffer_text(&text, ". ");
	ep_vec_for(file, &profile->files)
		ep_summary_state(&text, file->recording);
	print_text(out, MARGIN, 38, ep_buffer_string(&text), WIDTH - 2 * MARGIN);
	fputc('\n', out);
}

void ep_view_svg(const struct ep_profile *profile, const struct ep_view_options *options, FILE *out)
{
	size_t chosen = 0;
	while (chosen + 1 < profile->events.count && !profile->events.items[chosen].weight.samples)
		chosen++;
	const struct ep_profile_event *event = &profile->events.items[chosen];
	if (event->weight.samples < ep_profile_samples(profile))
		ep_note(options->notes,
			"a picture holds one event, here %s; choose another with --event",
			event->evsel->name);
	EP_AUTO_FREE uint32_t *events = ep_alloc_zeroed(profile->events.count, sizeof(*events));
	for (size_t i = 0; i < profile->events.count; i++)
		events[i] = i == chosen ? 0 : EP_FLAME_NO_EVENT;

	EP_CLEANUP(ep_flame_free) struct ep_flame flame = { 0 };
	ep_flame_add(&flame, &(struct ep_flame_source){ profile, EP_FLAME_NEW, events });
	ep_flame_finish(&flame);
	EP_AUTO_FREE struct box *boxes = ep_alloc_zeroed(flame.nodes.count, sizeof(*boxes));
	unsigned height = TOP + lay_out(&flame, boxes) * ROW + MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 "
		"0 %d %u\" "
		"font-family=\"monospace\" font-size=\"12\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		WIDTH, height, WIDTH, height);
	print_heading(out, profile, event);
	for (uint32_t node = 0; node < flame.nodes.count; node++)
		if (boxes[node].width >= NARROWEST)
			print_box(out, &flame, node, boxes);
	fputs("</svg>\n", out);
}
