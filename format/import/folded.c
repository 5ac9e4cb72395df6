#include "format/import/folded.h"

#include <ctype.h>
#include <math.h>

#include "format/evp/definitions.h"
#include "lib/base/text.h"

#define REMEDY "folded stacks are lines such as 'main;parse 12'"
#define SPACES " \t"
#define LINES_SNIFFED 1000
#define MAX_VALUE 9.2e18L

/* What only all the lines together can tell. */
struct survey {
	bool has_two_counts; /* Otherwise the first of them is part of a name. */
	bool has_negatives;
	long double parts; /* Of 1, in which the numbers are counted. */
};

struct import {
	struct ep_builder *builder;
	struct ep_pool texts; /* Of frames. */
	ep_u32_vec frames;    /* By text. */
	EP_VEC(char *) names; /* Of the line at hand. */
};

static char *trimmed(char *text)
{
	text += strspn(text, SPACES);
	for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
		text[--end] = '\0';
	return text;
}

/* Takes a decimal number, and the spaces before it, off the end of the text. */
static bool take_number(char *text, long double *number)
{
	char *start = text + strlen(text), *end;
	while (start > text && strchr("0123456789.eE+-", start[-1]))
		start--;
	if (start > text && !isspace((unsigned char)start[-1]))
		return false;
	*number = strtold(start, &end);
	if (end == start || *end)
		return false;
	while (start > text && isspace((unsigned char)start[-1]))
		start--;
	*start = '\0';
	return true;
}

/* Passes over empty lines and comments. A name may start with #, but then not with a space next.
 * *stack is NULL if the line has no number. */
static int next_line(struct ep_stream *stream, char **stack, long double *number,
		     struct ep_error *err)
{
	int got;
	for (char *line; (got = ep_stream_next_line(stream, &line, err)) > 0;) {
		line += strspn(line, SPACES);
		if (!*line || (*line == '#' && isspace((unsigned char)line[1])))
			continue;
		*stack = take_number(line, number) ? line : NULL;
		if (*line != '#' || (*stack && (strchr(line, ';') || !strpbrk(line, SPACES))))
			break;
	}
	return got;
}

bool ep_looks_folded(struct ep_stream *stream)
{
	char *stack;
	long double number;
	for (int i = 0; i < LINES_SNIFFED; i++) {
		if (next_line(stream, &stack, &number, &(struct ep_error){ 0 }) <= 0 || !stack)
			return false;
		if (*stack)
			return true;
	}
	return false;
}

static bool is_whole(long double number)
{
	return fabsl(number - roundl(number)) <= 1e-17L * fabsl(number);
}

static void survey_number(struct survey *survey, long double number)
{
	survey->has_negatives |= number < 0;
	/* Files that count in the same parts can be summed. */
	if (!is_whole(number * survey->parts))
		survey->parts = survey->parts == 1 && is_whole(number * 1e6L) ? 1e6L : 1e9L;
}

static int survey_lines(struct ep_stream *stream, struct survey *survey, struct ep_error *err)
{
	struct survey of_last = { .parts = 1 }, of_both = { .has_two_counts = true, .parts = 1 };
	int got;
	char *stack;
	for (long double number; (got = next_line(stream, &stack, &number, err)) > 0;) {
		if (!stack)
			return ep_stream_fail(stream, "does not end in a space and a number",
					      REMEDY, err);
		survey_number(&of_last, number);
		survey_number(&of_both, number);
		of_both.has_two_counts = of_both.has_two_counts && take_number(stack, &number);
		survey_number(&of_both, number);
	}
	*survey = of_both.has_two_counts ? of_both : of_last;
	return got;
}

/* stackcollapse-perf marks a frame of the kernel with _[k], and a compiled or inlined one with _[j]
 * or _[i]. async-profiler adds the tiers _[0] and _[1]. */
static char take_annotation(char *name)
{
	size_t length = strlen(name);
	if (length <= 4)
		return '\0';
	char *mark = name + length - 4;
	if (mark[0] != '_' || mark[1] != '[' || !strchr("kji01", mark[2]) || mark[3] != ']')
		return '\0';
	*mark = '\0';
	return mark[2];
}

/* Takes " (FILE:LINE)" or " (FILE)" off a name, as py-spy and evprof write them. */
static const char *take_file(char *name, uint32_t *line)
{
	char *open = strrchr(name, '('), *end = name + strlen(name) - 1;
	if (!open || open < name + 2 || open[-1] != ' ' || *end != ')')
		return NULL;
	char *colon = strrchr(open, ':');
	if (colon && colon + 1 < end && colon + 1 + strspn(colon + 1, "0123456789") == end)
		end = colon;
	EP_AUTO_FREE char *file = ep_strndup(open + 1, (size_t)(end - open - 1));
	bool is_bracketed = *file == '<' || *file == '[';
	if (!*file ||
	    (end == colon ? !is_bracketed && !strchr(file, '.')
			  : !is_bracketed && !strstr(file, ".so") && !ep_ends_with(file, ".py")))
		return NULL;
	*line = end == colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
	open[-1] = *end = '\0';
	return open + 1;
}

