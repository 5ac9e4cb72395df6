#include "format/export/firefox_tables.h"

#include <inttypes.h>

#define NONE (-1) /* Printed as null. */
#define RESOURCE_IS_LIBRARY "1"

enum category {
	OTHER,
	USER,
	KERNEL,
	JIT
};

struct ep_firefox_stack {
	int32_t prefix;
	uint32_t frame;
};

struct frame {
	int32_t function, line, symbol, inline_depth, category;
};

json_t *ep_firefox_categories(void)
{
	static const char *const looks[][2] = {
		[OTHER] = { "Other", "grey" },
		[USER] = { "User", "yellow" },
		[KERNEL] = { "Kernel", "orange" },
		[JIT] = { "JIT", "green" },
	};
	json_t *categories = json_array();
	for (size_t i = 0; i < EP_ARRAY_LEN(looks); i++)
		json_array_append_new(categories,
				      json_pack("{sssss[s]}", "name", looks[i][0], "color",
						looks[i][1], "subcategories", "Other"));
	return categories;
}

static enum category category_of(enum ep_object_kind kind)
{
	if (kind == EP_OBJECT_UNKNOWN)
		return OTHER;
	return kind == EP_OBJECT_JIT ? JIT : ep_object_is_kernel(kind) ? KERNEL : USER;
}

static int32_t row_of(ep_u32_vec *table, struct ep_map *rows, uint32_t value)
{
	uint64_t *row = ep_map_at(rows, value);
	if (!*row) {
		ep_vec_push(table, value);
		*row = table->count;
	}
	return (int32_t)(*row - 1);
}

static uint32_t frame_row(struct ep_firefox_tables *t, const struct ep_stack_entry *entry,
			  size_t inline_depth)
{
	const struct ep_frame *held = &t->catalog->frames.items[entry->frame];
	uint32_t function = ep_export_function_of(&t->functions, t->catalog, entry);
	bool in_own_file = entry->line && entry->file == t->functions.all.items[function].file;
	enum category category = category_of(ep_frame_object(t->catalog, held)->kind);
	struct frame frame = {
		.function = (int32_t)function,
		.line = in_own_file && entry->line <= INT32_MAX ? (int32_t)entry->line : NONE,
		.symbol = category == OTHER ? NONE
					    : row_of(&t->symbols, &t->symbol_rows, held->function),
		.inline_depth = (int32_t)inline_depth,
		.category = category,
	};
	return ep_pool_add(&t->frames, &frame, sizeof(frame)) - 1;
}

/* Here a stack is its row plus 1, and 0 is the empty one. */
static uint32_t extend_stack(struct ep_firefox_tables *t, uint32_t stack, uint32_t frame)
{
	uint64_t *row = ep_map_at(&t->stack_rows, ep_map_key(stack, frame));
	if (!*row) {
		ep_vec_push(&t->stacks, { (int32_t)stack - 1, frame });
		*row = t->stacks.count;
	}
	return (uint32_t)*row;
}

static uint32_t root_stack(struct ep_firefox_tables *t, uint32_t node)
{
	const char *marker = ep_export_stack_marker(t->catalog, node);
	if (!marker)
		return 0;
	struct ep_stack_entry entry = ep_export_marker_entry(t->catalog, marker);
	return extend_stack(t, 0, frame_row(t, &entry, 0));
}

int64_t ep_firefox_stack_of(struct ep_firefox_tables *t, uint32_t leaf)
{
	const struct ep_node *nodes = t->catalog->nodes.items;
	uint32_t node = leaf, stack;
	for (; !(stack = (uint32_t)ep_map_get(&t->node_rows, node)) && !ep_node_is_root(node);
	     node = nodes[node].parent)
		ep_vec_push(&t->path, node);
	if (!stack)
		stack = root_stack(t, leaf);
	while (t->path.count) {
		node = t->path.items[--t->path.count];
		t->entries.count = 0;
		ep_catalog_expand_frame(t->catalog, nodes[node].frame, true, &t->entries);
		for (size_t depth = 0; depth < t->entries.count; depth++)
			stack = extend_stack(t, stack,
					     frame_row(t, ep_vec_last(&t->entries) - depth, depth));
		*ep_map_at(&t->node_rows, node) = stack;
	}
	return (int64_t)stack - 1;
}

/* A table is an object of equally long arrays. */
struct table {
	FILE *out;
	size_t length;
};

static struct table begin_table(FILE *out, const char *name, size_t length)
{
	fprintf(out, ",\n\"%s\":{\"length\":%zu", name, length);
	return (struct table){ out, length };
}

static void print_cell(FILE *out, size_t row, int64_t value, const char *none)
{
	fputs(row ? "," : "", out);
	if (value == NONE)
		fputs(none, out);
	else
		fprintf(out, "%" PRId64, value);
}

/* `value` is an expression of `row`. Where it is NONE, the text `none` is printed. */
#define COLUMN_OR(table, name, value, none)                            \
	do {                                                           \
		fputs(",\"" name "\":[", (table).out);                 \
		for (size_t row = 0; row < (table).length; row++)      \
			print_cell((table).out, row, (value), (none)); \
		fputc(']', (table).out);                               \
	} while (0)
#define COLUMN(table, name, value) COLUMN_OR(table, name, value, "null")

