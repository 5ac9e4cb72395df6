/* Folded stacks: on each line, names between semicolons, outermost first, and then a number. */
#include <ctype.h>

#include "format/evp/definitions.h"
#include "format/import/sums.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_DIGITS 19

struct line {
	struct ep_bytes stack;
	uint64_t number;
};

static struct ep_bytes trimmed(struct ep_bytes text)
{
	for (; text.size && isspace(text.data[0]); text.size--)
		text.data++;
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;
	return text;
}

/* Takes all up to the separator, or to the end, without the spaces around it. */
static struct ep_bytes take_until(struct ep_bytes *rest, char separator)
{
	const uint8_t *end = memchr(rest->data, separator, rest->size);
	struct ep_bytes part = { rest->data, end ? (size_t)(end - rest->data) : rest->size };
	rest->data += part.size + !!end;
	rest->size -= part.size + !!end;
	return trimmed(part);
}

/* Passes over empty lines and comments. Empty at the end. Files that were joined have a mark each.
 */
static struct ep_bytes next_line(struct ep_bytes *rest, size_t *line_number)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	while (rest->size) {
		if (rest->size >= mark && memcmp(rest->data, BYTE_ORDER_MARK, mark) == 0)
			*rest = (struct ep_bytes){ rest->data + mark, rest->size - mark };
		struct ep_bytes line = take_until(rest, '\n');
		++*line_number;
		if (line.size &&
		    !(line.data[0] == '#' && (line.size == 1 || isspace(line.data[1]))))
			return line;
	}
	return (struct ep_bytes){ rest->data, 0 };
}

static bool parse_line(struct ep_bytes text, struct line *line)
{
	size_t start = text.size;
	while (start && isdigit(text.data[start - 1]))
		start--;
	if (!start || start == text.size || text.size - start > MAX_DIGITS ||
	    !isspace(text.data[start - 1]) || memchr(text.data, '\0', text.size))
		return false;
	*line = (struct line){ trimmed((struct ep_bytes){ text.data, start }) };
	for (size_t i = start; i < text.size; i++)
		line->number = 10 * line->number + (text.data[i] - '0');
	return true;
}

bool ep_looks_folded(struct ep_bytes text)
{
	return parse_line(next_line(&text, &(size_t){ 0 }), &(struct line){ 0 });
}

static uint32_t frame_named(struct ep_sums *sums, uint32_t object, uint32_t name)
{
	struct ep_catalog *catalog = sums->context.catalog;
	uint64_t *known = ep_map_at(&sums->frames, name);
	if (!*known) {
		*known = catalog->frames.count;
		ep_vec_push(&catalog->frames, { .function = ep_sums_function(sums, object, name) });
	}
	return (uint32_t)*known;
}

/* Nothing tells a command's name from a function's, unless a marker follows it. */
static void add_stack(struct ep_sums *sums, uint32_t object, const ep_u32_vec *names,
		      uint64_t number)
{
	struct ep_stack_sum sum = { .pid = UINT32_MAX, .tid = UINT32_MAX, number, number };
	size_t first = 0;
	for (size_t i = 0; i < 2 && i + 1 < names->count && !sum.stack; i++) {
		sum.stack = ep_state_of_marker(
			ep_catalog_string(sums->context.catalog, names->items[i]));
		first = sum.stack ? i + 1 : 0;
	}
	sum.comm = first == 2 ? names->items[0] : 0;
	for (size_t i = first; i < names->count; i++)
		sum.stack =
			ep_sums_node(sums, sum.stack, frame_named(sums, object, names->items[i]));
	ep_vec_push(&sums->all, sum);
}

int ep_import_folded(struct ep_sums *sums, struct ep_bytes text, struct ep_error *err)
{
	sums->context.recording->format = "folded";
	ep_sums_add_event(sums, "samples", false);
	uint32_t object = ep_sums_add_object(sums, (struct ep_dso_info){ 0 });
	ep_u32_vec names = { 0 };
	const char *fault = NULL;
	size_t line_number = 0;
	for (struct ep_bytes next; !fault && (next = next_line(&text, &line_number)).size;) {
		struct line line = { 0 };
		if (!parse_line(next, &line))
			fault = "does not end in a space and a whole number";
		for (names.count = 0; line.stack.size && names.count <= EP_MAX_NODE_DEPTH;) {
			struct ep_bytes name = take_until(&line.stack, ';');
			ep_vec_push(&names, ep_pool_add(&sums->context.catalog->strings, name.data,
							EP_MIN(name.size, EP_MAX_STRING_SIZE)));
		}
		if (names.count > EP_MAX_NODE_DEPTH)
			fault = "passes the limit of 32,768 frames";
		if (!fault)
			add_stack(sums, object, &names, line.number);
	}
	ep_vec_free(&names);
	return fault ? ep_fail(err, EP_ERR_FORMAT, 0,
			       "folded stacks are lines such as 'main;parse 12'",
			       "line %zu of %s %s", line_number, sums->context.input->name, fault)
		     : 0;
}
