/* The symbols that simpleperf embeds, in each of the forms that it has used. */
#include "format/perfdata/simpleperf.h"

#define OFFSET_UNKNOWN UINT64_MAX

enum file_kind {
	KERNEL_FILE,
	MODULE_FILE,
	ELF_FILE,
	DEX_FILE,
};

typedef EP_VEC(struct ep_symbol) symbol_vec;

struct symbol_file {
	const char *path;
	uint64_t kind, text_address, text_offset;
	symbol_vec symbols;
};

struct supplier {
	struct ep_simpleperf *simpleperf;
	struct ep_dsos *dsos;
	struct ep_arena names;
	bool has_kernel;
};

/* Where no offset is stated, the text is taken to start where the file's code was mapped from. */
static uint64_t mapped_offset(struct ep_simpleperf *simpleperf, const char *path)
{
	uint32_t number = ep_pool_add_string(&simpleperf->paths, path);
	uint64_t noted = *ep_vec_at(&simpleperf->first_offsets, number);
	return noted ? noted - 1 : 0;
}

static void supply(struct supplier *s, struct symbol_file *file)
{
	if (file->text_offset == OFFSET_UNKNOWN && file->kind == ELF_FILE)
		file->text_offset = mapped_offset(s->simpleperf, file->path);
	else if (file->text_offset == OFFSET_UNKNOWN)
		file->text_offset = file->text_address = 0;
	if (file->symbols.count && *file->path) {
		ep_dsos_supply_symbols(s->dsos, file->path, file->text_address, file->text_offset,
				       file->symbols.items, file->symbols.count);
		s->has_kernel |= file->kind == KERNEL_FILE;
	}
	ep_vec_free(&file->symbols);
}

static void read_plain_entry(struct ep_cursor *c, struct symbol_file *file)
{
	file->path = ep_cursor_string(c);
	file->kind = ep_cursor_u32(c);
	file->text_address = ep_cursor_u64(c);
	for (uint32_t count = ep_cursor_u32(c); count && c->left; count--) {
		struct ep_symbol symbol = { .start = ep_cursor_u64(c) };
		symbol.size = ep_cursor_u32(c);
		symbol.name = ep_cursor_string(c);
		if (!c->overrun)
			ep_vec_push(&file->symbols, symbol);
	}
	if (c->left >= 8 && (file->kind == ELF_FILE || file->kind == MODULE_FILE))
		file->text_offset = ep_cursor_u64(c);
}

/* One field of a protobuf message. simpleperf uses only varints and sized fields. */
struct field {
	uint64_t number, value;
	struct ep_cursor bytes;
};

static bool next_field(struct ep_cursor *c, struct field *field)
{
	enum {
		VARINT = 0,
		SIZED = 2
	};
	if (!c->left)
		return false;
	uint64_t tag = ep_cursor_varint(c), value = ep_cursor_varint(c);
	bool sized = (tag & 7) == SIZED;
	*field = (struct field){ tag >> 3, value, ep_cursor_split(c, sized ? value : 0) };
	return !c->overrun && (sized || (tag & 7) == VARINT);
}

static const char *field_text(struct supplier *s, const struct field *field)
{
	return ep_arena_copy(&s->names, field->bytes.pos, field->bytes.left);
}

static struct ep_symbol read_protobuf_symbol(struct supplier *s, struct ep_cursor *c)
{
	enum {
		ADDRESS = 1,
		SIZE,
		NAME
	};
	struct ep_symbol symbol = { .name = "" };
	for (struct field field; next_field(c, &field);) {
		if (field.number == ADDRESS)
			symbol.start = field.value;
		else if (field.number == SIZE)
			symbol.size = field.value;
		else if (field.number == NAME)
			symbol.name = field_text(s, &field);
	}
	return symbol;
}

static void read_protobuf_entry(struct supplier *s, struct ep_cursor *c, struct symbol_file *file)
{
	enum {
		PATH = 1,
		KIND,
		TEXT_ADDRESS,
		SYMBOL,
		DEX,
		ELF,
		MODULE
	};
	for (struct field field, inner; next_field(c, &field);) {
		if (field.number == PATH)
			file->path = field_text(s, &field);
		else if (field.number == KIND)
			file->kind = field.value;
		else if (field.number == TEXT_ADDRESS)
			file->text_address = field.value;
		else if (field.number == SYMBOL && field.bytes.left)
			ep_vec_push(&file->symbols, read_protobuf_symbol(s, &field.bytes));
		else if (field.number == ELF || field.number == MODULE)
			file->text_offset = next_field(&field.bytes, &inner) ? inner.value : 0;
	}
}

