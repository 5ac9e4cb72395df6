#include "format/evp/definition_writer.h"

/* One section being built. */
struct section {
	struct ep_definition_writer *writer;
	const struct ep_catalog *catalog;
	ep_buffer columns[EP_MAX_SECTION_COLUMNS];
	uint64_t state[EP_MAX_SECTION_COLUMNS]; /* By column: the highest or the last value. */
};

static uint32_t number_of(const struct ep_definition_writer *writer, enum ep_section table,
			  uint32_t entry)
{
	const ep_u32_vec *numbers = &writer->tables[table].numbers;
	if (entry < ep_first_number(table))
		return entry;
	return entry < numbers->count ? numbers->items[entry] : 0;
}

static bool is_numbered(const struct ep_definition_writer *writer, enum ep_section table,
			uint32_t entry)
{
	return !entry || number_of(writer, table, entry);
}

/* True if it had no number before. */
static bool assign(struct ep_definition_writer *writer, enum ep_section table, uint32_t entry)
{
	if (is_numbered(writer, table, entry))
		return false;
	struct ep_defined_table *defined = &writer->tables[table];
	*ep_vec_at(&defined->numbers, entry) =
		ep_first_number(table) + (uint32_t)defined->entries.count;
	ep_vec_push(&defined->entries, entry);
	return true;
}

static void use_string(struct ep_definition_writer *writer, uint32_t string)
{
	assign(writer, EP_SECTION_STRINGS, string);
}

static uint64_t object_state(const struct ep_object *object)
{
	return ep_map_key(object->flags, object->problem);
}

static void use_function(struct ep_definition_writer *writer, uint32_t number)
{
	if (!assign(writer, EP_SECTION_FUNCTIONS, number))
		return;
	const struct ep_function *function = &writer->catalog->functions.items[number];
	if (assign(writer, EP_SECTION_OBJECTS, function->object)) {
		const struct ep_object *object = &writer->catalog->objects.items[function->object];
		use_string(writer, object->path);
		use_string(writer, object->name);
		use_string(writer, object->problem);
		ep_vec_push(&writer->object_states, object_state(object));
	}
	use_string(writer, function->name);
}

uint32_t ep_definition_writer_frame(struct ep_definition_writer *writer, uint32_t frame)
{
	if (assign(writer, EP_SECTION_FRAMES, frame))
		use_function(writer, *ep_vec_push(&writer->frame_functions,
						  writer->catalog->frames.items[frame].function));
	return number_of(writer, EP_SECTION_FRAMES, frame);
}

uint32_t ep_definition_writer_node(struct ep_definition_writer *writer, uint32_t node)
{
	const struct ep_node *nodes = writer->catalog->nodes.items;
	for (uint32_t at = node; !is_numbered(writer, EP_SECTION_NODES, at); at = nodes[at].parent)
		ep_vec_push(&writer->path, at);
	while (writer->path.count) {
		uint32_t at = writer->path.items[--writer->path.count];
		assign(writer, EP_SECTION_NODES, at);
		ep_definition_writer_frame(writer, nodes[at].frame);
	}
	return number_of(writer, EP_SECTION_NODES, node);
}

static void use_location(struct ep_definition_writer *writer, uint32_t number)
{
	if (is_numbered(writer, EP_SECTION_LOCATIONS, number))
		return;
	const struct ep_location *location = &writer->catalog->locations.items[number];
	use_location(writer, location->caller);
	use_string(writer, location->function);
	use_string(writer, location->file);
	assign(writer, EP_SECTION_LOCATIONS, number);
}

static void put_number(struct section *s, size_t column, enum ep_section table, uint32_t entry)
{
	ep_buffer_varint(&s->columns[column], number_of(s->writer, table, entry));
}

static void put_reference(struct section *s, size_t column, enum ep_section table, uint32_t entry)
{
	ep_put_reference(&s->columns[column], &s->state[column],
			 number_of(s->writer, table, entry));
}

static void put_difference(struct section *s, size_t column, uint64_t value)
{
	ep_buffer_delta(&s->columns[column], value - s->state[column]);
	s->state[column] = value;
}

/* For a tree: 0 if the parent is the entry just before, as it is along a new path. */
static void put_parent(struct section *s, size_t column, enum ep_section table, uint32_t entry,
		       uint32_t parent)
{
	uint32_t number = number_of(s->writer, table, parent);
	ep_buffer_varint(&s->columns[column],
			 number + 1 == number_of(s->writer, table, entry) ? 0 : number + 1);
}

