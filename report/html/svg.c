/* A flame graph as a plain picture: no script, and a tooltip on each box. */
#include <math.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/html/html.h"
#include "report/info/summary.h"

#define WIDTH 1200
#define MARGIN 10
#define TOP 52
#define ROW 17
#define LETTER 7.3
#define NARROWEST 0.2
#define NEGATIVE_COLOUR 0x8fd3b0

struct box {
	struct ep_weight weight;
	double costs[2]; /* By side. Both take room, so that what was removed shows too. */
	double x, next_child_x, width;
	unsigned depth;
};

static void print_text(FILE *out, double x, double y, const char *safe, double width)
{
	EP_AUTO_BUFFER ep_buffer fitted = { 0 };
	ep_text_fit(&fitted, safe, (size_t)(width / LETTER));
	fprintf(out, "<text x=\"%.1f\" y=\"%.0f\">", x, y);
	ep_text_print_xml(out, ep_buffer_string(&fitted));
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

static double size_of(const struct box *box)
{
	return box->costs[EP_FLAME_NEW] + box->costs[EP_FLAME_BASE];
}

/* Red for more and blue for less; grey within two standard errors of sampling. */
static unsigned colour_of_change(const struct box *box, const struct ep_flame_scaling *scaling)
{
	double new = box->costs[EP_FLAME_NEW], base = box->costs[EP_FLAME_BASE];
	double variance = new * scaling->steps[EP_FLAME_NEW] + base * scaling->steps[EP_FLAME_BASE];
	if (fabs(new - base) <= 2 * sqrt(variance))
		return 0xe2e4e8;
	unsigned fade = 225 - (unsigned)(125 * sqrt(fabs(new - base) / fmax(new, base)));
	return new > base ? 0xf50000 | fade << 8 | fade : fade << 16 | (fade + 245) / 2 << 8 | 0xf5;
}

static void print_change(FILE *out, const struct box *box)
{
	double new = box->costs[EP_FLAME_NEW], base = box->costs[EP_FLAME_BASE];
	if (new > 0 && base > 0)
		fprintf(out, " (%+.1f%%)",
			fabs(new / base - 1) < 0.0005 ? 0 : 100 * (new / base - 1));
	else
		fprintf(out, " (only in the %s)", new > 0 ? "new side" : "base");
}

/* Negative values take room too, so a box's share may be less than its width. */
static void print_share(FILE *out, const struct ep_evsel *evsel, bool is_inlined,
			const struct box *box, const struct box *root)
{
	struct ep_measure measure = ep_measure(evsel);
	fputs(is_inlined ? " (inlined, " : " (", out);
	if (measure.unit == EP_UNIT_BYTES || measure.precision == EP_PRECISION_UNKNOWN) {
		EP_AUTO_FREE char *value =
			ep_text_safe(ep_show_value(evsel, box->weight.period).text);
		ep_text_print_xml(out, value);
	} else {
		fprintf(out, "%s samples", ep_show_count(box->weight.samples).text);
	}
	fprintf(out, ", %.2f%%)",
		box->weight.period    ? 100 * (double)box->weight.period / size_of(root)
		: root->weight.period ? 0
				      : 100 * box->width / root->width);
}

static void print_box(FILE *out, const struct ep_picture *picture, uint32_t node,
		      const struct box *boxes)
{
	const struct ep_flame *flame = picture->flame;
	const struct box *box = &boxes[node];
	const struct ep_flame_function *function =
		&flame->functions.items[flame->nodes.items[node].function];
	EP_AUTO_FREE char *name = ep_text_safe(ep_pool_string(&flame->names, function->name));
	unsigned y = TOP + box->depth * ROW;
	fputs("<g><title>", out);
	ep_text_print_xml(out, name);
	if (picture->scaling)
		print_change(out, box);
	else
		print_share(out, picture->evsel, function->kind == EP_FLAME_INLINED, box, boxes);
	fputs("</title>", out);
	fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
		box->x, y, box->width > 2 ? box->width - 0.7 : box->width, ROW - 1,
		picture->scaling	 ? colour_of_change(box, picture->scaling)
		: box->weight.period < 0 ? NEGATIVE_COLOUR
					 : colour_of(function->kind, name));
	if (box->width > 3 * LETTER + 6)
		print_text(out, box->x + 3, y + 12, name, box->width - 6);
	fputs("</g>\n", out);
}

