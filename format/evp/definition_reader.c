#include "format/evp/definition_reader.h"

/* One section being read. */
struct section {
	struct ep_definition_reader *reader;
	struct ep_catalog *catalog;
	uint32_t generation;
	uint64_t number; /* Of the entry at hand. */
	struct ep_cursor columns[EP_MAX_SECTION_COLUMNS];
	uint64_t state[EP_MAX_SECTION_COLUMNS]; /* By column: the highest or the last value. */
};

/* The last range that starts at or before the key. Empty if there is none. */
static struct ep_number_range range_before(const struct ep_definition_reader *reader,
					   enum ep_section table, uint64_t key)
{
	const struct ep_number_range *range = reader->ranges[table].items;
	size_t count = reader->ranges[table].count;
	if (!count || key < range->first)
		return (struct ep_number_range){ 0 };
	for (size_t half; (half = count / 2); count -= half)
		if (range[half].first <= key)
			range += half;
	return *range;
}

static bool translate(const struct ep_definition_reader *reader, enum ep_section table,
		      uint64_t key, uint32_t *entry)
{
	struct ep_number_range range = range_before(reader, table, key);
	*entry = range.target + (uint32_t)(key - range.first);
	return key - range.first < range.count;
}

struct ep_number_range ep_definition_reader_last_range(const struct ep_definition_reader *reader,
						       enum ep_section table, uint32_t generation)
{
	struct ep_number_range range =
		range_before(reader, table, ep_map_key(generation, UINT32_MAX));
	range.count = range.first >> 32 == generation ? range.count : 0;
	range.first &= UINT32_MAX;
	return range;
}

uint32_t ep_definition_reader_search(struct ep_definition_reader *reader, enum ep_section table,
				     uint32_t generation, uint64_t number)
{
	uint32_t entry;
	if (number < ep_first_number(table))
		return (uint32_t)number;
	if (number <= UINT32_MAX &&
	    translate(reader, table, ep_map_key(generation, (uint32_t)number), &entry))
		return table == EP_SECTION_STRINGS ? reader->strings.items[entry] : entry;
	reader->undefined++;
	if (table == EP_SECTION_STRINGS)
		return reader->catalog->functions.items[EP_DAMAGED].label;
	return table == EP_SECTION_NODES ? EP_DAMAGED_NODE : EP_DAMAGED;
}

/* Numbers must rise through a file. */
static bool may_define(const struct section *s, enum ep_section table, size_t target)
{
	const typeof(s->reader->ranges[0]) *ranges = &s->reader->ranges[table];
	const struct ep_number_range *last = ranges->count ? ep_vec_last(ranges) : NULL;
	return target < EP_MAX_CATALOG_ENTRIES - 1 &&
	       (!last ||
		ep_map_key(s->generation, (uint32_t)s->number) >= last->first + last->count);
}

/* Records that the entry at hand is `target`. */
static bool define(struct section *s, enum ep_section table, size_t target)
{
	typeof(s->reader->ranges[0]) *ranges = &s->reader->ranges[table];
	uint64_t key = ep_map_key(s->generation, (uint32_t)s->number);
	struct ep_number_range *last = ranges->count ? ep_vec_last(ranges) : NULL;
	if (!may_define(s, table, target))
		return false;
	if (last && key == last->first + last->count && target == last->target + last->count)
		last->count++;
	else
		ep_vec_push(ranges, { key, 1, (uint32_t)target });
	return true;
}

static uint32_t take_number(struct section *s, size_t column, enum ep_section table)
{
	return ep_definition_reader_find(s->reader, table, s->generation,
					 ep_cursor_varint(&s->columns[column]));
}

static uint32_t take_reference(struct section *s, size_t column, enum ep_section table)
{
	return ep_definition_reader_find(s->reader, table, s->generation,
					 ep_take_reference(&s->columns[column], &s->state[column]));
}

static uint32_t take_parent(struct section *s, size_t column, enum ep_section table)
{
	uint64_t code = ep_cursor_varint(&s->columns[column]);
	return ep_definition_reader_find(s->reader, table, s->generation,
					 (code ? code : s->number) - 1);
}

