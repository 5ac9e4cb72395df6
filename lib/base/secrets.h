/* Keeps passwords and tokens out of the command lines that are stored or printed. */
#pragma once
#include "lib/base/vec.h"

#define EP_MASK "***"

/* Masks passwords in URLs, and the values of options, assignments and headers whose names suggest a
 * secret. It looks inside each word too, which may be a script, a URL or JSON. */
void ep_mask_words(ep_string_vec *words);
/* The same for a line as it is typed in a shell. Returns a new string. */
EP_ALLOCATES char *ep_mask_line(const char *line);
