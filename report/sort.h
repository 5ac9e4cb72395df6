/* Sort keys: the ways in which samples are told apart. A new key is one row of one table. */
#pragma once
#include "lib/base/error.h"
#include "lib/resolve/catalog.h"

#define EP_MAX_SORT_KEYS 12

/* A key has a number for each sample, or else for each entry of a stack; only those have totals
 * that differ from self. */
struct ep_sort_key {
	const char *name; /* Also its key in JSON. */
	const char *alias;
	const char *title;
	uint64_t (*of_sample)(const struct ep_sample *sample);
	uint64_t (*of_entry)(const struct ep_catalog *catalog, const struct ep_stack_entry *entry);
	/* Appends the value as text, not yet escaped. NULL for a plain number, which may be
	 * negative. */
	void (*show)(ep_buffer *out, const struct ep_catalog *catalog, uint64_t value);
	uint64_t fields;  /* The PERF_SAMPLE_ bits that it needs. */
	bool needs_lines; /* And then inlined calls are entries too. */
};

struct ep_sort {
	const struct ep_sort_key *keys[EP_MAX_SORT_KEYS];
	size_t count;
};

/* From names between commas. */
int ep_sort_parse(struct ep_sort *sort, const char *text, struct ep_error *err);
uint64_t ep_sort_fields(const struct ep_sort *sort);
bool ep_sort_needs_lines(const struct ep_sort *sort);
/* Appends the value as text, not yet escaped. */
void ep_sort_key_show(const struct ep_sort_key *key, ep_buffer *out,
		      const struct ep_catalog *catalog, uint64_t value);
