/* What an output's extension means, in every command. */
#pragma once
#include "lib/base/error.h"

/* A format's value until --format is given. */
#define EP_FORMAT_UNSET (-1)

/* If *format is unset, sets it to the place among `formats`, as in "text|json", of the one that the
 * path calls for, or to 0 if it calls for none. Fails if that is another command's, and names the
 * command. The path may be NULL. */
int ep_format_by_extension(int *format, const char *path, const char *formats,
			   struct ep_error *err);
