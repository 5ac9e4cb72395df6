/* Writes an .evp file (docs/format.md) to a file or a pipe. It never seeks. */
#pragma once
#include "lib/event/counts.h"
#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "lib/profile/recording.h"

#define EP_EVP_DEFAULT_LEVEL 6
#define EP_EVP_MAX_LEVEL 22

/* Pointers are borrowed until the writer is freed. */
struct ep_writer_options {
	int fd;		  /* The caller closes it, and checks that. */
	const char *name; /* For messages. */
	int level;	  /* zstd's; 0 for the default. */
	const struct ep_header *header;
	const struct ep_evlist *evlist;
	const struct ep_catalog
		*catalog; /* Only what samples use is written. NULL if there are none. */
};

struct ep_writer; /* Use it from one thread at a time. */

/* Writes the start of the file. On failure returns NULL and fills *err. */
struct ep_writer *ep_writer_open(const struct ep_writer_options *options, struct ep_error *err);
void ep_writer_free(struct ep_writer *writer); /* Accepts NULL. Writes nothing. */

/* The calls below return 0, or -1 with *err filled. After a failure the file is readable up to its
 * last whole block, and the writer can only be freed. They write a block whenever one is full. */

/* Packed: resolved samples and the other records, in time order. */
int ep_writer_add_sample(struct ep_writer *writer, const struct ep_sample *sample,
			 struct ep_error *err);
int ep_writer_add_record(struct ep_writer *writer, const struct ep_record *record,
			 struct ep_error *err);
/* Verbatim: whole records as they left the rings, with their FINISHED_ROUNDs. A file is either
 * packed or verbatim. */
int ep_writer_add_verbatim(struct ep_writer *writer, struct ep_bytes records, struct ep_error *err);
/* They go to the current run, whatever counts->run says. */
int ep_writer_add_counts(struct ep_writer *writer, const struct ep_counts *counts,
			 struct ep_error *err);

/* Writes all that was added, so that it survives a kill. Call it at least once a second. */
int ep_writer_flush(struct ep_writer *writer, struct ep_error *err);
/* Writes the event table again. Call it after IDs were added, before their samples. */
int ep_writer_update_events(struct ep_writer *writer, struct ep_error *err);
/* Writes the header again, for a change that a reader needs before the file's end. */
int ep_writer_update_header(struct ep_writer *writer, struct ep_error *err);
/* Writes the lines and late names of the frames used so far, and the attachments, and forgets the
 * catalog's numbers. Call it before the catalog is started afresh. */
int ep_writer_restart_tables(struct ep_writer *writer, struct ep_error *err);
/* What is added afterwards belongs to the next run. */
int ep_writer_end_run(struct ep_writer *writer, const struct ep_run *run, struct ep_error *err);

struct ep_writer_ending {
	const uint64_t *lost;		 /* By event, over all runs; NULL for none. */
	enum ep_file_state source_state; /* For a conversion: the state of its input. */
};

/* The file will get no end block, and so read as truncated. */
void ep_writer_cut_short(struct ep_writer *writer);
/* Writes lines, late names and attachments, the event table again, and the end block. */
int ep_writer_finish(struct ep_writer *writer, const struct ep_writer_ending *ending,
		     struct ep_error *err);

struct ep_writer_stats {
	uint64_t bytes; /* Written so far. */
	uint64_t samples;
	uint64_t stacks[EP_STACK_STATES]; /* Packed samples, by the state of their stack. */
};

struct ep_writer_stats ep_writer_stats(const struct ep_writer *writer);
