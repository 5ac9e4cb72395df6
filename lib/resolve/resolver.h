/* Follows processes through the kernel's records, in time order, and gives each sample
 * its command name and a stack in the catalog. The recorder runs it live; the reader runs it on
 * verbatim input. */
#pragma once
#include "lib/base/progress.h"
#include "lib/event/build.h"
#include "lib/profile/bundle.h"
#include "lib/profile/catalog.h"
#include "lib/symbol/dso/dsos.h"

/* All borrowed. */
struct ep_resolver_options {
	const struct ep_evlist *evlist;
	struct ep_catalog *catalog;
	struct ep_dsos *dsos;
	const char *machine;	/* The recording's `uname -m`. */
	uint32_t max_callchain; /* Its kernel.perf_event_max_stack; 0 for the usual 127. */
	bool live;    /* Opens mapped files as their records arrive, before they can be deleted. */
	bool bundles; /* Samples may come in bundles. See ep_resolver_can_bundle(). */
	bool keeps_records; /* For ep_resolver_describe(). */
};

/* What the resolver gives back: a sample, a bundle, or else a record of another type. */
struct ep_resolved {
	struct ep_sample *sample; /* The caller may change it. */
	struct ep_bundle *bundle; /* Likewise. */
	struct ep_record record;
};

struct ep_resolver; /* Use it from one thread at a time. */

/* Whether these events' samples can be resolved in any order, and one by one from their callchains.
 */
bool ep_resolver_can_bundle(const struct ep_evlist *evlist);

struct ep_resolver *ep_resolver_new(const struct ep_resolver_options *options);
void ep_resolver_free(struct ep_resolver *resolver); /* Accepts NULL. */

/* Takes over a buffer of whole records, as ep_order_add() does. Returns false if it ended in
 * something that is not a record. */
bool ep_resolver_add(struct ep_resolver *resolver, ep_buffer *records);
/* Instead of that, for a caller that orders the records itself. The first is for each record but a
 * sample as soon as it arrives, and the second for every record in its turn. */
void ep_resolver_preview(struct ep_resolver *resolver, const struct ep_record *record);
void ep_resolver_take(struct ep_resolver *resolver, const struct ep_record *record);
/* At the end of the input, or of a run: lets all that is held back go. */
void ep_resolver_flush(struct ep_resolver *resolver);
/* Call it until false after adding, taking or flushing. What it gives lasts until the next call.
 * A sample that reads counters comes back once for each that rose, weighing the rise. One whose
 * user stack was deferred comes back when that arrives. */
bool ep_resolver_next(struct ep_resolver *resolver, struct ep_resolved *out);
/* Resolves one sample out of turn, by the mappings as they are now. NULL if it is malformed. */
struct ep_sample *ep_resolver_resolve(struct ep_resolver *resolver, const struct ep_record *sample);

/* See ep_machine_confirm(). */
bool ep_resolver_confirm(struct ep_resolver *resolver, const struct ep_mmap_record *mmap);

/* Makes records for the threads, mappings, BPF programs and cgroups that exist now. */
void ep_resolver_describe(const struct ep_resolver *resolver, ep_buffer *records);

/* Samples and records that were dropped: malformed, or with an ID that is no event's. */
uint64_t ep_resolver_rejected(const struct ep_resolver *resolver);

/* Gives the frames added since the last call their late names (JIT), and if asked their lines and
 * inlined calls. Also brings each object's `problem` up to date. */
void ep_resolver_finish_frames(struct ep_resolver *resolver, bool with_lines,
			       struct ep_progress *progress);
/* The object behind a catalog entry that this resolver added, else NULL. */
struct ep_dso *ep_resolver_dso(const struct ep_resolver *resolver, uint32_t object);

/* The memory that the catalog and its indexes here hold, or are about to. */
size_t ep_resolver_table_bytes(const struct ep_resolver *resolver);
/* Empties the catalog and starts it afresh, and sweeps the objects (ep_dsos_sweep()). Processes and
 * their mappings stay known. `now` is the time of the last record. */
void ep_resolver_restart(struct ep_resolver *resolver, uint64_t now, bool short_of_memory);
