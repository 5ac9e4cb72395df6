/* Where a recording goes. A file is begun under a temporary name, and takes its place only once
 * there is something to record: from then on a kill leaves it readable under its own name. */
#pragma once
#include "record/store/output/rotation.h"

struct ep_destination {
	const char *path; /* Borrowed. */
	int fd;		  /* -1 once closed. */
	bool is_stream;	  /* "-", a device or a FIFO: written directly. */
	bool is_stdout;	  /* So the command must write elsewhere. */
	int lock_fd;
	char *temporary;     /* The file's name until it is placed. */
	bool keep_temporary; /* It could not be placed. */
	struct ep_rotation rotation;
};

/* Refuses a terminal, a path that another recorder is writing, and one whose backup would replace
 * anything but a spare recording. Opening a FIFO waits for its reader. Free it after a failure too.
 * command may be NULL. */
int ep_destination_open(struct ep_destination *destination, const char *path, char *const *command,
			struct ep_error *err);
/* Gives the file its name, keeping an earlier one as PATH.old. After a failure it can still be
 * written, and keeps its temporary name. */
int ep_destination_place(struct ep_destination *destination, struct ep_error *err);
/* The same for a recorder's first file, which with --switch-output resumes the rotation. */
int ep_destination_place_first(struct ep_destination *destination, bool rotates, uint64_t max_files,
			       struct ep_error *err);
/* If the complete file no longer has its name, as when a job cleans its folder, copies it there. */
int ep_destination_restore(struct ep_destination *destination, struct ep_notes *notes,
			   struct ep_error *err);
int ep_destination_close(struct ep_destination *destination, struct ep_error *err);

/* Hands the closed file over to the rotation. */
int ep_destination_retire(struct ep_destination *destination, struct ep_error *err);
/* Begins another file after that, to be placed in its turn. */
int ep_destination_renew(struct ep_destination *destination, struct ep_error *err);

/* The name under which the latest file can be found. */
const char *ep_destination_name(const struct ep_destination *destination);
/* Removes a file that was never placed. Accepts a zeroed one. */
void ep_destination_free(struct ep_destination *destination);