static uint32_t take_optional_string(struct section *s, enum ep_optional_column column)
{
	return s->columns[column].left ? take_reference(s, column, EP_SECTION_STRINGS) : 0;
}

static uint32_t take_function_line(struct section *s, uint32_t line)
{
	struct ep_cursor *c = &s->columns[EP_FUNCTION_LINE_COLUMN];
	uint64_t code = c->left ? ep_cursor_varint(c) : 0;
	return code ? line - (uint32_t)(code - 1) : 0;
}

/* Whether every value of the entry at hand was there. */
static bool is_whole(const struct section *s)
{
	bool overrun = false;
	for (size_t i = 0; i < EP_MAX_SECTION_COLUMNS; i++)
		overrun |= s->columns[i].overrun;
	return !overrun;
}

static bool load_string(struct section *s)
{
	const char *text = ep_cursor_string(&s->columns[0]);
	if (!is_whole(s) || strlen(text) > EP_MAX_STRING_SIZE)
		return false;
	ep_vec_push(&s->reader->strings, ep_pool_add_string(&s->catalog->strings, text));
	return define(s, EP_SECTION_STRINGS, s->reader->strings.count - 1);
}

static void take_object_state(struct section *s, struct ep_object *object)
{
	object->flags = (uint32_t)ep_cursor_varint(&s->columns[0]);
	object->problem = take_number(s, 0, EP_SECTION_STRINGS);
}

static bool load_object(struct section *s)
{
	struct ep_cursor *c = &s->columns[0];
	uint64_t kind = ep_cursor_varint(c);
	struct ep_object object = { .kind = kind <= EP_OBJECT_INTERPRETED ? kind : EP_OBJECT_FILE };
	object.path = take_number(s, 0, EP_SECTION_STRINGS);
	object.name = take_number(s, 0, EP_SECTION_STRINGS);
	object.base = ep_cursor_varint(c);
	uint64_t id_kind = ep_cursor_varint(c);
	struct ep_bytes id = ep_cursor_blob(c);
	if (id_kind <= EP_ID_CONTENT_HASH && id.size <= EP_MAX_OBJECT_ID_SIZE) {
		object.id =
			(struct ep_object_id){ (enum ep_object_id_kind)id_kind, (uint8_t)id.size };
		memcpy(object.id.bytes, id.data, id.size);
	}
	take_object_state(s, &object);
	ep_catalog_push_object(s->catalog, object);
	return is_whole(s) && define(s, EP_SECTION_OBJECTS, s->catalog->objects.count - 1);
}

static bool load_function(struct section *s)
{
	uint32_t object = take_number(s, 0, EP_SECTION_OBJECTS);
	uint32_t name = take_reference(s, 1, EP_SECTION_STRINGS);
	uint64_t start = s->state[2] += ep_cursor_delta(&s->columns[2]);
	uint64_t size = ep_cursor_varint(&s->columns[3]);
	if (!is_whole(s))
		return false;
	uint32_t number = ep_catalog_add_function(s->catalog, object, name, start, size);
	struct ep_function *function = &s->catalog->functions.items[number];
	function->parameters = take_optional_string(s, EP_PARAMETERS_COLUMN);
	function->linkage_name = take_optional_string(s, EP_LINKAGE_NAME_COLUMN);
	function->unit = take_optional_string(s, EP_UNIT_COLUMN);
	function->folded = take_optional_string(s, EP_FOLDED_COLUMN);
	return is_whole(s) && define(s, EP_SECTION_FUNCTIONS, number);
}

static bool load_frame(struct section *s)
{
	struct ep_frame frame = { .function = take_reference(s, 0, EP_SECTION_FUNCTIONS) };
	const struct ep_function *function = ep_frame_function(s->catalog, &frame);
	uint64_t offset = ep_cursor_varint(&s->columns[1]);
	frame.address = frame.function == EP_DAMAGED ? 0 : function->start + offset;
	frame.is_return = ep_cursor_varint(&s->columns[2]) & 1;
	size_t number = s->catalog->frames.count;
	*ep_vec_at(&s->reader->frames, number) =
		(struct ep_loaded_frame){ frame.address, function->object };
	ep_vec_push(&s->catalog->frames, frame);
	return is_whole(s) && define(s, EP_SECTION_FRAMES, number);
}