/* The function that the frame had when it was numbered. */
static uint32_t first_function(const struct ep_definition_writer *writer, uint32_t frame)
{
	return writer->frame_functions.items[number_of(writer, EP_SECTION_FRAMES, frame) - 1];
}

static uint64_t *written_state(struct ep_definition_writer *writer, uint32_t object)
{
	return &writer->object_states.items[number_of(writer, EP_SECTION_OBJECTS, object) - 1];
}

static void put_string(struct section *s, uint32_t entry)
{
	const char *text = ep_catalog_string(s->catalog, entry);
	ep_buffer_put(&s->columns[0], text, strnlen(text, EP_MAX_STRING_SIZE));
	ep_buffer_u8(&s->columns[0], 0);
}

static void put_object_state(struct section *s, uint32_t entry)
{
	uint64_t state = *written_state(s->writer, entry);
	ep_buffer_varint(&s->columns[0], state >> 32);
	put_number(s, 0, EP_SECTION_STRINGS, (uint32_t)state);
}

static void put_object(struct section *s, uint32_t entry)
{
	const struct ep_object *object = &s->catalog->objects.items[entry];
	ep_buffer_varint(&s->columns[0], object->kind);
	put_number(s, 0, EP_SECTION_STRINGS, object->path);
	put_number(s, 0, EP_SECTION_STRINGS, object->name);
	ep_buffer_varint(&s->columns[0], object->base);
	ep_buffer_varint(&s->columns[0], object->id.kind);
	ep_buffer_blob(&s->columns[0], object->id.bytes, object->id.size);
	put_object_state(s, entry);
}

static void put_function(struct section *s, uint32_t entry)
{
	const struct ep_function *function = &s->catalog->functions.items[entry];
	put_number(s, 0, EP_SECTION_OBJECTS, function->object);
	put_reference(s, 1, EP_SECTION_STRINGS, function->name);
	put_difference(s, 2, function->start);
	ep_buffer_varint(&s->columns[3], function->size);
	put_reference(s, EP_PARAMETERS_COLUMN, EP_SECTION_STRINGS, function->parameters);
	put_reference(s, EP_LINKAGE_NAME_COLUMN, EP_SECTION_STRINGS, function->linkage_name);
	put_reference(s, EP_UNIT_COLUMN, EP_SECTION_STRINGS, function->unit);
	put_reference(s, EP_FOLDED_COLUMN, EP_SECTION_STRINGS, function->folded);
}

static void put_frame(struct section *s, uint32_t entry)
{
	const struct ep_frame *frame = &s->catalog->frames.items[entry];
	uint32_t function = first_function(s->writer, entry);
	put_reference(s, 0, EP_SECTION_FUNCTIONS, function);
	ep_buffer_varint(&s->columns[1],
			 frame->address - s->catalog->functions.items[function].start);
	ep_buffer_varint(&s->columns[2], frame->is_return);
}

static void put_node(struct section *s, uint32_t entry)
{
	put_parent(s, 0, EP_SECTION_NODES, entry, s->catalog->nodes.items[entry].parent);
	put_reference(s, 1, EP_SECTION_FRAMES, s->catalog->nodes.items[entry].frame);
}

static void put_location(struct section *s, uint32_t entry)
{
	const struct ep_location *location = &s->catalog->locations.items[entry];
	put_parent(s, 0, EP_SECTION_LOCATIONS, entry, location->caller);
	put_reference(s, 1, EP_SECTION_STRINGS, location->function);
	put_reference(s, 2, EP_SECTION_STRINGS, location->file);
	ep_buffer_varint(&s->columns[3], location->line);
	put_reference(s, EP_PARAMETERS_COLUMN, EP_SECTION_STRINGS, location->parameters);
	uint64_t code = location->function_line
				? UINT64_C(1) + (uint32_t)(location->line - location->function_line)
				: 0;
	ep_buffer_varint(&s->columns[EP_FUNCTION_LINE_COLUMN], code);
	s->state[EP_FUNCTION_LINE_COLUMN] |= code;
}

static void put_line(struct section *s, uint32_t entry)
{
	put_reference(s, 0, EP_SECTION_LOCATIONS, s->catalog->frames.items[entry].location);
}

