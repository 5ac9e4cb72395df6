/* Adds names and lines to the frames of a finished recording, from files found by their ID. */
#pragma once
#include "lib/base/progress.h"
#include "lib/profile/catalog.h"
#include "lib/symbol/dso/dsos.h"

/* Pointers are borrowed, and may be NULL. */
struct ep_symbolize_options {
	const struct ep_symbol_paths *paths;
	uint64_t recorded_at_ns; /* By the wall clock. */
	const char *hostname;
	const char *kernel_release; /* The recording's. */
	bool no_lines;
	bool keeps_misses_quiet; /* No note lists the objects that still lack names. */
	struct ep_notes *notes;
	struct ep_progress *progress;
};

/* Counts frames: distinct addresses, not samples. */
struct ep_frame_counts {
	uint64_t all, named, with_lines;
};

struct ep_frame_counts ep_catalog_count_frames(const struct ep_catalog *catalog);

/* Takes nothing away: an object whose files are not found keeps what it has. */
void ep_catalog_symbolize(struct ep_catalog *catalog, const struct ep_symbolize_options *options);