/* Nodes are most of what a file defines, so their loop keeps its state in registers. */
static void take_nodes(struct section *s, uint64_t end)
{
	struct ep_definition_reader *reader = s->reader;
	typeof(s->catalog->nodes) *nodes = &s->catalog->nodes;
	struct ep_cursor parents = s->columns[0], frames = s->columns[1];
	const uint64_t first = s->number;
	const size_t target = nodes->count;
	size_t most =
		EP_MIN(EP_MIN(end - first, parents.left), EP_MAX_CATALOG_ENTRIES - 1 - target);
	if (!most || !may_define(s, EP_SECTION_NODES, target))
		return;
	ep_vec_reserve(nodes, target + most);
	struct ep_node *added = nodes->items + target;
	size_t count = 0;
	for (uint64_t highest = 0; count < most; count++) {
		uint64_t code = ep_cursor_branchless_varint(&parents);
		uint64_t number = (code ? code : first + count) - 1;
		uint32_t parent = number - first < count
					  ? (uint32_t)(target + number - first)
					  : ep_definition_reader_find(reader, EP_SECTION_NODES,
								      s->generation, number);
		uint32_t frame = ep_definition_reader_find(reader, EP_SECTION_FRAMES, s->generation,
							   ep_take_reference(&frames, &highest));
		if (parents.overrun | frames.overrun)
			break;
		added[count] =
			(struct ep_node){ parent == EP_DAMAGED_NODE ? EP_STACK_DAMAGED : parent,
					  frame };
	}
	if (count && define(s, EP_SECTION_NODES, target))
		ep_vec_last(&reader->ranges[EP_SECTION_NODES])->count += (uint32_t)count - 1;
	nodes->count += count;
	s->number += count;
}

/* Parents lie anywhere in memory, so they are looked at in a loop of their own, short enough for
 * the processor to fetch many at once. */
static bool load_nodes(struct section *s, uint64_t end)
{
	typeof(s->catalog->nodes) *nodes = &s->catalog->nodes;
	size_t first = nodes->count;
	take_nodes(s, end);
	ep_vec_resize(&s->reader->node_depths, nodes->count);
	uint16_t *depths = s->reader->node_depths.items;
	bool too_deep = false;
	for (size_t at = first; at < nodes->count; at++) {
		struct ep_node *node = &nodes->items[at];
		if (depths[node->parent] == EP_MAX_NODE_DEPTH) {
			too_deep = true;
			node->parent = EP_STACK_DAMAGED;
		}
		depths[at] = depths[node->parent] + 1;
		node->state = nodes->items[node->parent].state;
	}
	return s->number == end && !too_deep;
}

static bool load_location(struct section *s)
{
	struct ep_location location = { .caller = take_parent(s, 0, EP_SECTION_LOCATIONS) };
	location.function = take_reference(s, 1, EP_SECTION_STRINGS);
	location.file = take_reference(s, 2, EP_SECTION_STRINGS);
	location.line = (uint32_t)ep_cursor_varint(&s->columns[3]);
	location.parameters = take_optional_string(s, EP_PARAMETERS_COLUMN);
	location.function_line = take_function_line(s, location.line);
	/* Without its caller, an inlined line would pass for one of the frame's own function. */
	if (location.function && !location.caller)
		location = (struct ep_location){ 0 };
	unsigned depth = *ep_vec_at(&s->reader->location_depths, location.caller) + 1u;
	size_t number = s->catalog->locations.count;
	if (!is_whole(s) || depth > EP_MAX_INLINE_DEPTH || !define(s, EP_SECTION_LOCATIONS, number))
		return false;
	*ep_vec_at(&s->reader->location_depths, number) = (uint16_t)depth;
	ep_vec_push(&s->catalog->locations, location);
	return true;
}