static void read_section(struct supplier *s, enum ep_perf_feature feature)
{
	struct ep_cursor c = ep_perf_file_feature(s->simpleperf->file, feature).bytes;
	while (c.left) {
		struct ep_cursor entry = ep_cursor_split(&c, ep_cursor_u32(&c));
		struct symbol_file file = { .path = "", .text_offset = OFFSET_UNKNOWN };
		if (feature == EP_FEATURE_SIMPLEPERF_FILES)
			read_plain_entry(&entry, &file);
		else
			read_protobuf_entry(s, &entry, &file);
		supply(s, &file);
	}
}

static void read_old_records(struct supplier *s)
{
	EP_VEC(struct symbol_file) files = { 0 };
	struct ep_map places = { 0 }; /* By the file's ID; from 1. */
	const ep_buffer *bodies = &s->simpleperf->old_files;
	for (struct ep_cursor all = ep_cursor_over(bodies->items, bodies->count); all.left;) {
		struct ep_cursor c = ep_cursor_split(&all, ep_cursor_varint(&all));
		struct symbol_file file = { .kind = ep_cursor_u64(&c),
					    .text_offset = OFFSET_UNKNOWN };
		uint64_t id = ep_cursor_u64(&c);
		file.text_address = ep_cursor_u64(&c);
		file.path = ep_cursor_string(&c);
		if (c.overrun)
			continue;
		ep_vec_push(&files, file);
		*ep_map_at(&places, id) = files.count;
	}
	bodies = &s->simpleperf->old_symbols;
	for (struct ep_cursor all = ep_cursor_over(bodies->items, bodies->count); all.left;) {
		struct ep_cursor c = ep_cursor_split(&all, ep_cursor_varint(&all));
		struct ep_symbol symbol = { .start = ep_cursor_u64(&c) };
		symbol.size = ep_cursor_u64(&c);
		uint64_t place = ep_map_get(&places, ep_cursor_u64(&c));
		symbol.name = ep_cursor_string(&c);
		if (place && place <= files.count && !c.overrun)
			ep_vec_push(&files.items[place - 1].symbols, symbol);
	}
	ep_vec_for(file, &files)
		supply(s, file);
	ep_vec_free(&files);
	ep_map_free(&places);
}

static int compare_starts(const void *a, const void *b)
{
	return EP_COMPARE(((const struct ep_symbol *)a)->start,
			  ((const struct ep_symbol *)b)->start);
}

/* Lines are "ADDRESS TYPE NAME", and a module's end in "\t[MODULE]". */
static void read_kallsyms(struct supplier *s)
{
	struct symbol_file file = { .path = EP_PERF_KERNEL_NAME, .kind = KERNEL_FILE };
	for (char *rest = ep_buffer_string(&s->simpleperf->kallsyms), *line;
	     (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);
		if (!address || line[0] != ' ' || !line[1] || !strchr("TtWw", line[1]) ||
		    line[2] != ' ')
			continue;
		line += 3;
		ep_vec_push(&file.symbols, (struct ep_symbol){ address, 0, strsep(&line, "\t") });
	}
	ep_vec_sort(&file.symbols, compare_starts);
	struct ep_symbol *symbols = file.symbols.items;
	for (size_t i = 0; i + 1 < file.symbols.count; i++)
		symbols[i].size = symbols[i + 1].start - symbols[i].start;
	supply(s, &file);
}

void ep_simpleperf_pass_symbols(struct ep_simpleperf *simpleperf, struct ep_dsos *dsos)
{
	struct supplier s = { simpleperf, dsos };
	read_section(&s, EP_FEATURE_SIMPLEPERF_FILES);
	read_section(&s, EP_FEATURE_SIMPLEPERF_FILES2);
	read_old_records(&s);
	if (!s.has_kernel)
		read_kallsyms(&s);
	ep_arena_free(&s.names);
}
