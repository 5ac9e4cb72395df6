/* The labels that single samples have, as those of a pprof file do. They are the raw data of an
 * event with EP_EVSEL_LABELS, as text: "handler=/cart, size=64 bytes". A backslash goes before any
 * backslash, comma or equals sign inside a key or a value, and before a text that starts like a
 * number. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/event/sample.h"

/* Zero is empty. */
struct ep_sample_label {
	ep_buffer key, value;
	bool is_number; /* Then the value is the number, and after a space any unit. */
};

void ep_sample_labels_put(ep_buffer *labels, const char *key, const char *value, bool is_number);
/* Takes the next label off the text. False at its end. */
bool ep_sample_labels_take(struct ep_bytes *labels, struct ep_sample_label *label);
/* Whether one has this key, in any letter case. */
bool ep_sample_labels_find(struct ep_bytes labels, const char *key, struct ep_sample_label *label);
void ep_sample_label_free(struct ep_sample_label *label);

static inline bool ep_evsel_has_labels(const struct ep_evsel *evsel)
{
	return evsel->flags & EP_EVSEL_LABELS;
}

static inline struct ep_bytes ep_sample_labels(const struct ep_sample *sample)
{
	return ep_evsel_has_labels(sample->evsel) ? sample->raw : (struct ep_bytes){ 0 };
}
