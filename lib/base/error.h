/* Errors and warnings are values. Modules fill them in; only a command prints them. */
#pragma once
#include "lib/base/util.h"
#include "lib/base/vec.h"

enum ep_error_kind {
	EP_ERR_USAGE = 1, /* The command line is wrong. */
	EP_ERR_SYSTEM,
	EP_ERR_PERMISSION,
	EP_ERR_NOT_FOUND,
	EP_ERR_UNSUPPORTED, /* By this kernel, machine, build or version. */
	EP_ERR_FORMAT,	    /* The input is not what it should be. */
	EP_ERR_LIMIT,
};

struct ep_error {
	enum ep_error_kind kind; /* Code and tests branch on this, not on the text. */
	int os_errno;		 /* 0 unless a system call failed. Its text is printed too. */
	char cause[1024];	 /* What failed, on what, with the values seen. */
	char remedy[512];	 /* What the user can try next; may be empty. */
};

void ep_error_set(struct ep_error *err, enum ep_error_kind kind, int os_errno, const char *remedy,
		  const char *format, ...) EP_PRINTF(5);
/* Fills *err without allocating, and yields -1. remedy is copied, and may be NULL. */
#define ep_fail(err, kind, os_errno, remedy, ...) \
	(ep_error_set(err, kind, os_errno, remedy, __VA_ARGS__), ep_failure())

static inline int ep_failure(void)
{
	return -1;
}

/* Puts "CONTEXT: " before the cause, and returns -1. */
int ep_error_prefix(struct ep_error *err, const char *format, ...) EP_PRINTF(2);

/* One line on stderr: "evprof: CAUSE: ERRNO TEXT; REMEDY". */
void ep_error_print(const struct ep_error *err);
/* One line on stderr, after "evprof: ", made safe for a terminal. */
void ep_say(const char *format, ...) EP_PRINTF(1);

/* Things that did not stop the job but that the user should hear: a fallback, a missing binary.
 * Zero is empty. Use it from one thread at a time. */
struct ep_notes {
	ep_string_vec lines;
	size_t printed;
	size_t left_out; /* Lines past EP_MAX_NOTES. */
};

#define EP_MAX_NOTES 1000

/* Adds one line, unless it is there already. notes may be NULL. */
void ep_note(struct ep_notes *notes, const char *format, ...) EP_PRINTF(2);
/* Says the lines that were added since the last call. */
void ep_notes_print(struct ep_notes *notes);
void ep_notes_free(struct ep_notes *notes);
