/* Which source file of one recording is which of another, though each was made in a checkout of its
 * own. Within one recording, different paths are different files. */
#pragma once
#include "lib/base/pool.h"

struct ep_source_path {
	const char *path;  /* The latest. */
	const char *label; /* Its end; NULL until it is asked for. */
	uint32_t round;	   /* The last call that matched it. */
	uint32_t namesake; /* The file before it that has its base name, or 0. */
};

/* Zero is empty. */
struct ep_source_files {
	EP_VEC(struct ep_source_path) all; /* From 1. */
	struct ep_pool strings;
	struct ep_map by_path, by_name; /* By string: the latest file. */
	uint32_t round;
	bool is_labelled;
};

/* Replaces `numbers` with the file of each of one recording's paths, by its number in the pool. */
void ep_source_files_add(struct ep_source_files *files, const struct ep_pool *paths,
			 ep_u32_vec *numbers);
/* The file that has or had this path, or 0. */
uint32_t ep_source_file_find(struct ep_source_files *files, const char *path);
/* The shortest end of its path that no other file has: "views.py", "billing/views.py". */
const char *ep_source_file_label(struct ep_source_files *files, uint32_t file);
void ep_source_files_free(struct ep_source_files *files);
