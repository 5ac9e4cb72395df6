/* Where readings go: to the printer, and for `stat record` to a file too. */
#pragma once
#include "format/counts/printer.h"
#include "format/evp/writer.h"
#include "lib/base/output.h"
#include "record/stat/settings.h"
#include "record/store/output/destination.h"

/* Stands for stderr if the settings name no output. inputs may be NULL. */
int ep_stat_output_open(struct ep_output *output, const struct ep_stat_settings *settings,
			const ep_string_vec *inputs, struct ep_error *err);
static inline FILE *ep_stat_output_stream(const struct ep_output *output)
{
	return output->stream ?: stderr;
}
int ep_stat_output_commit(struct ep_output *output, struct ep_error *err);

/* Zero is closed. */
struct ep_stat_results {
	const struct ep_stat_settings *settings;
	const struct ep_header *header;
	const struct ep_evlist *evlist;
	bool has_begun;
	struct ep_output output;
	struct ep_counts_printer *printer;
	struct ep_destination destination;
	struct ep_writer *writer;
};

/* Finds out that the outputs can be written. Earlier files stay until the first reading, by when
 * the header and the evlist, which are borrowed, must be complete. */
int ep_stat_results_open(struct ep_stat_results *results, const struct ep_stat_settings *settings,
			 const struct ep_header *header, const struct ep_evlist *evlist,
			 struct ep_error *err);
/* run goes with the final reading. */
int ep_stat_results_add(struct ep_stat_results *results, const struct ep_counts *counts,
			const struct ep_run *run, struct ep_error *err);
int ep_stat_results_finish(struct ep_stat_results *results, struct ep_error *err);
void ep_stat_results_free(struct ep_stat_results *results);
