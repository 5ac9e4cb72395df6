/* The files that --switch-output made of one recording. Any other file is a series of one.
 * format/evp implements this. */
#pragma once
#include "lib/base/buffer.h"

struct ep_file_series {
	ep_string_vec paths; /* In the order of time. The strings are borrowed. */
	ep_u64_vec starts;   /* Of each file, by the samples' clock. */
	uint64_t size;	     /* Of all the files. */
};

typedef EP_VEC(struct ep_file_series) ep_file_series_vec;

/* Replaces *all with the recordings that the paths hold, in the order of their first files.
 * It goes by the files' headers, and never by their names. */
void ep_file_series_find(ep_file_series_vec *all, const ep_string_vec *paths);
void ep_file_series_vec_free(ep_file_series_vec *all);
