/* The file that is being written, and with --switch-output those that follow it. */
#pragma once
#include "format/evp/writer.h"
#include "record/store/output/destination.h"

/* Zero is one file of any size. */
struct ep_file_options {
	int level; /* zstd's. */
	bool switches;
	uint64_t switch_size, max_files;
	uint64_t max_size; /* Of all the files together. */
};

/* Of the files that have been finished. */
struct ep_file_totals {
	struct ep_writer_stats written;
	uint64_t lost, files;
};

struct ep_files {
	/* Set by the caller. The pointers are borrowed, and the catalog is NULL if verbatim. */
	struct ep_file_options options;
	struct ep_destination *destination;
	struct ep_notes *notes;
	const struct ep_evlist *evlist;
	const struct ep_catalog *catalog;
	struct ep_header *header; /* Its times move on with each file. */

	/* Zero at first: */
	struct ep_writer *writer;
	ep_u64_vec lost;      /* By event, in this file. */
	uint64_t start_bytes; /* They do not count towards switch_size. */
	struct ep_file_totals totals;
	bool has_failed; /* Set by the caller, which then writes nothing more. */
};

int ep_files_begin(struct ep_files *files, struct ep_error *err);
void ep_files_add_losses(struct ep_files *files, const ep_u64_vec *lost);
int ep_files_end_run(struct ep_files *files, struct ep_run run, struct ep_error *err);
/* Completes and closes the file. */
int ep_files_finish(struct ep_files *files, struct ep_error *err);
/* After that, begins the next one at this time by the samples' clock. */
int ep_files_begin_next(struct ep_files *files, uint64_t time, struct ep_error *err);
void ep_files_free(struct ep_files *files);

/* What the file has so far does not count towards the size at which it is switched. */
void ep_files_discount_start(struct ep_files *files);
/* Bytes left until the file should be switched, and until recording should stop. */
uint64_t ep_files_room_to_switch(const struct ep_files *files);
uint64_t ep_files_room_to_stop(const struct ep_files *files);