static void print_constant(struct table table, const char *name, const char *value)
{
	fprintf(table.out, ",\"%s\":[", name);
	for (size_t row = 0; row < table.length; row++)
		print_cell(table.out, row, NONE, value);
	fputc(']', table.out);
}

static const struct frame *frame_at(const struct ep_firefox_tables *t, size_t row)
{
	return (const struct frame *)ep_pool_get(&t->frames, (uint32_t)row + 1).data;
}

static int32_t string_row(struct ep_firefox_tables *t, uint32_t string)
{
	return row_of(&t->strings, &t->string_rows, string);
}

static int32_t lib_row(struct ep_firefox_tables *t, uint32_t object)
{
	return row_of(&t->libs->objects, &t->libs->numbers, object);
}

static int32_t resource_row(struct ep_firefox_tables *t, uint32_t object)
{
	if (t->catalog->objects.items[object].kind == EP_OBJECT_UNKNOWN)
		return NONE;
	return row_of(&t->resources, &t->resource_rows, object);
}

static void print_stacks(const struct ep_firefox_tables *t, FILE *out)
{
	const struct ep_firefox_stack *stacks = t->stacks.items;
	struct table table = begin_table(out, "stackTable", t->stacks.count);
	COLUMN(table, "prefix", stacks[row].prefix);
	COLUMN(table, "frame", stacks[row].frame);
	COLUMN(table, "category", frame_at(t, stacks[row].frame)->category);
	print_constant(table, "subcategory", "0");
	fputc('}', out);
}

/* With no addresses, the profiler has no reason to ask a symbol server. */
static void print_frames(const struct ep_firefox_tables *t, FILE *out)
{
	struct table table = begin_table(out, "frameTable", ep_pool_count(&t->frames) - 1);
	COLUMN(table, "func", frame_at(t, row)->function);
	COLUMN(table, "line", frame_at(t, row)->line);
	COLUMN(table, "nativeSymbol", frame_at(t, row)->symbol);
	COLUMN(table, "inlineDepth", frame_at(t, row)->inline_depth);
	COLUMN(table, "category", frame_at(t, row)->category);
	print_constant(table, "address", "-1");
	print_constant(table, "subcategory", "0");
	print_constant(table, "innerWindowID", "0");
	print_constant(table, "implementation", "null");
	print_constant(table, "column", "null");
	fputc('}', out);
}

static void print_functions(struct ep_firefox_tables *t, FILE *out)
{
	const struct ep_export_function *all = t->functions.all.items;
	struct table table = begin_table(out, "funcTable", t->functions.all.count);
	COLUMN(table, "name", string_row(t, all[row].label));
	COLUMN(table, "fileName", all[row].file ? string_row(t, all[row].file) : NONE);
	COLUMN_OR(table, "resource", resource_row(t, all[row].object), "-1");
	print_constant(table, "isJS", "false");
	print_constant(table, "relevantForJS", "false");
	print_constant(table, "lineNumber", "null");
	print_constant(table, "columnNumber", "null");
	fputc('}', out);
}

static void print_resources(struct ep_firefox_tables *t, FILE *out)
{
	const uint32_t *objects = t->resources.items;
	struct table table = begin_table(out, "resourceTable", t->resources.count);
	COLUMN(table, "lib", lib_row(t, objects[row]));
	COLUMN(table, "name", string_row(t, t->catalog->objects.items[objects[row]].label));
	print_constant(table, "host", "null");
	print_constant(table, "type", RESOURCE_IS_LIBRARY);
	fputc('}', out);
}

/* These tell which function a call was inlined into. Their addresses have 31 bits. */
static void print_symbols(struct ep_firefox_tables *t, FILE *out)
{
	const struct ep_function *functions = t->catalog->functions.items;
	const uint32_t *numbers = t->symbols.items;
	struct table table = begin_table(out, "nativeSymbols", t->symbols.count);
	COLUMN(table, "libIndex", lib_row(t, functions[numbers[row]].object));
	COLUMN(table, "name", string_row(t, functions[numbers[row]].label));
	COLUMN(table, "address", (int64_t)(functions[numbers[row]].start & INT32_MAX));
	print_constant(table, "functionSize", "null");
	fputc('}', out);
}

void ep_firefox_tables_print(struct ep_firefox_tables *t, FILE *out)
{
	print_stacks(t, out);
	print_frames(t, out);
	print_functions(t, out);
	print_resources(t, out);
	print_symbols(t, out);
	fputs(",\n\"stringArray\":[", out);
	for (size_t i = 0; i < t->strings.count; i++) {
		fputs(i ? "," : "", out);
		ep_json_write(ep_json_text(ep_catalog_string(t->catalog, t->strings.items[i])),
			      out);
	}
	fputc(']', out);
}

void ep_firefox_tables_free(struct ep_firefox_tables *t)
{
	ep_export_functions_free(&t->functions);
	ep_vec_free(&t->stacks);
	ep_pool_free(&t->frames);
	ep_vec_free(&t->strings);
	ep_vec_free(&t->resources);
	ep_vec_free(&t->symbols);
	ep_map_free(&t->string_rows);
	ep_map_free(&t->resource_rows);
	ep_map_free(&t->symbol_rows);
	ep_map_free(&t->stack_rows);
	ep_map_free(&t->node_rows);
	ep_vec_free(&t->path);
	ep_vec_free(&t->entries);
}
