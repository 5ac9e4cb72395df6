/* Finding, comparing and spelling the IDs of objects. */
#pragma once
#include "lib/symbol/object.h"

/* Each gives an ID of kind EP_ID_NONE if there is none. */
struct ep_object_id ep_build_id(struct ep_bytes bytes);
struct ep_object_id ep_build_id_in_notes(struct ep_bytes notes, bool big_endian);
/* A file of bare notes, as the kernel has in /sys. */
struct ep_object_id ep_build_id_in_file(const char *path);

/* Also true if one is the other as perf stores it: cut or padded to 20 bytes. */
bool ep_id_equal(const struct ep_object_id *a, const struct ep_object_id *b);

struct ep_id_text {
	char text[2 * EP_MAX_OBJECT_ID_SIZE + 1];
};

struct ep_id_text ep_id_text(const struct ep_object_id *id);
