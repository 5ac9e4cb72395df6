#include "lib/profile/labels.h"

#include <strings.h>

#include "lib/base/text.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

int ep_set_label(void *field, const char *text, const struct ep_option *option,
		 struct ep_error *err)
{
	ep_string_vec *labels = field;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec parts = { 0 };
	EP_AUTO_FREE char *before = ep_strndup(text, ep_label_key_length(text));
	ep_text_split(&parts, before, '\0');
	ep_text_split(&parts, ep_label_value(text), '\0');
	if (parts.count != 2)
		return ep_fail(err, EP_ERR_USAGE, 0, "give KEY=VALUE, as in commit=4f2a",
			       "'%s' lacks a key or a value", text);
	const char *key = parts.items[0], *value = parts.items[1];
	if (key[strspn(key, KEY_CHARACTERS)] || strlen(key) > EP_MAX_LABEL_KEY)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "a key is at most %d letters, digits, '_', '.' and '-', unlike '%s'",
			       EP_MAX_LABEL_KEY, key);
	if (strlen(value) > EP_MAX_LABEL_VALUE || labels->count == EP_MAX_LABELS)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "there can be %d labels, with values of at most %d bytes",
			       EP_MAX_LABELS, EP_MAX_LABEL_VALUE);
	ep_vec_push(labels, ep_format("%s=%s", key, value));
	return 0;
}

/* `other` may be a label, or only a key. */
static bool has_key(const char *label, const char *other)
{
	size_t length = ep_label_key_length(label);
	return length == ep_label_key_length(other) && strncasecmp(label, other, length) == 0;
}

static char **place_of(const ep_string_vec *labels, const char *key)
{
	ep_vec_for(label, labels)
		if (has_key(*label, key))
			return label;
	return NULL;
}

const char *ep_labels_find(const ep_string_vec *labels, const char *key)
{
	char **label = place_of(labels, key);
	return label ? ep_label_value(*label) : NULL;
}

bool ep_labels_have(const ep_string_vec *labels, const char *label, bool with_value)
{
	const char *value = ep_labels_find(labels, label);
	return value && (!with_value || strcmp(value, ep_label_value(label)) == 0);
}

bool ep_labels_match(const ep_string_vec *labels, const ep_string_vec *wanted)
{
	ep_vec_for(key, wanted) {
		bool found = false;
		ep_vec_for(choice, wanted)
			found |= has_key(*choice, *key) && ep_labels_have(labels, *choice, true);
		if (!found)
			return false;
	}
	return true;
}

void ep_labels_update(ep_string_vec *labels, const ep_string_vec *more)
{
	ep_vec_for(label, more) {
		char **place = place_of(labels, *label);
		if (!place && labels->count == EP_MAX_LABELS)
			continue;
		place = place ? place : ep_vec_push(labels, NULL);
		free(*place);
		*place = ep_strdup(*label);
	}
}

void ep_labels_intersect(ep_string_vec *labels, const ep_string_vec *others)
{
	size_t kept = 0;
	ep_vec_for(label, labels)
		if (ep_labels_have(others, *label, true))
			labels->items[kept++] = *label;
		else
			free(*label);
	labels->count = kept;
}

void ep_labels_show(ep_buffer *out, const ep_string_vec *labels)
{
	ep_vec_for(label, labels)
		ep_buffer_printf(out, "%s%s", label == labels->items ? "" : ", ", *label);
}
