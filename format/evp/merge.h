/* Writes many recordings as the runs of one .evp file. What they have in common is stored once. */
#pragma once
#include "format/inputs.h"

struct ep_merged_file {
	int fd;		  /* The caller closes it. */
	const char *name; /* For messages. */
	int level;	  /* zstd's; 0 for the default. */
};

/* Writes what passes the inputs' filters. Returns the worst state among them, or -1. */
int ep_evp_merge(struct ep_inputs *inputs, struct ep_merged_file out, struct ep_error *err);
