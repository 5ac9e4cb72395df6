#include "lib/event/tracepoint.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/cursor.h"
#include "lib/base/text.h"

/* The number after a key such as "offset:". Raw data is part of a record, so under 64 KiB. */
static bool read_attribute(const char *text, const char *key, uint32_t *value)
{
	const char *found = strstr(text, key);
	if (!found)
		return false;
	char *end;
	unsigned long number = strtoul(found + strlen(key), &end, 10);
	*value = (uint32_t)number;
	return end != found + strlen(key) && number <= UINT16_MAX;
}

static bool is_number_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool is_word_type(const char *type)
{
	return strchr(type, '*') || (strstr(type, "unsigned long") && !strstr(type, "long long"));
}

static enum ep_trace_field_kind kind_of(const char *type, bool is_array, uint32_t size,
					bool is_signed)
{
	if (is_array || !is_number_size(size))
		return strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*')
			       ? EP_TRACE_STRING
			       : EP_TRACE_BYTES;
	if (is_word_type(type))
		return EP_TRACE_ADDRESS;
	return is_signed ? EP_TRACE_SIGNED : EP_TRACE_UNSIGNED;
}

/* Takes "char comm[16];	offset:8;	size:16;	signed:1;" apart, in place. */
static void add_field(struct ep_tracepoint *tracepoint, char *attributes)
{
	char *type = strsep(&attributes, ";");
	struct ep_trace_field field = { .big_endian = tracepoint->big_endian };
	if (!attributes || !read_attribute(attributes, "offset:", &field.offset) ||
	    !read_attribute(attributes, "size:", &field.size))
		return;

	char *bracket = ep_ends_with(type, "]") ? strrchr(type, '[') : NULL;
	char *end = bracket ? bracket : type + strlen(type);
	char *name = end;
	while (name > type && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	if (name == end)
		return;
	field.name = ep_arena_copy(&tracepoint->names, name, (size_t)(end - name));
	*name = '\0';

	if (field.size == 4 && strstr(type, "__data_loc"))
		field.place = EP_TRACE_DATA_LOC;
	else if (field.size == 4 && strstr(type, "__rel_loc"))
		field.place = EP_TRACE_REL_LOC;
	field.kind = kind_of(type, bracket || field.place != EP_TRACE_IN_PLACE, field.size,
			     strstr(attributes, "signed:1"));
	if (field.kind == EP_TRACE_ADDRESS && field.size == 4)
		tracepoint->long_size = 4;
	ep_vec_push(&tracepoint->fields, field);
}

void ep_tracepoint_init(struct ep_tracepoint *tracepoint, const char *format, bool big_endian)
{
	*tracepoint = (struct ep_tracepoint){ format, big_endian, .long_size = 8 };
	EP_AUTO_FREE char *copy = ep_strdup(format ? format : "");
	for (char *rest = copy; rest && tracepoint->fields.count < EP_MAX_TRACE_FIELDS;) {
		char *line = strsep(&rest, "\n");
		line += strspn(line, " \t");
		if (ep_starts_with(line, "field:"))
			add_field(tracepoint, line + strlen("field:"));
	}
}

void ep_tracepoint_free(struct ep_tracepoint *tracepoint)
{
	ep_vec_free(&tracepoint->fields);
	ep_arena_free(&tracepoint->names);
}

const struct ep_trace_field *ep_tracepoint_find(const struct ep_tracepoint *tracepoint,
						const char *name)
{
	ep_vec_for(field, &tracepoint->fields)
		if (strcasecmp(field->name, name) == 0)
			return field;
	return NULL;
}

static bool slice(struct ep_bytes raw, size_t offset, size_t size, struct ep_bytes *part)
{
	struct ep_cursor c = ep_cursor_over(raw.data, raw.size);
	ep_cursor_bytes(&c, offset);
	*part = ep_cursor_bytes(&c, size);
	return !c.overrun;
}

static uint64_t load_number(struct ep_bytes bytes, bool big_endian)
{
	uint64_t value = ep_load(bytes.data, bytes.size);
	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * bytes.size) : value;
}

static bool locate(const struct ep_trace_field *field, struct ep_bytes raw, struct ep_bytes *value)
{
	/* An array of no size takes the rest. */
	size_t size = field->size ? field->size : raw.size - EP_MIN(raw.size, field->offset);
	if (!slice(raw, field->offset, size, value))
		return false;
	if (field->place == EP_TRACE_IN_PLACE)
		return true;
	uint64_t where = load_number(*value, field->big_endian);
	size_t base = field->place == EP_TRACE_REL_LOC ? field->offset + field->size : 0;
	return slice(raw, base + (where & UINT16_MAX), where >> 16, value);
}

bool ep_tracepoint_fits(const struct ep_tracepoint *tracepoint, struct ep_bytes raw)
{
	struct ep_bytes value;
	ep_vec_for(field, &tracepoint->fields)
		if (!locate(field, raw, &value))
			return false;
	return true;
}

bool ep_trace_field_number(const struct ep_trace_field *field, struct ep_bytes raw, uint64_t *value)
{
	struct ep_bytes bytes;
	if (field->kind == EP_TRACE_STRING || field->kind == EP_TRACE_BYTES ||
	    !is_number_size(field->size) || !locate(field, raw, &bytes))
		return false;
	uint64_t sign = field->kind == EP_TRACE_SIGNED ? UINT64_C(1) << (8 * field->size - 1) : 0;
	*value = (load_number(bytes, field->big_endian) ^ sign) - sign;
	return true;
}

static void show_array(ep_buffer *out, enum ep_trace_field_kind kind, struct ep_bytes bytes)
{
	if (kind == EP_TRACE_STRING) {
		EP_AUTO_FREE char *text = ep_strndup((const char *)bytes.data, bytes.size);
		ep_text_escape(out, text, "");
		return;
	}
	ep_buffer_text(out, "ARRAY[");
	for (size_t i = 0; i < bytes.size; i++)
		ep_buffer_printf(out, "%s%02x", i ? ", " : "", bytes.data[i]);
	ep_buffer_text(out, "]");
}

void ep_trace_field_show(ep_buffer *out, const struct ep_trace_field *field, struct ep_bytes raw)
{
	struct ep_bytes bytes;
	uint64_t number;
	if (!locate(field, raw, &bytes))
		ep_buffer_text(out, "?");
	else if (!ep_trace_field_number(field, raw, &number))
		show_array(out, field->kind, bytes);
	else if (field->kind == EP_TRACE_SIGNED)
		ep_buffer_printf(out, "%" PRId64, (int64_t)number);
	else if (field->kind == EP_TRACE_ADDRESS)
		ep_buffer_printf(out, "0x%" PRIx64, number);
	else
		ep_buffer_printf(out, "%" PRIu64, number);
}

void ep_tracepoint_show_fields(ep_buffer *out, const struct ep_tracepoint *tracepoint,
			       struct ep_bytes raw)
{
	size_t start = out->count;
	ep_vec_for(field, &tracepoint->fields) {
		if (ep_starts_with(field->name, "common_"))
			continue;
		ep_buffer_printf(out, "%s%s=", out->count > start ? " " : "", field->name);
		ep_trace_field_show(out, field, raw);
	}
}
