/* Which function of one build is which of another. */
#pragma once
#include "lib/base/error.h"
#include "lib/profile/catalog.h"

enum ep_name_detail {
	EP_NAME_PLAIN, /* Its stem; "[unknown]" if it has no name. */
	EP_NAME_EXACT, /* With its parameters; its address if it has no name. */
	EP_NAME_DETAILS,
};

/* Generated code is named after its process, which another run would not share. */
const char *ep_match_object_name(const struct ep_catalog *catalog, const struct ep_object *object);
/* Appends a name by which the function may be known in another build. */
void ep_match_label(ep_buffer *out, const struct ep_catalog *catalog, uint32_t function,
		    enum ep_name_detail detail);

/* Renames objects and relabels functions in both catalogs, so that those which are the same have
 * the same text. An object that was renamed takes its new name. Notes what it had to infer. */
void ep_match_catalogs(struct ep_catalog *base, struct ep_catalog *new, struct ep_notes *notes);