static void put_rename(struct section *s, uint32_t entry)
{
	put_reference(s, 0, EP_SECTION_FRAMES, entry);
	put_reference(s, 1, EP_SECTION_FUNCTIONS, s->catalog->frames.items[entry].function);
}

static void put_object_update(struct section *s, uint32_t entry)
{
	put_number(s, 0, EP_SECTION_OBJECTS, entry);
	put_object_state(s, entry);
}

static void put_attachment(struct section *s, uint32_t entry)
{
	const struct ep_attachment *attachment = &s->catalog->attachments.items[entry];
	bool is_later_piece = attachment->kind == EP_ATTACHED_SOURCE && attachment->address;
	ep_buffer_varint(&s->columns[0],
			 is_later_piece ? EP_ATTACHED_MORE_SOURCE : attachment->kind);
	put_number(s, 0, EP_SECTION_OBJECTS, attachment->object);
	ep_buffer_varint(&s->columns[0], attachment->address);
	put_number(s, 0, EP_SECTION_STRINGS, attachment->path);
	ep_buffer_blob(&s->columns[1], attachment->bytes.data, attachment->bytes.size);
}

static const struct {
	void (*put)(struct section *s, uint32_t entry);
	size_t columns;
} layouts[] = {
	[EP_SECTION_STRINGS] = { put_string, 1 },
	[EP_SECTION_OBJECTS] = { put_object, 1 },
	[EP_SECTION_FUNCTIONS] = { put_function, 4 },
	[EP_SECTION_FRAMES] = { put_frame, 3 },
	[EP_SECTION_NODES] = { put_node, 2 },
	[EP_SECTION_LOCATIONS] = { put_location, 4 },
	[EP_SECTION_LINES] = { put_line, 1 },
	[EP_SECTION_RENAMES] = { put_rename, 2 },
	[EP_SECTION_OBJECT_UPDATES] = { put_object_update, 1 },
	[EP_SECTION_ATTACHMENTS] = { put_attachment, 2 },
};

static int write_block(struct ep_definition_writer *writer, struct ep_payload *payload,
		       struct ep_error *err)
{
	struct ep_block block = { .type = EP_BLOCK_DEFINITIONS, .flags = EP_BLOCK_REQUIRED };
	return payload->bytes.count ? ep_block_write(writer->blocks, block, payload, err) : 0;
}

static size_t section_size(const struct section *s)
{
	size_t size = 0;
	for (size_t i = 0; i < EP_MAX_SECTION_COLUMNS; i++)
		size += s->columns[i].count;
	return size;
}

/* Appends entries[from...] as one section, or as several where they overflow a block. */
static int put_sections(struct ep_definition_writer *writer, struct ep_payload *payload,
			enum ep_section kind, const ep_u32_vec *entries, size_t from,
			struct ep_error *err)
{
	while (from < entries->count) {
		struct section s = { writer, writer->catalog };
		size_t to = from;
		while (to < entries->count && section_size(&s) < EP_FULL_BLOCK_SIZE)
			layouts[kind].put(&s, entries->items[to++]);

		if (!payload->bytes.count)
			ep_buffer_varint(&payload->bytes, writer->generation);
		ep_buffer_varint(&payload->bytes, kind);
		ep_buffer_varint(&payload->bytes, ep_first_number(kind) + from);
		ep_buffer_varint(&payload->bytes, to - from);
		size_t columns = layouts[kind].columns;
		for (size_t i = EP_PARAMETERS_COLUMN; i < EP_MAX_SECTION_COLUMNS; i++)
			columns = s.state[i] ? i + 1 : columns;
		ep_buffer_varint(&payload->bytes, columns);
		for (size_t i = 0; i < EP_MAX_SECTION_COLUMNS; i++) {
			if (i < columns)
				ep_payload_column(payload, &s.columns[i]);
			ep_buffer_free(&s.columns[i]);
		}
		if (payload->bytes.count >= EP_FULL_BLOCK_SIZE &&
		    write_block(writer, payload, err) < 0)
			return -1;
		from = to;
	}
	return 0;
}