static void weigh(const struct ep_picture *picture, struct box *boxes)
{
	const struct ep_flame *flame = picture->flame;
	ep_vec_for(cell, &flame->cells) {
		double weight =
			(double)ep_magnitude(cell->weight.period) ?: (double)cell->weight.samples;
		ep_weight_add(&boxes[cell->node].weight, cell->weight);
		boxes[cell->node].costs[cell->side] +=
			weight * (picture->scaling ? picture->scaling->scales[cell->side] : 1);
	}
	for (size_t node = flame->nodes.count; node-- > 1;) {
		struct box *parent = &boxes[flame->nodes.items[node].parent];
		ep_weight_add(&parent->weight, boxes[node].weight);
		for (size_t side = 0; side < EP_ARRAY_LEN(parent->costs); side++)
			parent->costs[side] += boxes[node].costs[side];
	}
}

/* Returns the number of rows. */
static unsigned lay_out(const struct ep_flame *flame, struct box *boxes)
{
	const struct ep_flame_node *nodes = flame->nodes.items;
	unsigned rows = 1;
	boxes[0].x = boxes[0].next_child_x = MARGIN;
	boxes[0].width = WIDTH - 2 * MARGIN;
	for (size_t node = 1; node < flame->nodes.count; node++) {
		struct box *box = &boxes[node], *parent = &boxes[nodes[node].parent];
		box->width =
			size_of(box) > 0 ? boxes[0].width * size_of(box) / size_of(&boxes[0]) : 0;
		box->x = box->next_child_x = parent->next_child_x;
		box->depth = parent->depth + 1;
		parent->next_child_x += box->width;
		if (box->width >= NARROWEST)
			rows = EP_MAX(rows, box->depth + 1);
	}
	return rows;
}

void ep_picture_write(const struct ep_picture *picture, FILE *out)
{
	const struct ep_flame *flame = picture->flame;
	EP_AUTO_FREE struct box *boxes = ep_alloc_zeroed(flame->nodes.count, sizeof(*boxes));
	weigh(picture, boxes);
	unsigned height = TOP + lay_out(flame, boxes) * ROW + MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 "
		"0 %d %u\" "
		"font-family=\"monospace\" font-size=\"12\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		WIDTH, height, WIDTH, height);
	print_text(out, MARGIN, 20, picture->title, WIDTH - 2 * MARGIN);
	print_text(out, MARGIN, 38, picture->summary, WIDTH - 2 * MARGIN);
	fputc('\n', out);
	for (uint32_t node = 0; node < flame->nodes.count; node++)
		if (boxes[node].width >= NARROWEST)
			print_box(out, picture, node, boxes);
	fputs("</svg>\n", out);
}

static void summarise(ep_buffer *text, const struct ep_profile *profile,
		      const struct ep_profile_event *event)
{
	ep_text_escape(text, event->evsel->name, "");
	ep_buffer_text(text, ": ");
	ep_summary_weight(text, event->evsel, event->weight);
	ep_buffer_text(text, "; ");
	ep_summary_quality(text, &event->quality, event->weight.samples);
	ep_buffer_text(text, ". ");
	ep_vec_for(file, &profile->files)
		ep_summary_state(text, file->recording);
}

void ep_view_svg(const struct ep_profile *profile, const struct ep_view_options *options, FILE *out)
{
	size_t chosen = ep_profile_choose_event(profile, "a picture holds", options->notes);
	const struct ep_profile_event *event = &profile->events.items[chosen];
	EP_AUTO_FREE uint32_t *events = ep_alloc_zeroed(profile->events.count, sizeof(*events));
	for (size_t i = 0; i < profile->events.count; i++)
		events[i] = i == chosen ? 0 : EP_FLAME_NO_EVENT;

	EP_CLEANUP(ep_flame_free) struct ep_flame flame = { 0 };
	ep_flame_add(&flame, &(struct ep_flame_source){ profile, EP_FLAME_NEW, events });
	ep_flame_finish(&flame);
	EP_AUTO_BUFFER ep_buffer title = { 0 }, summary = { 0 };
	ep_summary_subject(&title, profile->files.items[0].recording);
	summarise(&summary, profile, event);
	ep_picture_write(&(struct ep_picture){ &flame, ep_buffer_string(&title),
					       ep_buffer_string(&summary), .evsel = event->evsel },
			 out);
}
