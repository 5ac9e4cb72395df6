/* What several formats say about a recording. The caller frees the strings. */
#pragma once
#include "format/reader.h"

/* The command, or what was attached to. */
EP_ALLOCATES char *ep_export_title(const struct ep_header *header);
/* A sample's time as nanoseconds since the epoch. If the recording does not relate the two clocks,
 * its start; 0 if that is unknown too. */
uint64_t ep_export_wall_time(const struct ep_header *header, uint64_t time);
/* In hexadecimal; empty if it has none. */
EP_ALLOCATES char *ep_export_build_id(const struct ep_object *object);