/* Numbered last, so that names follow one another, and like strings lie together. */
static void use_details(struct ep_definition_writer *writer)
{
	const struct ep_defined_table *functions = &writer->tables[EP_SECTION_FUNCTIONS],
				      *locations = &writer->tables[EP_SECTION_LOCATIONS];
	const struct ep_catalog *catalog = writer->catalog;
	for (size_t i = functions->written; i < functions->entries.count; i++)
		use_string(writer,
			   catalog->functions.items[functions->entries.items[i]].parameters);
	for (size_t i = locations->written; i < locations->entries.count; i++)
		use_string(writer,
			   catalog->locations.items[locations->entries.items[i]].parameters);
	for (size_t i = functions->written; i < functions->entries.count; i++) {
		const struct ep_function *function =
			&catalog->functions.items[functions->entries.items[i]];
		use_string(writer, function->linkage_name);
		use_string(writer, function->unit);
		use_string(writer, function->folded);
	}
}

static int put_tables(struct ep_definition_writer *writer, struct ep_payload *payload,
		      struct ep_error *err)
{
	use_details(writer);
	for (enum ep_section kind = EP_SECTION_STRINGS; kind < EP_TABLES; kind++) {
		struct ep_defined_table *table = &writer->tables[kind];
		if (put_sections(writer, payload, kind, &table->entries, table->written, err) < 0)
			return -1;
		table->written = table->entries.count;
	}
	return 0;
}

int ep_definition_writer_flush(struct ep_definition_writer *writer, struct ep_error *err)
{
	EP_CLEANUP(ep_payload_free) struct ep_payload payload = { 0 };
	return put_tables(writer, &payload, err) < 0 ? -1 : write_block(writer, &payload, err);
}

/* What was learnt after the entries were written. */
struct late {
	ep_u32_vec renames, objects, attachments;
	bool has_lines;
};

static void find_late(struct ep_definition_writer *writer, struct late *late)
{
	const struct ep_catalog *catalog = writer->catalog;
	ep_vec_for(entry, &writer->tables[EP_SECTION_FRAMES].entries) {
		const struct ep_frame *frame = &catalog->frames.items[*entry];
		use_location(writer, frame->location);
		late->has_lines |= frame->location != 0;
		if (frame->function != first_function(writer, *entry)) {
			use_function(writer, frame->function);
			ep_vec_push(&late->renames, *entry);
		}
	}
	ep_vec_for(entry, &writer->tables[EP_SECTION_OBJECTS].entries) {
		const struct ep_object *object = &catalog->objects.items[*entry];
		if (*written_state(writer, *entry) != object_state(object)) {
			*written_state(writer, *entry) = object_state(object);
			use_string(writer, object->problem);
			ep_vec_push(&late->objects, *entry);
		}
	}
	for (uint32_t i = 0; catalog && i < catalog->attachments.count; i++)
		if (is_numbered(writer, EP_SECTION_OBJECTS, catalog->attachments.items[i].object) &&
		    is_numbered(writer, EP_SECTION_STRINGS, catalog->attachments.items[i].path))
			ep_vec_push(&late->attachments, i);
}

int ep_definition_writer_finish(struct ep_definition_writer *writer, struct ep_error *err)
{
	EP_CLEANUP(ep_payload_free) struct ep_payload payload = { 0 };
	struct late late = { 0 };
	find_late(writer, &late);
	const ep_u32_vec *frames = &writer->tables[EP_SECTION_FRAMES].entries;
	bool failed =
		put_tables(writer, &payload, err) < 0 ||
		(late.has_lines &&
		 put_sections(writer, &payload, EP_SECTION_LINES, frames, 0, err) < 0) ||
		put_sections(writer, &payload, EP_SECTION_RENAMES, &late.renames, 0, err) < 0 ||
		put_sections(writer, &payload, EP_SECTION_OBJECT_UPDATES, &late.objects, 0, err) <
			0 ||
		put_sections(writer, &payload, EP_SECTION_ATTACHMENTS, &late.attachments, 0, err) <
			0 ||
		write_block(writer, &payload, err) < 0;
	ep_vec_free(&late.renames);
	ep_vec_free(&late.objects);
	ep_vec_free(&late.attachments);
	ep_definition_writer_free(writer);
	writer->generation++;
	return failed ? -1 : 0;
}

void ep_definition_writer_free(struct ep_definition_writer *writer)
{
	for (size_t i = 0; i < EP_TABLES; i++) {
		ep_vec_free(&writer->tables[i].numbers);
		ep_vec_free(&writer->tables[i].entries);
		writer->tables[i].written = 0;
	}
	ep_vec_free(&writer->frame_functions);
	ep_vec_free(&writer->object_states);
	ep_vec_free(&writer->path);
}
