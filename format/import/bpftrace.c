#include "format/import/bpftrace.h"

#include <ctype.h>

#include "format/evp/definitions.h"
#include "lib/base/text.h"

#define REMEDY "print maps of count() or sum() whose keys hold kstack or ustack"
#define LINES_SNIFFED 1000
#define MAX_ENTRY_SIZE (4 * EP_MIB)

struct import {
	struct ep_builder *builder;
	struct ep_pool maps; /* Their names, which number the events from 1. */
	ep_buffer entry;     /* Its lines, joined. */
	ep_buffer comm;	     /* The parts of its key that are no stack. */
	ep_u32_vec frames;
};

static bool starts_entry(const char *line)
{
	if (*line != '@')
		return false;
	for (line++; isalnum((unsigned char)*line) || *line == '_';)
		line++;
	return *line == '[';
}

/* The "]: 12" at its end, or NULL. */
static char *end_of_key(char *line)
{
	char *end = strrchr(line, ']');
	return end && end[1] == ':' ? end : NULL;
}

bool ep_looks_like_bpftrace(struct ep_stream *stream)
{
	char *line;
	for (int i = 0; i < LINES_SNIFFED; i++) {
		if (ep_stream_next_line(stream, &line, &(struct ep_error){ 0 }) <= 0)
			break;
		if (starts_entry(line) && (ep_ends_with(line, "[") || ep_ends_with(line, ",")))
			return true;
	}
	return false;
}

/* A key may have the user's stack and the kernel's in either order. This tells them by their
 * outermost frame. */
static bool is_kernel_entry(const char *name)
{
	static const char *const prefixes[] = {
		"entry_SYS", "asm_", "ret_from_fork", "secondary_startup", "common_startup",
		"el0",	     "el1",  "__secondary_",  "__primary_",	   "0xffff"
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(prefixes); i++)
		if (ep_starts_with(name, prefixes[i]))
			return true;
	return false;
}

/* "parse+28", "0x55d0c8", or in perf's style "55d0c8 parse+28 (/bin/app)". */
static uint32_t frame_of(struct ep_builder *builder, char *text, bool is_kernel)
{
	struct ep_dso_info info = { .path = is_kernel ? "[kernel.kallsyms]" : NULL };
	size_t digits = strspn(text, "0123456789abcdef");
	text += digits > 3 && text[digits] == ' ' ? digits + 1 : 0;
	char *path = strstr(text, " (/"), *plus;
	if (path && ep_ends_with(path, ")")) {
		path[strlen(path) - 1] = '\0';
		*path = '\0';
		info.path = path + strlen(" (");
	}
	struct ep_function function = { ep_builder_object(builder, info) };
	struct ep_frame frame = { 0 };
	if ((plus = strrchr(text, '+')) && plus[1] && !plus[1 + strspn(plus + 1, "0123456789")]) {
		frame.address = strtoull(plus + 1, NULL, 10);
		*plus = '\0';
	}
	if (ep_starts_with(text, "0x"))
		function.start = frame.address = strtoull(text, NULL, 16);
	else
		function.name = ep_builder_string(builder, text);
	frame.function = ep_builder_function(builder, function);
	return ep_builder_frame(builder, frame);
}

/* Each of its frames is after a newline. */
static void add_stack(struct import *in, char *text)
{
	const char *outermost = strrchr(text, '\n') + 1;
	size_t digits = strspn(outermost, "0123456789abcdef");
	bool is_kernel = is_kernel_entry(outermost) || (digits == 16 && *outermost == 'f');
	size_t before = in->frames.count;
	for (text++; text;)
		ep_vec_push(&in->frames, frame_of(in->builder, strsep(&text, "\n"), is_kernel));
	if (!is_kernel || !before)
		return;
	size_t own = in->frames.count - before;
	EP_AUTO_FREE uint32_t *copy = ep_memdup(in->frames.items, in->frames.count * sizeof(*copy));
	memcpy(in->frames.items, copy + before, own * sizeof(*copy));
	memcpy(in->frames.items + own, copy, before * sizeof(*copy));
}

static void add_scalars(struct import *in, char *text)
{
	while (text) {
		char *part = strsep(&text, ",");
		part += strspn(part, " ");
		if (*part)
			ep_buffer_printf(&in->comm, "%s%s", in->comm.count ? ", " : "", part);
	}
}

/* In the joined key, a stack's frames each follow a newline, and a tab ends the stack. */
static struct ep_sum_key take_key(struct import *in, char *key)
{
	in->frames.count = in->comm.count = 0;
	while (key) {
		char *scalars = strsep(&key, "\t"), *stack = strchr(scalars, '\n');
		if (stack) {
			add_stack(in, stack);
			*stack = '\0';
		}
		add_scalars(in, scalars);
	}
	return (struct ep_sum_key){ 0,
				    ep_builder_stack(in->builder, EP_STACK_COMPLETE, &in->frames),
				    ep_builder_string(in->builder, ep_buffer_string(&in->comm)),
				    EP_NO_THREAD, EP_NO_THREAD };
}

/* Returns the fault, or NULL. */
static const char *add_entry(struct import *in)
{
	char *name = ep_buffer_string(&in->entry), *key = strchr(name, '['),
	     *end = end_of_key(name);
	char *rest;
	int64_t value = strtoll(end + strlen("]:"), &rest, 10);
	if (*rest || !isdigit((unsigned char)rest[-1]) || value < 0)
		return "does not end in a count";
	*key++ = *end = '\0';
	const struct ep_evlist *evlist = &in->builder->context.recording->evlist;
	uint32_t event = ep_pool_add_string(&in->maps, name) - 1;
	if (event == EP_MAX_EVENTS)
		return "has one map too many";
	if (event == evlist->evsels.count)
		ep_builder_add_event(in->builder, name[1] ? name + 1 : "samples",
				     (struct ep_measure){ 0 });
	struct ep_stack_sum sum = { take_key(in, key), value, value };
	sum.key.event = event;
	ep_builder_add_sum(in->builder, sum);
	in->entry.count = 0;
	return NULL;
}

/* What the script itself printed, between the maps, is passed over. */
static int add_lines(struct import *in, struct ep_stream *stream, struct ep_error *err)
{
	int got;
	for (char *line; (got = ep_stream_next_line(stream, &line, err)) > 0;) {
		size_t indent = strspn(line, " \t");
		if (!*line || (!in->entry.count && !starts_entry(line)))
			continue;
		ep_buffer_text(&in->entry, !in->entry.count ? "" : indent ? "\n" : "\t");
		ep_buffer_text(&in->entry, line + indent);
		const char *fault = in->entry.count > MAX_ENTRY_SIZE ? "passes the limit for a key"
				    : !indent && end_of_key(line)    ? add_entry(in)
								     : NULL;
		if (fault)
			return ep_stream_fail(stream, fault, REMEDY, err);
		if (ep_builder_check_size(in->builder, err) < 0)
			return -1;
	}
	if (got == 0 && in->entry.count)
		return ep_fail(err, EP_ERR_FORMAT, 0, "copy it again", "%s ends inside a stack",
			       in->builder->context.input->name);
	return got;
}

int ep_import_bpftrace(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err)
{
	struct import in = { builder };
	int status = add_lines(&in, stream, err);
	ep_pool_free(&in.maps);
	ep_buffer_free(&in.entry);
	ep_buffer_free(&in.comm);
	ep_vec_free(&in.frames);
	return status;
}
