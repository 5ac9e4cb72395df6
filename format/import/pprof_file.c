#include "format/import/pprof_file.h"

#define MAX_MESSAGE_SIZE (512 * EP_KIB)
#define MAX_COMMENTS 256
#define ID_FIELD 1

enum wire_type {
	VARINT = 0,
	FIXED64 = 1,
	BLOB = 2,
	FIXED32 = 5
};

uint32_t ep_pprof_take_field(struct ep_cursor *c, const uint8_t *start, uint64_t *value,
			     bool *is_blob)
{
	uint64_t tag = ep_cursor_varint(c);
	enum wire_type type = tag & 7;
	*is_blob = type == BLOB;
	*value = c->overrun ? 0 : (uint64_t)(c->pos - start);
	if (type == BLOB)
		ep_cursor_blob(c);
	else if (type == VARINT)
		*value = ep_cursor_varint(c);
	else if (type == FIXED64 || type == FIXED32)
		*value = ep_cursor_number(c, type == FIXED64 ? 8 : 4);
	else
		return 0;
	return c->overrun ? 0 : (uint32_t)EP_MIN(tag >> 3, EP_PPROF_FIELDS - 1);
}

static struct ep_bytes blob_at(const struct ep_pprof_file *file, uint64_t offset)
{
	struct ep_cursor c = ep_cursor_over(file->bytes.data + offset, file->bytes.size - offset);
	return ep_cursor_blob(&c);
}

static uint64_t id_of(struct ep_bytes message)
{
	struct ep_cursor c = ep_cursor_over(message.data, message.size);
	uint64_t value;
	bool is_blob;
	for (uint32_t field;
	     c.left && (field = ep_pprof_take_field(&c, message.data, &value, &is_blob));)
		if (field == ID_FIELD && !is_blob)
			return value;
	return 0;
}

/* A repeated number may be packed. */
static void add_comments(struct ep_pprof_file *file, uint64_t value, bool is_blob)
{
	if (!is_blob && file->comments.count < MAX_COMMENTS)
		ep_vec_push(&file->comments, value);
	struct ep_bytes packed = is_blob ? blob_at(file, value) : (struct ep_bytes){ 0 };
	struct ep_cursor c = ep_cursor_over(packed.data, packed.size);
	while (c.left && !c.overrun && file->comments.count < MAX_COMMENTS)
		ep_vec_push(&file->comments, ep_cursor_varint(&c));
}

bool ep_pprof_file_index(struct ep_pprof_file *file)
{
	struct ep_cursor c = ep_cursor_over(file->bytes.data, file->bytes.size);
	while (c.left) {
		uint64_t value;
		bool is_blob;
		uint32_t field = ep_pprof_take_field(&c, file->bytes.data, &value, &is_blob);
		if (!field || (field <= EP_PPROF_STRINGS && !is_blob))
			return false;
		if (field == EP_PPROF_COMMENTS)
			add_comments(file, value, is_blob);
		else if (!is_blob)
			file->numbers[field] = (int64_t)value;
		else if (field == EP_PPROF_MEASURES)
			ep_vec_push(&file->measures, (uint32_t)value);
		else if (field == EP_PPROF_STRINGS)
			ep_vec_push(&file->strings, (uint32_t)value);
		else if (field == EP_PPROF_PERIOD_MEASURE)
			file->period_measure = (uint32_t)value;
		else if (field >= EP_PPROF_MAPPINGS && field <= EP_PPROF_FUNCTIONS)
			*ep_map_at(&file->by_id[field], id_of(blob_at(file, value))) = value;
		if (field == EP_PPROF_MAPPINGS && !file->first_mapping)
			file->first_mapping = (uint32_t)value;
	}
	return file->measures.count && file->strings.count && !ep_pprof_string(file, 0).size;
}

struct ep_bytes ep_pprof_string(const struct ep_pprof_file *file, int64_t index)
{
	return (uint64_t)index < file->strings.count ? blob_at(file, file->strings.items[index])
						     : (struct ep_bytes){ (const uint8_t *)"", 0 };
}

void *ep_pprof_unpack(const struct ep_pprof_file *file, const ProtobufCMessageDescriptor *type,
		      uint64_t offset)
{
	if (!offset)
		return NULL;
	struct ep_bytes message = blob_at(file, offset);
	return message.size > MAX_MESSAGE_SIZE
		       ? NULL
		       : protobuf_c_message_unpack(type, NULL, message.size, message.data);
}

void ep_pprof_file_free(struct ep_pprof_file *file)
{
	ep_vec_free(&file->measures);
	ep_vec_free(&file->strings);
	ep_vec_free(&file->comments);
	for (size_t i = 0; i < EP_ARRAY_LEN(file->by_id); i++)
		ep_map_free(&file->by_id[i]);
}
