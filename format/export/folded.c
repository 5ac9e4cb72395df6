#include "format/export/folded.h"

#include <inttypes.h>
#include <math.h>

#include "format/json.h"
#include "lib/base/text.h"

#define MOST_DECIMALS 18

struct line {
	const char *stack;
	struct ep_weight weight;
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
		ep_folded_put_name(
			line, ep_catalog_string(catalog,
						ep_entry_long_label(catalog, &entries->items[i])));
}

void ep_json_put_stack(ep_buffer *out, const struct ep_catalog *catalog, uint32_t node,
		       ep_stack_entries *entries)
{
	const char *marker = ep_export_stack_marker(catalog, node);
	ep_buffer_u8(out, '[');
	if (marker)
		ep_json_put_text(out, marker);
	ep_catalog_expand_stack(catalog, node, true, entries);
	for (size_t i = entries->count; i--;) {
		if (*ep_vec_last(out) != '[')
			ep_buffer_u8(out, ',');
		ep_json_put_text(
			out, ep_catalog_string(catalog,
					       ep_entry_long_label(catalog, &entries->items[i])));
	}
	ep_buffer_u8(out, ']');
}

static void put_context(ep_buffer *line, const struct ep_profile *profile,
			const struct ep_context *context)
{
	EP_AUTO_BUFFER ep_buffer value = { 0 };
	for (size_t i = 0; i < profile->sort.count; i++) {
		/* Stacks that were read from another format may have no command. */
		if (!profile->sort.keys[i]->of_sample ||
		    (!context->values[i] && ep_sort_find(&profile->sort, "comm") == (int)i))
			continue;
		value.count = 0;
		ep_sort_key_show(profile->sort.keys[i], &value, &profile->catalog,
				 context->values[i]);
		ep_folded_put_name(line, ep_buffer_string(&value));
	}
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

/* Whether each line's count is near its weight, and each caller's is within one sample of it. */
static bool counts_give_shares(const struct line *lines, size_t count, struct ep_weight whole)
{
	double mean = (double)whole.period / (double)whole.samples, drift = 0;
	for (size_t i = 0; i < count; i++) {
		double samples = (double)lines[i].weight.samples;
		double error = (double)lines[i].weight.period / mean - samples;
		if (fabs(error) > samples / 5 || fabs(drift += error) > 0.5)
			return false;
	}
	return true;
}

/* What rounding leaves over goes to the next line, so each caller's sum is right to within one. */
static void count_in_lightest_samples(struct line *lines, size_t count)
{
	int64_t lightest = INT64_MAX, carried = 0;
	for (size_t i = 0; i < count; i++) {
		struct ep_weight weight = lines[i].weight;
		if (weight.period && weight.samples)
			lightest = EP_MIN(lightest,
					  llabs(weight.period) / (int64_t)weight.samples ?: 1);
	}
	for (size_t i = 0; i < count; i++) {
		int64_t period = lines[i].weight.period + carried;
		lines[i].weight.period = period / lightest;
		carried = period % lightest;
	}
}

static void print_line(const struct line *line, double scale, FILE *out)
{
	int decimals = (int)fmin(ceil(-log10(scale) - 1e-9), MOST_DECIMALS);
	if (scale == 1) {
		fprintf(out, "%s %" PRId64 "\n", line->stack, line->weight.period);
		return;
	}
	EP_AUTO_FREE char *number =
		ep_format("%.*f", EP_MAX(decimals, 1), (double)line->weight.period * scale);
	size_t length = strlen(number);
	while (number[length - 1] == '0')
		length--;
	length -= number[length - 1] == '.';
	fprintf(out, "%s %.*s\n", line->stack, (int)length, number);
}

void ep_folded_print(const struct ep_profile *profile, enum ep_weighing weighing,
		     struct ep_notes *notes, FILE *out)
{
	size_t event = ep_profile_choose_event(profile, "folded stacks hold", notes);
	EP_CLEANUP(ep_pool_free) struct ep_pool stacks = { 0 };
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	EP_VEC(struct line) lines = { 0 };
	ep_stack_entries entries = { 0 };
	ep_vec_for(cell, &profile->cells) {
		const struct ep_context *context = &profile->contexts.items[cell->context];
		if (context->event != event)
			continue;
		text.count = 0;
		put_context(&text, profile, context);
		ep_folded_put_stack(&text, &profile->catalog, cell->node, &entries);
		if (!text.count)
			ep_folded_put_name(&text, "[unknown]");
		uint32_t number = ep_pool_add(&stacks, text.items, text.count);
		struct line *line = ep_vec_at(&lines, number - 1);
		line->stack = ep_pool_string(&stacks, number);
		ep_weight_add(&line->weight, cell->weight);
	}
	const struct ep_profile_event *shown = &profile->events.items[event];
	ep_vec_sort(&lines, compare_lines);
	bool by_period = ep_shows_period(shown->evsel, weighing);
	if (!shown->whole.period || weighing == EP_WEIGH_SAMPLES ||
	    (!by_period && counts_give_shares(lines.items, lines.count, shown->whole)))
		ep_vec_for(line, &lines)
			line->weight.period = (int64_t)line->weight.samples;
	else if (!by_period)
		count_in_lightest_samples(lines.items, lines.count);
	ep_vec_for(line, &lines)
		print_line(line, ep_value_scale(shown->evsel), out);
	ep_vec_free(&entries);
	ep_vec_free(&lines);
}

int ep_export_folded(struct ep_export *job, struct ep_error *err)
{
	ep_folded_print(job->profile, job->weighing, job->notes, job->out);
	return 0;
}
