#include "format/counts/printer.h"

#include "format/counts/table.h"

struct run_sums {
	struct ep_figures figures;
	ep_run_vec runs;
};

struct ep_counts_printer {
	const struct ep_counts_options *options;
	FILE *out;
	bool has_intervals;
	size_t lines;
	struct ep_counts_totals totals;
	struct ep_baseline baseline; /* Of the last interval, */
	uint32_t run;		     /* which was in this run. */
	/* A run that failed did other work, so those count only if none succeeded. */
	struct run_sums succeeded, failed;
};

struct ep_counts_printer *ep_counts_printer_new(const struct ep_header *header,
						const struct ep_evlist *evlist,
						const struct ep_counts_options *options, FILE *out)
{
	struct ep_counts_printer *printer = ep_new(struct ep_counts_printer);
	*printer = (struct ep_counts_printer){ options, out, header->interval_ns != 0 };
	ep_counts_totals_init(&printer->totals, header, evlist, options);
	return printer;
}

static void free_sums(struct run_sums *sums)
{
	ep_figures_free(&sums->figures);
	ep_vec_free(&sums->runs);
}

void ep_counts_printer_free(struct ep_counts_printer *printer)
{
	if (!printer)
		return;
	ep_counts_totals_free(&printer->totals);
	ep_baseline_free(&printer->baseline);
	free_sums(&printer->succeeded);
	free_sums(&printer->failed);
	free(printer);
}

/* One write for each table, so that it is not mixed up with the command's own output. */
static int print(struct ep_counts_printer *printer, struct ep_figures *figures,
		 struct ep_counts_table table, struct ep_error *err)
{
	static void (*const layouts[])(const struct ep_counts_table *, ep_buffer *) = {
		[EP_COUNTS_TEXT] = ep_counts_table_text,
		[EP_COUNTS_CSV] = ep_counts_table_csv,
		[EP_COUNTS_JSON_LINES] = ep_counts_table_json,
		[EP_COUNTS_JSON] = ep_counts_table_json,
	};
	if (ep_counts_totals_complete(&printer->totals, figures, err) < 0)
		return -1;
	EP_AUTO_FREE struct ep_metric *metrics = ep_metrics_derive(&printer->totals, figures);
	table.options = printer->options;
	table.totals = &printer->totals;
	table.figures = figures;
	table.metrics = metrics;
	table.lines_before = printer->lines;

	EP_AUTO_BUFFER ep_buffer text = { 0 };
	if (printer->options->layout == EP_COUNTS_JSON && !printer->lines)
		ep_buffer_text(&text, "{\"counts\": [");
	layouts[printer->options->layout](&table, &text);
	fputs(ep_buffer_string(&text), printer->out);
	fflush(printer->out);
	printer->lines += figures->all.count;
	return 0;
}

static int print_interval(struct ep_counts_printer *printer, const struct ep_counts *counts,
			  struct ep_error *err)
{
	if (counts->run != printer->run)
		ep_baseline_free(&printer->baseline);
	printer->run = counts->run;
	EP_CLEANUP(ep_figures_free) struct ep_figures figures = { 0 };
	if (ep_counts_totals_add(&printer->totals, counts, &printer->baseline, &figures, err) < 0)
		return -1;
	return print(printer, &figures,
		     (struct ep_counts_table){ .is_interval = true, .time_ns = counts->elapsed_ns },
		     err);
}

int ep_counts_printer_add(struct ep_counts_printer *printer, const struct ep_counts *counts,
			  const struct ep_run *run, struct ep_error *err)
{
	if (printer->has_intervals && print_interval(printer, counts, err) < 0)
		return -1;
	if (!counts->final)
		return 0;
	struct run_sums *sums = run->exit_status ? &printer->failed : &printer->succeeded;
	ep_vec_push(&sums->runs, *run)->wall_ns = counts->elapsed_ns;
	EP_CLEANUP(ep_baseline_free) struct ep_baseline start = { 0 };
	return ep_counts_totals_add(&printer->totals, counts, &start, &sums->figures, err);
}

int ep_counts_printer_finish(struct ep_counts_printer *printer, struct ep_error *err)
{
	bool wanted = !printer->has_intervals || printer->options->summary;
	struct run_sums *sums =
		printer->succeeded.runs.count ? &printer->succeeded : &printer->failed;
	if (wanted && sums->runs.count &&
	    print(printer, &sums->figures, (struct ep_counts_table){ .runs = &sums->runs }, err) <
		    0)
		return -1;
	if (printer->options->layout == EP_COUNTS_JSON)
		fputs(printer->lines ? "\n]}\n" : "{\"counts\": []}\n", printer->out);
	return 0;
}

static int print_readings(struct ep_reader *reader, struct ep_counts_printer *printer,
			  struct ep_error *err)
{
	const struct ep_recording *recording = ep_reader_recording(reader);
	struct ep_item item;
	int more;
	while ((more = ep_reader_next(reader, &item, err)) > 0) {
		if (item.kind != EP_ITEM_COUNTS)
			continue;
		struct ep_run run = { 0 };
		if (item.run < recording->runs.count)
			run = recording->runs.items[item.run];
		if (ep_counts_printer_add(printer, item.counts, &run, err) < 0)
			return -1;
	}
	return more < 0 ? -1 : ep_counts_printer_finish(printer, err);
}

int ep_counts_report(struct ep_reader *reader, const char *name,
		     const struct ep_counts_options *options, FILE *out, struct ep_error *err)
{
	const struct ep_recording *recording = ep_reader_recording(reader);
	if (!recording->header.counts_only)
		return ep_fail(err, EP_ERR_FORMAT, 0, "read it with 'evprof report'",
			       "%s holds samples, and not counts", name);
	struct ep_counts_printer *printer =
		ep_counts_printer_new(&recording->header, &recording->evlist, options, out);
	int result = print_readings(reader, printer, err);
	if (result < 0)
		ep_error_prefix(err, "%s", name);
	else if (!printer->lines && recording->state == EP_FILE_COMPLETE)
		result = ep_fail(err, EP_ERR_FORMAT, 0, NULL, "%s holds no counts", name);
	ep_counts_printer_free(printer);
	return result;
}
