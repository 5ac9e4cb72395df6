/* Carries what the user has chosen and opened over to a newer profile. */
#pragma once
#include "report/tui/outline.h"

/* Zero is empty. */
struct ep_bookmarks {
	struct ep_map open; /* By a hash of an item's names. */
	uint64_t cursor;
	char *object;
};

/* Before the outline's profile goes. */
void ep_bookmarks_take(struct ep_bookmarks *marks, const struct ep_outline *outline, size_t cursor);
/* Rebuilds the outline for the new one, and frees the marks. Returns the cursor's new place, or the
 * old one if its item has gone. */
size_t ep_bookmarks_restore(struct ep_bookmarks *marks, struct ep_outline *outline, size_t cursor);
