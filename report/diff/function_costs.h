/* What each function cost in each run of one file, under keys that hold from file to file. These
 * are the rows of diff and of trend. */
#pragma once
#include "lib/profile/filter.h"
#include "lib/profile/identity.h"
#include "lib/profile/profile.h"
#include "report/diff/inlining.h"

/* The sort keys to load with. */
#define EP_FUNCTION_COSTS_SORT "run"

enum ep_key_detail {
	EP_KEY_NAME,  /* Namesakes in all objects are one function. */
	EP_KEY_PLAIN, /* Those of one binary are, and so is all its unnamed code. */
	EP_KEY_EXACT,
	EP_KEY_DETAILS,
};

/* Its strings are those of the keys. */
struct ep_function_key {
	uint32_t object; /* 0 for an interpreted function, whose identity has its file. */
	uint32_t identity;
	uint32_t call;	      /* What it waited in; 0 unless it is a row of waits. */
	uint32_t has_address; /* Without an identity. */
	uint64_t address;
};

/* Set the first two, and zero the rest. */
struct ep_function_keys {
	bool children; /* A function's cost includes what it called. */
	bool inlines;  /* Inlined calls are functions. */
	struct ep_identities *identities;
	struct ep_pool keys, strings;
	struct ep_inlining inlining;
	struct ep_pool expanded; /* Without `inlines`: the functions that it holds for anyway. */
};

struct ep_function_cost_row {
	uint32_t context, key;
	struct ep_weight weight, self;
};

typedef EP_VEC(struct ep_function_cost_row) ep_function_cost_rows;

/* Prepares one file's profile for the calls below, and gives its functions their identities. */
void ep_function_keys_add(struct ep_function_keys *keys, struct ep_profile *file);
/* Once all files are added: whether some inline a function that others call. If so, the keys start
 * afresh, and add its inlined calls to it when the files are added again. */
bool ep_function_keys_restart(struct ep_function_keys *keys);
/* A function's key, from 1. Its object must not have been renamed yet. */
uint32_t ep_function_key_number(struct ep_function_keys *keys, const struct ep_catalog *catalog,
				uint32_t function, enum ep_key_detail detail);
struct ep_function_key ep_function_key_get(const struct ep_function_keys *keys, uint32_t number);
/* The number of the same key without its call. */
uint32_t ep_function_key_without_call(struct ep_function_keys *keys, uint32_t number);
/* Replaces the rows. As in a report, a wait's own cost falls to the program's function that waited,
 * with a row for each call that it blocked in. */
void ep_function_costs_find(struct ep_function_keys *keys, struct ep_profile *file,
			    enum ep_key_detail detail, ep_function_cost_rows *rows);
void ep_function_keys_free(struct ep_function_keys *keys);

/* Whether the file's run passes the filters, and was recorded to its end or is all that there is.
 */
static inline bool ep_diff_sees_run(const struct ep_recording *recording, size_t run)
{
	if (recording->runs.items[run].filtered_out)
		return false;
	return run == 0 || recording->runs.items[run].ended ||
	       (recording->state == EP_FILE_COMPLETE &&
		recording->source_state == EP_FILE_COMPLETE);
}

static inline bool ep_diff_uses_run(const struct ep_recording *recording, size_t run)
{
	return ep_diff_sees_run(recording, run) && !recording->runs.items[run].is_left_out;
}

/* The samples of wakers repeat the waits, so they count only if they are asked for. */
static inline bool ep_diff_counts_event(const struct ep_filter_options *filter,
					const struct ep_evsel *evsel)
{
	return ep_filter_wants_event(filter, evsel) &&
	       (filter->events.count || !ep_evsel_has_wakers(evsel));
}

/* The run of a context, counted in its file. */
static inline size_t ep_context_run(const struct ep_profile *file, uint32_t context)
{
	return file->contexts.items[context].values[0] - 1 - file->files.items[0].first_run;
}

static inline const struct ep_evsel *ep_context_evsel(const struct ep_profile *file,
						      uint32_t context)
{
	return file->events.items[file->contexts.items[context].event].evsel;
}
