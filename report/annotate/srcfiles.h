/* Finds the text of the source files that a recording names. */
#pragma once
#include "lib/profile/catalog.h"

struct ep_srcfile {
	enum ep_srcfile_origin {
		EP_SRCFILE_MISSING,
		EP_SRCFILE_EMBEDDED,
		EP_SRCFILE_IN_DIRECTORY,
		EP_SRCFILE_AT_PATH,
	} origin;
	bool tried_path;
	int64_t changed_at; /* Seconds since the epoch; for one at its path. */
	char *text;
	ep_u32_vec line_starts; /* And the text's end. */
};

/* Set the first two members, and zero the rest. */
struct ep_srcfiles {
	const struct ep_catalog *catalog;
	const ep_string_vec *directories;
	struct ep_pool paths;
	EP_VEC(struct ep_srcfile *) files; /* By path. */
	EP_VEC(ep_u32_vec) pieces;	   /* By path: its attachments. */
};

/* Looks in the recording, then in the directories. A recording can name any file on this machine,
 * so the path itself is read only if a binary with the right ID vouches for it. Never NULL. */
const struct ep_srcfile *ep_srcfiles_find(struct ep_srcfiles *sources, const char *path,
					  bool is_trusted);
void ep_srcfiles_free(struct ep_srcfiles *sources);

static inline uint32_t ep_srcfile_line_count(const struct ep_srcfile *file)
{
	return file->line_starts.count ? (uint32_t)file->line_starts.count - 1 : 0;
}

/* Appends a line, counted from 1, as safe text without tabs. Nothing if there is no such line. */
void ep_srcfile_show_line(ep_buffer *out, const struct ep_srcfile *file, uint32_t line);
