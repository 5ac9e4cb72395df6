/* Reads only the first block of a file. */
#pragma once
#include "lib/profile/recording.h"

/* False unless the path is a regular .evp file that starts with a sound header. Free the header
 * either way. */
bool ep_evp_peek(const char *path, struct ep_header *header, uint64_t *size);
