/* Finds the other files of a recording that --switch-output is still writing. */
#pragma once
#include "lib/base/buffer.h"

/* Appends the paths that are this one with a recorder's time stamp after it, in no order. */
void ep_list_stamped_files(ep_string_vec *paths, const char *plain);
/* Of the files that were given, and those that the recorder names alike, opens the first that is of
 * this series and starts after that time. Series 0 takes only the given ones. Returns -1 if there
 * is none. `expected` is that file's likely start, which saves a search. */
int ep_open_next_sibling(const ep_string_vec *given, uint64_t series, uint64_t after,
			 uint64_t expected);
/* The start of the last such file that starts by that time; 0 if none does. */
uint64_t ep_sibling_start_by(const ep_string_vec *given, uint64_t series, uint64_t time);
