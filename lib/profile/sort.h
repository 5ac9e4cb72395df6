/* Sort keys: the ways in which samples are told apart. A new key is one row of one table. */
#pragma once
#include "lib/base/error.h"
#include "lib/profile/catalog.h"

#define EP_MAX_SORT_KEYS 12
#define EP_MAX_FIELD_NAME 64
#define EP_LABEL_PREFIX "label."

struct ep_sample;

/* A sample, with what else it takes to find its values. */
struct ep_sort_input {
	const struct ep_sample *sample;
	const struct ep_catalog *catalog;
	uint32_t run;		 /* Counted on through the files. */
	uint64_t bucket_ns;	 /* Where its bucket of time starts, after the recording's start, */
	uint64_t bucket_instant; /* and since the Unix epoch. */
	uint32_t cgroup;	 /* A string. */
	size_t branch;		 /* Which of its branches is meant. */
	uint32_t field_text;	 /* A string: the value of the tracepoint field or label at hand. */
};

enum ep_value_kind {
	EP_VALUE_TEXT,
	EP_VALUE_FUNCTION,
	EP_VALUE_PATH,
	EP_VALUE_NUMBER, /* Signed. */
	EP_VALUE_ADDRESS,
	EP_VALUE_SECONDS, /* From here on, rows are in the order of their values. */
	EP_VALUE_INSTANT,
};

/* A key has a number for each sample, or else for each entry of a stack; only those have totals
 * that differ from self. */
struct ep_sort_key {
	const char *name; /* Also its key in JSON. */
	const char *alias;
	const char *title;
	enum ep_value_kind kind;
	bool needs_lines; /* And then inlined calls are entries too. */
	enum ep_wait_text {
		EP_WAIT_NOTHING,
		EP_WAIT_CALL,
		EP_WAIT_WAKER
	} wait_text; /* What its field_text says of a wait. */
	uint64_t (*of_sample)(const struct ep_sort_input *input);
	uint64_t (*of_entry)(const struct ep_catalog *catalog, const struct ep_stack_entry *entry);
	/* Appends the value as text, not yet escaped. NULL for a number. */
	void (*show)(ep_buffer *out, const struct ep_catalog *catalog, uint64_t value);
	uint64_t fields;    /* The PERF_SAMPLE_ bits that it needs, */
	const char *record; /* and the option that records them. */
};

struct ep_sort {
	const struct ep_sort_key *keys[EP_MAX_SORT_KEYS];
	char field_names[EP_MAX_SORT_KEYS][EP_MAX_FIELD_NAME]; /* Empty for any other key. */
	size_t count;
};

/* From names between commas. A name that is no key's is taken for a tracepoint's field, which only
 * a recording can confirm. */
int ep_sort_parse(struct ep_sort *sort, const char *text, struct ep_error *err);
/* Returns the place of the key with this name, appended if need be; or -1. */
int ep_sort_add(struct ep_sort *sort, const char *name, struct ep_error *err);
/* The place of the key with this name, or -1. */
int ep_sort_find(const struct ep_sort *sort, const char *name);
/* If it has the first of these keys, puts the second in its place. */
void ep_sort_replace(struct ep_sort *sort, const char *name, const char *other);
/* Fills *err for a name that is neither a key nor a field, and returns -1. */
int ep_sort_fail_unknown(const char *name, struct ep_error *err);

/* The value of a key with `of_entry`. Where no key shows the object, a function has its object in
 * its name if it has a namesake in another. */
uint64_t ep_sort_entry_value(const struct ep_sort *sort, size_t key,
			     const struct ep_catalog *catalog, const struct ep_stack_entry *entry);

uint64_t ep_sort_fields(const struct ep_sort *sort);
bool ep_sort_needs_lines(const struct ep_sort *sort);

static inline const char *ep_sort_name(const struct ep_sort *sort, size_t key)
{
	return sort->field_names[key][0] ? sort->field_names[key] : sort->keys[key]->name;
}

static inline const char *ep_sort_title(const struct ep_sort *sort, size_t key)
{
	return sort->field_names[key][0] ? sort->field_names[key] : sort->keys[key]->title;
}

/* Whether the key's values are strings of the catalog. */
bool ep_sort_key_shows_string(const struct ep_sort_key *key);
/* Appends the value as text, not yet escaped. */
void ep_sort_key_show(const struct ep_sort_key *key, ep_buffer *out,
		      const struct ep_catalog *catalog, uint64_t value);
/* An order that does not depend on how the input was stored. */
int ep_sort_key_compare(const struct ep_sort_key *key, const struct ep_catalog *catalog, uint64_t a,
			uint64_t b);

/* Marks the key `labels`, whose field_text is all of a sample's own labels. */
uint64_t ep_sort_labels_of(const struct ep_sort_input *input);

/* The table, which ends with a zeroed row; and one key each for all tracepoint fields and for all
 * labels. */
extern const struct ep_sort_key ep_sort_keys[];
extern const struct ep_sort_key ep_tracepoint_field_key, ep_label_key;
