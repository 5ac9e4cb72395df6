/* The finished files of --switch-output: their names, and which of them are kept. */
#pragma once
#include "lib/base/error.h"

struct ep_rotation {
	const char *path;    /* Of the file that is being written. Borrowed. */
	uint64_t max_files;  /* 0 for no limit. */
	ep_string_vec files; /* That count towards the limit, oldest first. */
	char *newest;	     /* The last that this recorder finished, or NULL. */
	uint64_t last_stamp;
};

/* Carries on where earlier recorders of this path stopped: the files that they too would have
 * removed count towards the limit, and one that a kill left unfinished joins them. */
int ep_rotation_resume(struct ep_rotation *rotation, struct ep_error *err);
/* Renames a finished file to PATH.TIMESTAMP, and removes the oldest that are over the limit. */
int ep_rotation_add(struct ep_rotation *rotation, const char *file, struct ep_error *err);
void ep_rotation_free(struct ep_rotation *rotation);
