/* Finds the text of the source files that a recording names. */
#pragma once
#include "lib/profile/catalog.h"

struct ep_source_file {
	enum ep_source_origin {
		EP_SOURCE_MISSING,
		EP_SOURCE_EMBEDDED,
		EP_SOURCE_IN_DIRECTORY,
		EP_SOURCE_AT_PATH,
	} origin;
	bool tried_path;
	int64_t changed_at; /* Seconds since the epoch; for one at its path. */
	char *text;
	ep_u32_vec line_starts; /* And the text's end. */
};

/* Set the first two members, and zero the rest. */
struct ep_sources {
	const struct ep_catalog *catalog;
	const ep_string_vec *directories;
	struct ep_pool paths;
	EP_VEC(struct ep_source_file *) files; /* By path. */
};

/* Looks in the recording, then in the directories. A recording can name any file on this machine,
 * so the path itself is read only if a binary with the right ID vouches for it. Never NULL. */
const struct ep_source_file *ep_sources_find(struct ep_sources *sources, const char *path,
					     bool vouched_for);
void ep_sources_free(struct ep_sources *sources);

static inline uint32_t ep_source_line_count(const struct ep_source_file *file)
{
	return file->line_starts.count ? (uint32_t)file->line_starts.count - 1 : 0;
}

/* Appends a line, counted from 1, as safe text without tabs. Nothing if there is no such line. */
void ep_source_show_line(ep_buffer *out, const struct ep_source_file *file, uint32_t line);
