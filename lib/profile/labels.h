/* What the user says of a run, such as its commit. Each label is the text KEY=VALUE. Keys are
 * compared without regard to letter case. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/options.h"

#define EP_MAX_LABELS 256
#define EP_MAX_LABEL_KEY 56
#define EP_MAX_LABEL_VALUE 4096

/* ep_string_vec: checks KEY=VALUE, and appends it without the spaces around either. */
ep_option_setter ep_set_label;

/* NULL if no label has the key. */
const char *ep_labels_find(const ep_string_vec *labels, const char *key);
/* Whether one has this label's key, and if `with_value` its value too. */
bool ep_labels_have(const ep_string_vec *labels, const char *label, bool with_value);
/* Whether, for each key among `wanted`, they have one of its values. */
bool ep_labels_match(const ep_string_vec *labels, const ep_string_vec *wanted);
/* Adds copies of `more`, each in place of any label with its key. */
void ep_labels_update(ep_string_vec *labels, const ep_string_vec *more);
/* Removes those that `others` lacks. */
void ep_labels_intersect(ep_string_vec *labels, const ep_string_vec *others);
/* Appends "commit=4f2a, os=debian", not yet escaped. */
void ep_labels_show(ep_buffer *out, const ep_string_vec *labels);

static inline size_t ep_label_key_length(const char *label)
{
	return strcspn(label, "=");
}

static inline const char *ep_label_value(const char *label)
{
	const char *sign = strchr(label, '=');
	return sign ? sign + 1 : "";
}