static bool load_line(struct section *s)
{
	uint32_t frame =
		ep_definition_reader_find(s->reader, EP_SECTION_FRAMES, s->generation, s->number);
	uint32_t location = take_reference(s, 0, EP_SECTION_LOCATIONS);
	if (frame != EP_DAMAGED)
		s->catalog->frames.items[frame].location = location;
	return is_whole(s);
}

static bool load_rename(struct section *s)
{
	uint32_t frame = take_reference(s, 0, EP_SECTION_FRAMES);
	uint32_t function = take_reference(s, 1, EP_SECTION_FUNCTIONS);
	if (frame != EP_DAMAGED && function != EP_DAMAGED)
		s->catalog->frames.items[frame].function = function;
	return is_whole(s);
}

static bool load_object_update(struct section *s)
{
	uint32_t object = take_number(s, 0, EP_SECTION_OBJECTS);
	take_object_state(s, object == EP_DAMAGED ? &(struct ep_object){ 0 }
						  : &s->catalog->objects.items[object]);
	return is_whole(s);
}

static bool load_attachment(struct section *s)
{
	uint64_t kind = ep_cursor_varint(&s->columns[0]);
	struct ep_attachment attachment = { .object = take_number(s, 0, EP_SECTION_OBJECTS) };
	attachment.address = ep_cursor_varint(&s->columns[0]);
	attachment.path = take_number(s, 0, EP_SECTION_STRINGS);
	attachment.bytes = ep_cursor_blob(&s->columns[1]);
	attachment.kind = kind ? EP_ATTACHED_SOURCE : EP_ATTACHED_CODE;
	return is_whole(s) &&
	       (kind > EP_ATTACHED_MORE_SOURCE || ep_catalog_attach(s->catalog, attachment));
}

static bool (*const section_readers[])(struct section *s) = {
	[EP_SECTION_STRINGS] = load_string,
	[EP_SECTION_OBJECTS] = load_object,
	[EP_SECTION_FUNCTIONS] = load_function,
	[EP_SECTION_FRAMES] = load_frame,
	[EP_SECTION_LOCATIONS] = load_location,
	[EP_SECTION_LINES] = load_line,
	[EP_SECTION_RENAMES] = load_rename,
	[EP_SECTION_OBJECT_UPDATES] = load_object_update,
	[EP_SECTION_ATTACHMENTS] = load_attachment,
};

static bool load_section(struct ep_definition_reader *reader, uint32_t generation,
			 struct ep_cursor *c)
{
	struct section s = { reader, reader->catalog, generation };
	uint64_t kind = ep_cursor_varint(c), first = ep_cursor_varint(c),
		 count = ep_cursor_varint(c);
	uint64_t columns = ep_cursor_varint(c);
	for (size_t i = 0; i < EP_MAX_SECTION_COLUMNS; i++)
		s.columns[i] = ep_cursor_split(c, i < columns ? ep_cursor_varint(c) : 0);
	for (uint64_t i = EP_MAX_SECTION_COLUMNS; i < columns && !c->overrun; i++)
		ep_cursor_blob(c);
	if (c->overrun)
		return false;
	if (!kind || kind >= EP_ARRAY_LEN(section_readers))
		return true;
	if (first < ep_first_number((enum ep_section)kind) || first > UINT32_MAX ||
	    count > UINT32_MAX - first)
		return false;
	s.number = first;
	if (kind == EP_SECTION_NODES)
		return load_nodes(&s, first + count);
	for (; s.number < first + count; s.number++)
		if (!section_readers[kind](&s))
			return false;
	return true;
}

bool ep_definition_reader_load(struct ep_definition_reader *reader, struct ep_cursor payload)
{
	uint64_t generation = ep_cursor_varint(&payload);
	if (generation >= UINT32_MAX)
		return false;
	while (payload.left)
		if (!load_section(reader, (uint32_t)generation, &payload))
			return false;
	return !payload.overrun;
}

void ep_definition_reader_free(struct ep_definition_reader *reader)
{
	for (size_t i = 0; i < EP_TABLES; i++)
		ep_vec_free(&reader->ranges[i]);
	ep_vec_free(&reader->strings);
	ep_vec_free(&reader->frames);
	ep_vec_free(&reader->node_depths);
	ep_vec_free(&reader->location_depths);
}
