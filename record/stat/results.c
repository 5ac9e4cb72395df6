#include "record/stat/results.h"

#include <unistd.h>

/* A log is written in place, so that it can be followed, and survives a kill. */
static bool is_log(const struct ep_stat_settings *settings)
{
	return settings->output && (settings->append || settings->interval_ns) &&
	       !ep_path_is_stream(settings->output);
}

int ep_stat_output_open(struct ep_output *output, const struct ep_stat_settings *settings,
			const ep_string_vec *inputs, struct ep_error *err)
{
	struct ep_output_options options = { settings->output, inputs, settings->command,
					     is_log(settings) ? EP_OUTPUT_LOG : EP_OUTPUT_WHOLE };
	return settings->output ? ep_output_open(output, &options, err) : 0;
}

int ep_stat_output_commit(struct ep_output *output, struct ep_error *err)
{
	if (output->stream)
		return ep_output_commit(output, err);
	return ferror(stderr) ? ep_fail_write(err, "standard error") : 0;
}

int ep_stat_results_open(struct ep_stat_results *results, const struct ep_stat_settings *settings,
			 const struct ep_header *header, const struct ep_evlist *evlist,
			 struct ep_error *err)
{
	*results = (struct ep_stat_results){ settings, header, evlist };
	if (settings->file &&
	    ep_destination_open(&results->destination, settings->file, settings->command, err) < 0)
		return -1;
	return ep_stat_output_open(&results->output, settings, NULL, err);
}

static int begin(struct ep_stat_results *results, struct ep_error *err)
{
	const struct ep_stat_settings *settings = results->settings;
	const struct ep_header *header = results->header;
	const struct ep_evlist *evlist = results->evlist;
	results->has_begun = true;
	if (is_log(settings) && !settings->append && ftruncate(results->output.fd, 0) < 0)
		return ep_fail_write(err, settings->output);
	/* Whatever reads the pipe will print them. */
	if (settings->output || !(settings->quiet || results->destination.is_stdout))
		results->printer = ep_counts_printer_new(header, evlist, &settings->counts,
							 ep_stat_output_stream(&results->output));
	if (!settings->file)
		return 0;
	results->writer = ep_writer_open(&(struct ep_writer_options){ .fd = results->destination.fd,
								      .name = settings->file,
								      .header = header,
								      .evlist = evlist },
					 err);
	return results->writer ? ep_destination_place(&results->destination, err) : -1;
}

static int store(struct ep_stat_results *results, const struct ep_counts *counts,
		 const struct ep_run *run, struct ep_error *err)
{
	if (!results->writer ||
	    (ep_writer_add_counts(results->writer, counts, err) == 0 &&
	     (!counts->final || ep_writer_end_run(results->writer, run, err) == 0)))
		return 0;
	ep_writer_free(results->writer);
	results->writer = NULL;
	return -1;
}

int ep_stat_results_add(struct ep_stat_results *results, const struct ep_counts *counts,
			const struct ep_run *run, struct ep_error *err)
{
	if (!results->has_begun && begin(results, err) < 0)
		return -1;
	if (results->printer && ep_counts_printer_add(results->printer, counts, run, err) < 0)
		return -1;
	if (ferror(ep_stat_output_stream(&results->output)))
		return ep_fail_write(err, results->settings->output ?: "standard error");
	return store(results, counts, run, err);
}

int ep_stat_results_finish(struct ep_stat_results *results, struct ep_error *err)
{
	bool unstored =
		results->writer &&
		(ep_writer_finish(results->writer, &(struct ep_writer_ending){ 0 }, err) < 0 ||
		 ep_destination_restore(&results->destination, NULL, err) < 0 ||
		 ep_destination_close(&results->destination, err) < 0);
	bool unprinted = results->printer && (ep_counts_printer_finish(results->printer, err) < 0 ||
					      ep_stat_output_commit(&results->output, err) < 0);
	return unstored || unprinted ? -1 : 0;
}

void ep_stat_results_free(struct ep_stat_results *results)
{
	ep_counts_printer_free(results->printer);
	ep_writer_free(results->writer);
	ep_destination_free(&results->destination);
	ep_output_discard(&results->output);
}
