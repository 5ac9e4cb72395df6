/* Attaches the code and the source behind a catalog's frames, so that `annotate` needs no files. */
#pragma once
#include "lib/resolve/resolver.h"

#define EP_MAX_EMBEDDED_FUNCTION EP_MIB
#define EP_MAX_EMBEDDED_SOURCE (16 * EP_MIB)
#define EP_MAX_EMBEDDED_TOTAL (64 * EP_MIB) /* Of each kind. */

/* Each notes what it leaves out. Call them once for a catalog, when its frames are finished. */
void ep_embed_code(struct ep_catalog *catalog, const struct ep_resolver *resolver,
		   struct ep_notes *notes);
void ep_embed_source(struct ep_catalog *catalog, struct ep_notes *notes);
