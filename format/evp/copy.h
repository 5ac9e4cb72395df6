#pragma once
#include "format/export.h"

/* Writes what the reader yields as a packed .evp file, with the catalog as it is at the end. */
int ep_evp_copy(struct ep_export *job, struct ep_error *err);
/* The same, to a descriptor in place of job->out. */
int ep_evp_copy_to(struct ep_export *job, int fd, struct ep_error *err);
