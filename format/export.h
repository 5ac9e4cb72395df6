/* What every writer of another format is given. */
#pragma once
#include <stdio.h>

#include "format/reader.h"

/* All borrowed. The caller opened the reader with `records` and `lines`, and commits the output. */
struct ep_export {
	struct ep_reader *reader;
	struct ep_catalog *catalog;
	FILE *out; /* Failed writes need no check: the commit finds them. */
	const char *out_name;
	/* Whether an item belongs in the output; NULL keeps all. */
	bool (*keep)(void *context, const struct ep_item *item);
	void *context;
	const bool *events; /* By index: whether the event was asked for. NULL for all. */
	int level;	    /* Of compression; 0 for the format's default. */
};

/* ep_reader_next(), without the items that are not kept. */
static inline int ep_export_next(struct ep_export *job, struct ep_item *item, struct ep_error *err)
{
	int got;
	while ((got = ep_reader_next(job->reader, item, err)) > 0 && job->keep &&
	       !job->keep(job->context, item))
		continue;
	return got;
}
