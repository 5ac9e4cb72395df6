/* The formats that a recording can be written in. */
#pragma once
#include "format/export.h"

#define EP_EXPORT_FORMAT_NAMES \
	"evp|perf|pprof|folded|speedscope|firefox|csv|jsonl|stacks|symbol-order"

enum ep_export_trait {
	EP_EXPORT_RECORDING = 1 << 0, /* evprof reads it back. It is as private as its source. */
	EP_EXPORT_COUNTS = 1 << 1,    /* It can hold what `stat` counted. */
	EP_EXPORT_LINES = 1 << 2,     /* It has source lines or inlined calls. */
	EP_EXPORT_GZIP = 1 << 3,      /* Always gzipped. */
	EP_EXPORT_WEIGHT =
		1 << 4, /* It has one weight, or a default one, for --weight to choose. */
};

struct ep_export_format {
	const char *name;
	const char *endings[5]; /* Of file names. */
	unsigned traits;
	int (*write)(struct ep_export *job, struct ep_error *err);
	const char *sort; /* The keys of the profile that it takes; NULL if it takes the reader. */
};

/* These ignore letter case, and return NULL with a usage error if there is no such format. */
const struct ep_export_format *ep_export_format_named(const char *name, struct ep_error *err);
const struct ep_export_format *ep_export_format_of_path(const char *path, struct ep_error *err);

/* Whether the file is to be gzipped: by its format, or because its name ends in .gz. */
bool ep_export_is_gzipped(const struct ep_export_format *format, const char *path);
