#include "lib/profile/sample_labels.h"

#include <ctype.h>
#include <strings.h>

static bool starts_a_number(uint8_t c)
{
	return isdigit(c) || c == '-';
}

static void put_escaped(ep_buffer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\\,=", *text))
			ep_buffer_u8(out, '\\');
		ep_buffer_u8(out, (uint8_t)*text);
	}
}

void ep_sample_labels_put(ep_buffer *labels, const char *key, const char *value, bool is_number)
{
	ep_buffer_text(labels, labels->count ? ", " : "");
	put_escaped(labels, key);
	ep_buffer_text(labels, !is_number && starts_a_number((uint8_t)*value) ? "=\\" : "=");
	put_escaped(labels, value);
}

static void skip(struct ep_bytes *text, size_t count)
{
	count = EP_MIN(count, text->size);
	*text = (struct ep_bytes){ text->data + count, text->size - count };
}

static void take_until(struct ep_bytes *text, uint8_t end, ep_buffer *out)
{
	for (out->count = 0; text->size && *text->data != end; skip(text, 1)) {
		skip(text, *text->data == '\\' && text->size > 1);
		ep_buffer_u8(out, *text->data);
	}
}

bool ep_sample_labels_take(struct ep_bytes *labels, struct ep_sample_label *label)
{
	if (!labels->size)
		return false;
	take_until(labels, '=', &label->key);
	skip(labels, 1);
	label->is_number = labels->size && starts_a_number(*labels->data);
	take_until(labels, ',', &label->value);
	skip(labels, strlen(", "));
	return true;
}

bool ep_sample_labels_find(struct ep_bytes labels, const char *key, struct ep_sample_label *label)
{
	while (ep_sample_labels_take(&labels, label))
		if (strcasecmp(ep_buffer_string(&label->key), key) == 0)
			return true;
	return false;
}

void ep_sample_label_free(struct ep_sample_label *label)
{
	ep_buffer_free(&label->key);
	ep_buffer_free(&label->value);
}