static uint32_t add_frame(struct ep_builder *builder, char *name)
{
	bool is_kernel = take_annotation(name) == 'k';
	struct ep_location place = { 0 };
	const char *file = take_file(name, &place.line);
	struct ep_dso_info info = { .path = is_kernel ? "[kernel.kallsyms]" : file };
	struct ep_function function = { ep_builder_object(builder, info),
					ep_builder_string(builder, name) };
	struct ep_frame frame = { place.line };
	if (place.line) {
		place.file = ep_builder_string(builder, file);
		frame.location = ep_builder_location(builder, place);
	}
	/* The line is the one that ran. Only a lambda is sure to have begun there too. */
	function.start = strcmp(name, "<lambda>") == 0 ? place.line : 0;
	frame.function = ep_builder_function(builder, function);
	return ep_builder_frame(builder, frame);
}

static uint32_t frame_of(struct import *in, char *name)
{
	uint32_t *known = ep_vec_at(&in->frames, ep_pool_add_string(&in->texts, name));
	return *known = *known ?: add_frame(in->builder, name);
}

/* Nothing tells a command's name from a function's, unless a marker follows it. */
static struct ep_sum_key key_of(struct import *in)
{
	struct ep_sum_key key = { .pid = EP_NO_THREAD, .tid = EP_NO_THREAD };
	size_t first = 0;
	for (size_t i = 0; i < 2 && i + 1 < in->names.count && !key.stack; i++) {
		key.stack = ep_state_of_marker(in->names.items[i]);
		first = key.stack ? i + 1 : 0;
	}
	key.comm = first == 2 ? ep_builder_string(in->builder, in->names.items[0]) : 0;
	for (size_t i = first; i < in->names.count; i++)
		key.stack =
			ep_builder_node(in->builder, key.stack, frame_of(in, in->names.items[i]));
	key.stack = in->names.count ? key.stack : ep_builder_no_stack(in->builder);
	return key;
}

static int add_lines(struct import *in, struct ep_stream *stream, struct survey survey,
		     bool counts_samples, struct ep_error *err)
{
	int got;
	char *stack;
	size_t events = in->builder->context.recording->evlist.evsels.count;
	for (long double numbers[2] = { 0 };
	     (got = next_line(stream, &stack, &numbers[0], err)) > 0 && stack;) {
		if (survey.has_two_counts)
			take_number(stack, &numbers[1]);
		for (in->names.count = 0; stack && *stack && in->names.count <= EP_MAX_NODE_DEPTH;)
			ep_vec_push(&in->names, trimmed(strsep(&stack, ";")));
		if (in->names.count > EP_MAX_NODE_DEPTH)
			return ep_stream_fail(stream, "passes the limit of 32,768 frames", REMEDY,
					      err);
		for (struct ep_sum_key key = key_of(in); key.event < events; key.event++) {
			long double parts = numbers[key.event] * survey.parts;
			if (fabsl(parts) > MAX_VALUE)
				return ep_stream_fail(stream, "has a number that is too large",
						      "give the numbers in a larger unit", err);
			int64_t value = llroundl(parts);
			ep_builder_add_sum(
				in->builder,
				(struct ep_stack_sum){ key, counts_samples ? value : value != 0,
						       value });
		}
		if (ep_builder_check_size(in->builder, err) < 0)
			return -1;
	}
	return got < 0 ? -1 : 0;
}

int ep_import_folded(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err)
{
	struct survey survey = { 0 };
	if (survey_lines(stream, &survey, err) < 0)
		return -1;
	ep_stream_rewind(stream);
	bool counts_samples = survey.parts == 1 && !survey.has_negatives;
	struct ep_measure measure = {
		.kind = survey.has_negatives ? EP_MEASURE_CHANGE : EP_MEASURE_POINT,
		.precision = counts_samples ? EP_PRECISION_SAMPLED : EP_PRECISION_UNKNOWN,
	};
	/* The second count comes first, for the outputs that hold one event. */
	const struct ep_reader_options *options = builder->context.options;
	double scale = (double)(1 / survey.parts);
	ep_builder_add_event(builder, survey.has_two_counts ? EP_EVENT_AFTER : "samples", measure)
		->scale = scale;
	if (survey.has_two_counts && options->all_events)
		ep_builder_add_event(builder, EP_EVENT_BEFORE, measure)->scale = scale;
	else if (survey.has_two_counts)
		ep_note(options->notes,
			"%s has two counts a line, and this is the second; '-e before' shows the "
			"first, and 'evprof diff FILE' compares them",
			builder->context.input->name);
	struct import in = { builder };
	int status = add_lines(&in, stream, survey, counts_samples, err);
	ep_pool_free(&in.texts);
	ep_vec_free(&in.frames);
	ep_vec_free(&in.names);
	return status;
}
