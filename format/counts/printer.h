/* Prints readings as they come, whether from the kernel or from a file, so both look the same. */
#pragma once
#include "format/reader.h"
#include "lib/stat/options.h"

struct ep_counts_printer;

/* Borrows everything. Failed writes are left in the stream's error flag. */
struct ep_counts_printer *ep_counts_printer_new(const struct ep_header *header,
						const struct ep_evlist *evlist,
						const struct ep_counts_options *options, FILE *out);
/* Prints an interval at once. run is needed only with a run's final reading. */
int ep_counts_printer_add(struct ep_counts_printer *printer, const struct ep_counts *counts,
			  const struct ep_run *run, struct ep_error *err);
/* Prints the totals: the mean, if there were several runs. */
int ep_counts_printer_finish(struct ep_counts_printer *printer, struct ep_error *err);
void ep_counts_printer_free(struct ep_counts_printer *printer); /* Accepts NULL. */

/* Reads a file that `stat` made to its end, and prints it. name is for messages. */
int ep_counts_report(struct ep_reader *reader, const char *name,
		     const struct ep_counts_options *options, FILE *out, struct ep_error *err);
