#include "format/json.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/profile/labels.h"

void ep_json_init(void)
{
	json_set_alloc_funcs(ep_alloc, free);
}

json_t *ep_json_text(const char *text)
{
	if (!text)
		return json_null();
	EP_AUTO_FREE char *safe = ep_text_safe(text);
	return json_string(safe);
}

json_t *ep_json_texts(const ep_string_vec *texts)
{
	json_t *array = json_array();
	ep_vec_for(text, texts)
		json_array_append_new(array, ep_json_text(*text));
	return array;
}

json_t *ep_json_labels(const ep_string_vec *labels)
{
	json_t *object = json_object();
	ep_vec_for(label, labels) {
		EP_AUTO_FREE char *raw = ep_strndup(*label, ep_label_key_length(*label));
		EP_AUTO_FREE char *key = ep_text_safe(raw);
		json_object_set_new(object, key, ep_json_text(ep_label_value(*label)));
	}
	return object;
}

json_t *ep_json_real(double value)
{
	return __builtin_isfinite(value) ? json_real(value) : json_null();
}

json_t *ep_json_count(uint64_t count)
{
	return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *ep_json_hex(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

void ep_json_print(json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(value);
}

void ep_json_write(json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	json_decref(value);
}

void ep_json_put_text(ep_buffer *out, const char *text)
{
	size_t start = out->count;
	ep_buffer_u8(out, '"');
	ep_text_escape(out, text, "");
	char *safe = ep_buffer_string(out) + start + 1;
	if (!strpbrk(safe, "\"\\")) {
		ep_buffer_u8(out, '"');
		return;
	}
	json_t *string = json_string(safe);
	EP_AUTO_FREE char *quoted = json_dumps(string, JSON_ENCODE_ANY);
	json_decref(string);
	out->count = start;
	ep_buffer_text(out, quoted);
}

void ep_json_put_count(ep_buffer *out, uint64_t count)
{
	char digits[20], *first = digits + sizeof(digits);
	do
		*--first = (char)('0' + count % 10);
	while (count /= 10);
	ep_buffer_put(out, first, (size_t)(digits + sizeof(digits) - first));
}

void ep_json_put_integer(ep_buffer *out, int64_t number)
{
	ep_buffer_text(out, number < 0 ? "-" : "");
	ep_json_put_count(out, ep_magnitude(number));
}
