/* libevprof: reads the samples and call stacks of evprof recordings and perf.data files.
 *
 * Build with `pkg-config --cflags --libs evprof`.
 *
 * The library makes every struct below but the options, and hands it out by pointer. Later versions
 * may add members at the end of any struct and values to any enum, and change nothing else.
 * Strings are never NULL: an unknown one is empty. They hold whatever bytes were recorded, so
 * escape them before they reach a terminal or a page.
 *
 * Use a recording from one thread at a time; different recordings share nothing. If memory runs
 * out, the library says so on stderr and ends the process. */
#ifndef EVPROF_H
#define EVPROF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Of the library in use, such as "0.1.0". */
const char *evprof_version(void);

enum evprof_error_kind {
	EVPROF_ERROR_SYSTEM = 1,
	EVPROF_ERROR_ARGUMENT,
	EVPROF_ERROR_NOT_FOUND,
	EVPROF_ERROR_PERMISSION,
	EVPROF_ERROR_FORMAT,	  /* It is no recording, or nothing in it can be recovered. */
	EVPROF_ERROR_UNSUPPORTED, /* It, or an option, needs a newer library. */
	EVPROF_ERROR_LIMIT,
};

struct evprof_error {
	enum evprof_error_kind kind;
	int os_errno;	    /* 0 unless a system call failed. */
	const char *cause;  /* What failed, on what. */
	const char *remedy; /* What the user can try. */
};

/* A function that fails stores a new error in *error, unless error is NULL. The caller frees it. */
void evprof_error_free(struct evprof_error *error); /* Accepts NULL. */

/* Start from EVPROF_OPTIONS_INIT. Zero is each member's default. */
struct evprof_options {
	size_t size; /* Of this struct, as the caller was compiled. */
	const char
		*symfs; /* perf.data and --raw recordings: look for binaries under this folder. */
};

#define EVPROF_OPTIONS_INIT                         \
	{                                           \
		sizeof(struct evprof_options), NULL \
	}

struct evprof_recording; /* Opaque. */

/* Tells the format by content; "-" is stdin. options may be NULL. Returns NULL on failure. */
struct evprof_recording *evprof_open(const char *path, const struct evprof_options *options,
				     struct evprof_error **error);
/* Ends the life of every string and struct that came from it, errors aside. Accepts NULL. */
void evprof_close(struct evprof_recording *recording);

enum evprof_file_state {
	EVPROF_FILE_COMPLETE,
	EVPROF_FILE_TRUNCATED,
	EVPROF_FILE_DAMAGED,
};

struct evprof_info {
	enum evprof_file_state state; /* Final once evprof_next() has returned 0. */
	const char *format;	      /* "evp" or "perf.data" */
	const char *recorder, *hostname, *kernel_release, *machine;
	const char *const *command; /* Ends with NULL. Empty if the recorder attached. */
	uint32_t events, runs;
};

const struct evprof_info *evprof_get_info(struct evprof_recording *recording);

struct evprof_event {
	const char *name;
	uint32_t type; /* As in struct perf_event_attr. */
	uint64_t config;
	bool period_is_time; /* In nanoseconds. */
	/* Final once evprof_next() has returned 0. Each call brings them up to date. */
	uint64_t samples, period, lost;
	int64_t value;	       /* The period with its sign. A negative one's `period` is 0. */
	const char *unit;      /* "ns", "bytes", "count" or the event's own, */
	double scale;	       /* and what a value is multiplied by to be in that unit. */
	const char *kind;      /* "point", "interval" or "change" */
	const char *precision; /* "sampled", "exact" or "unknown" */
	bool losses_unknown;   /* The file cannot tell of losses, so `lost` means nothing. */
};

/* NULL past the last. */
const struct evprof_event *evprof_get_event(struct evprof_recording *recording, uint32_t index);

enum evprof_stack_state {
	EVPROF_STACK_COMPLETE,
	EVPROF_STACK_TRUNCATED, /* Outer callers were out of reach. */
	EVPROF_STACK_BROKEN,	/* A frame could not be unwound. */
	EVPROF_STACK_ABSENT,	/* No callers were recorded. */
	EVPROF_STACK_DAMAGED,	/* The callers were in a damaged part of the file. */
};

/* What was not recorded is 0. */
struct evprof_sample {
	uint32_t event, run; /* Indices. */
	uint32_t pid, tid, cpu;
	const char *comm;
	uint64_t time;	 /* Nanoseconds. */
	uint64_t period; /* Its weight, in the event's unit. */
	uint64_t ip, addr;
	uint32_t stack; /* Equal numbers mean equal stacks, so one can sum by it. */
	enum evprof_stack_state stack_state;
	uint64_t count; /* How many samples it sums: 1, but for pprof files and folded stacks. */
	int64_t value;	/* The period with its sign. A negative one's `period` is 0. */
};

/* Returns 1 with the next sample in time order, 0 at the end, or -1 on failure. *sample lasts until
 * the next call. Damage is no failure: reading goes on, and the file's state tells of it. */
int evprof_next(struct evprof_recording *recording, const struct evprof_sample **sample,
		struct evprof_error **error);

struct evprof_frame {
	const char *function; /* Its name, or else "libz.so+0x1a40" or "[unknown]". */
	const char *object;   /* As reports name it: "libz.so". */
	const char *path;     /* The object's, on the machine that was recorded. */
	const char *file;     /* Source. */
	uint32_t line;
	uint64_t address; /* Inside the object. In a caller, inside the call instruction. */
	bool inlined;	  /* Into the frame that follows. */
	bool in_kernel;
};

/* A sample's frames, the innermost at depth 0, inlined calls included. NULL past the outermost, and
 * for a number that is no stack. The struct lasts until the next call; its strings stay.
 *
 * For perf.data and --raw recordings this looks lines up in the binaries, which is much cheaper for
 * all stacks at the end than for each sample as it comes. */
const struct evprof_frame *evprof_get_frame(struct evprof_recording *recording, uint32_t stack,
					    size_t depth);

/* What did not stop the reading but a user should hear, such as a missing binary. NULL past the
 * last. */
const char *evprof_get_note(struct evprof_recording *recording, size_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
