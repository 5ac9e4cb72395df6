/* Where a recording goes. A file is begun under a temporary name, and takes its place only once
 * there is something to record: from then on a kill leaves it readable under its own name. */
#pragma once
#include "lib/base/error.h"

struct ep_destination {
	const char *path; /* Borrowed. */
	int fd;		  /* -1 once closed. */
	bool is_stream;	  /* "-", a device or a FIFO: written directly. */
	bool is_stdout;	  /* So the command must write elsewhere. */
	int lock_fd;
	char *temporary;       /* The file's name until it is placed. */
	bool keep_temporary;   /* It could not be placed. */
	ep_string_vec retired; /* Oldest first. */
	uint64_t last_stamp;
};

/* Refuses a terminal, and a path that another recorder is writing. Opening a FIFO waits for its
 * reader. Free it after a failure too. */
int ep_destination_open(struct ep_destination *destination, const char *path, struct ep_error *err);
/* Gives the file its name, keeping an earlier one as PATH.old. After a failure it can still be
 * written, and keeps its temporary name. */
int ep_destination_place(struct ep_destination *destination, struct ep_error *err);
/* If the complete file no longer has its name, as when a job cleans its folder, copies it there. */
int ep_destination_restore(struct ep_destination *destination, struct ep_notes *notes,
			   struct ep_error *err);
int ep_destination_close(struct ep_destination *destination, struct ep_error *err);

/* Renames the closed file to PATH.TIMESTAMP, and removes the oldest that this call has made if
 * there are more than max_files (0 for no limit). */
int ep_destination_retire(struct ep_destination *destination, uint64_t max_files,
			  struct ep_error *err);
/* Begins another file after that, to be placed in its turn. */
int ep_destination_renew(struct ep_destination *destination, struct ep_error *err);

/* The name under which the latest file can be found. */
const char *ep_destination_name(const struct ep_destination *destination);
/* Removes a file that was never placed. Accepts a zeroed one. */
void ep_destination_free(struct ep_destination *destination);
