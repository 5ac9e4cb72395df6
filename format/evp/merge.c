#include "format/evp/merge.h"

#include <errno.h>

#include "format/evp/copy.h"
#include "format/evp/merged_events.h"
#include "format/evp/meta.h"
#include "format/evp/writer.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/profile/labels.h"
#include "lib/profile/merge.h"

struct merging {
	struct ep_inputs *inputs;
	struct ep_merged_file out;
	struct ep_writer *writer;
	struct ep_header header; /* The first input's, less what the others do not share. */
	struct ep_merged_events events;
	struct ep_catalog catalog;
	struct ep_merger merger;
	ep_u64_vec lost;
	uint64_t end_time; /* Of the samples so far. */
	size_t runs;
	enum ep_file_state state, source_state;

	/* Of the input at hand: */
	const struct ep_recording *recording;
	struct ep_catalog_numbers numbers;
	uint64_t time_shift;
	size_t ended_runs;
	ep_u32_vec branch_frames;
	ep_buffer record;
	struct ep_counts counts;
};

static void forget_unless_same(char **kept, const char *other)
{
	if (!*kept || (other && strcmp(*kept, other) == 0))
		return;
	free(*kept);
	*kept = NULL;
}

static int add_header(struct merging *m, const char *name, struct ep_error *err)
{
	const struct ep_header *more = &m->recording->header;
	struct ep_header *header = &m->header;
	if (!m->writer)
		ep_header_copy(header, more);
	header->series = 0;
	if (header->counts_only != more->counts_only)
		return ep_fail(err, EP_ERR_FORMAT, 0, "merge each kind by itself",
			       "%s holds %s, and the files before it do not", name,
			       more->counts_only ? "counts" : "samples");
	if (header->big_endian != more->big_endian)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "merge each kind by itself",
			       "%s has another byte order than the files before it", name);
	forget_unless_same(&header->hostname, more->hostname);
	forget_unless_same(&header->kernel_release, more->kernel_release);
	forget_unless_same(&header->cpu_model, more->cpu_model);
	forget_unless_same(&header->machine, more->machine);
	ep_labels_intersect(&header->labels, &more->labels);
	return 0;
}

static int end_run(struct merging *m, size_t number, struct ep_error *err)
{
	struct ep_run run = m->recording->runs.items[number];
	EP_CLEANUP(ep_header_free) struct ep_header origin = { 0 };
	ep_header_copy(&origin, ep_run_header(m->recording, number));
	ep_vec_for(step, &origin.clock_steps)
		step->time += m->time_shift;
	origin.started_clock_ns += origin.started_clock_ns ? m->time_shift : 0;
	run.origin = &origin;
	run.events = (ep_u32_vec){ 0 };
	ep_vec_for(evsel, &m->recording->evlist.evsels)
		if (ep_run_has_event(&m->recording->runs.items[number], (*evsel)->index))
			ep_vec_push(&run.events, ep_merged_event(&m->events, *evsel)->index);
	int status = ep_writer_end_run(m->writer, &run, err);
	ep_vec_free(&run.events);
	m->runs++;
	return status;
}

static int end_runs_before(struct merging *m, size_t run, struct ep_error *err)
{
	for (; m->ended_runs < run; m->ended_runs++)
		if (!m->recording->runs.items[m->ended_runs].filtered_out &&
		    end_run(m, m->ended_runs, err) < 0)
			return -1;
	return 0;
}

static int add_sample(struct merging *m, struct ep_sample sample, const struct ep_catalog *catalog,
		      struct ep_error *err)
{
	sample.id = ep_merged_id(&m->events, sample.evsel, sample.id);
	sample.evsel = ep_merged_event(&m->events, sample.evsel);
	sample.fields &= ~(uint64_t)EP_UNMERGED_FIELDS;
	sample.stream_id = 0;
	sample.time += sample.time ? m->time_shift : 0;
	m->end_time = EP_MAX(m->end_time, sample.time);
	sample.stack = m->numbers.nodes.items[sample.stack];
	sample.comm =
		ep_pool_add_string(&m->catalog.strings, ep_catalog_string(catalog, sample.comm));
	m->branch_frames.count = 0;
	for (size_t i = 0; i < sample.branches.count / EP_WORDS_PER_BRANCH * 2; i++)
		ep_vec_push(&m->branch_frames, m->numbers.frames.items[sample.branch_frames[i]]);
	sample.branch_frames = m->branch_frames.items;
	return ep_writer_add_sample(m->writer, &sample, err);
}

static int add_record(struct merging *m, struct ep_record record, struct ep_error *err)
{
	m->record.count = 0;
	ep_merged_record(&m->events, &m->record, &record, m->time_shift);
	struct ep_cursor c = ep_cursor_over(m->record.items, m->record.count);
	return ep_record_next(&c, &record) ? ep_writer_add_record(m->writer, &record, err) : 0;
}

static int add_counts(struct merging *m, const struct ep_counts *counts, struct ep_error *err)
{
	m->counts.values.count = 0;
	m->counts.elapsed_ns = counts->elapsed_ns;
	m->counts.final = counts->final;
	ep_vec_for(count, &counts->values)
		ep_vec_push(&m->counts.values, *count)->evsel =
			ep_merged_event(&m->events, m->recording->evlist.evsels.items[count->evsel])
				->index;
	return ep_writer_add_counts(m->writer, &m->counts, err);
}

static int add_item(struct merging *m, const struct ep_item *item, const struct ep_catalog *catalog,
		    struct ep_error *err)
{
	if (end_runs_before(m, item->run, err) < 0)
		return -1;
	if (item->kind == EP_ITEM_SAMPLE)
		return add_sample(m, *item->sample, catalog, err);
	return item->kind == EP_ITEM_RECORD ? add_record(m, item->record, err)
					    : add_counts(m, item->counts, err);
}

static int start_writing(struct merging *m, bool has_new_events, struct ep_error *err)
{
	if (m->writer)
		return has_new_events ? ep_writer_update_events(m->writer, err) : 0;
	m->writer = ep_writer_open(&(struct ep_writer_options){ m->out.fd, m->out.name,
								m->out.level, &m->header,
								&m->events.evlist, &m->catalog },
				   err);
	return m->writer ? 0 : -1;
}

/* Its catalog is complete. */
static int add_packed(struct merging *m, struct ep_reader *reader, const struct ep_catalog *catalog,
		      const char *name, struct ep_error *err)
{
	const struct ep_recording *recording = m->recording = ep_reader_recording(reader);
	size_t events = m->events.evlist.evsels.count;
	if (add_header(m, name, err) < 0 ||
	    ep_merged_events_add(&m->events, &recording->evlist, err) < 0 ||
	    start_writing(m, m->events.evlist.evsels.count > events, err) < 0)
		return -1;
	ep_merger_add_catalog(&m->merger, catalog, &m->numbers);
	/* Clocks start at each boot, so the files are laid end to end. */
	m->time_shift = m->end_time ? m->end_time + EP_NS_PER_MS - recording->first_time : 0;
	m->ended_runs = 0;
	int got;
	for (struct ep_item item; (got = ep_reader_next(reader, &item, err)) > 0;)
		if (add_item(m, &item, catalog, err) < 0)
			return -1;
	ep_vec_for(evsel, &recording->evlist.evsels) {
		uint64_t *lost = ep_vec_at(&m->lost, ep_merged_event(&m->events, *evsel)->index);
		*lost = ep_add_saturating(*lost, recording->totals.items[(*evsel)->index].lost);
	}
	return got < 0 ? -1 : end_runs_before(m, recording->runs.count, err);
}

/* Its stacks and lines are known only at its end, so it is packed first. */
static int add_through_copy(struct merging *m, struct ep_export job, struct ep_error *err)
{
	EP_AUTO_CLOSE int fd = ep_open_temporary();
	if (fd < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "set TMPDIR to a directory with room",
			       "cannot make a temporary file");
	EP_AUTO_FREE char *path = ep_format("/proc/self/fd/%d", fd);
	const char *name = job.out_name;
	job.out_name = EP_TEMPORARY_NAME;
	job.level = 1;
	if (ep_evp_copy_to(&job, fd, err) < 0)
		return -1;
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader = ep_reader_open(
		path, &catalog,
		&(struct ep_reader_options){ .records = true, .keeps_heap_log = true }, err);
	int status = reader ? add_packed(m, reader, &catalog, name, err) : -1;
	ep_reader_free(reader);
	return status;
}

static int add_input(struct merging *m, const struct ep_file_series *series, struct ep_error *err)
{
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader_options options = { .records = true,
					     .lines = true,
					     .keeps_heap_log = true };
	struct ep_reader *reader = ep_inputs_open(m->inputs, series, &catalog, options, err);
	if (!reader)
		return -1;
	const struct ep_recording *recording = ep_reader_recording(reader);
	const char *name = ep_input_name(series->paths.items[0]);
	struct ep_export job = { .reader = reader, .catalog = &catalog, .out_name = name };
	int status = recording->verbatim || recording->files
			     ? add_through_copy(m, job, err)
			     : add_packed(m, reader, &catalog, name, err);
	if (status == 0 && recording->state != EP_FILE_COMPLETE)
		ep_note(&m->inputs->notes, "%s is %s; this has what could be recovered of it", name,
			ep_file_state_name(recording->state));
	m->state = EP_MAX(m->state, recording->state);
	m->source_state = EP_MAX(m->source_state, recording->source_state);
	ep_inputs_note_omissions(m->inputs);
	ep_inputs_close(m->inputs);
	return status;
}

static void free_merging(struct merging *m)
{
	ep_writer_free(m->writer);
	ep_merger_finish(&m->merger);
	ep_catalog_free(&m->catalog);
	ep_header_free(&m->header);
	ep_merged_events_free(&m->events);
	ep_vec_free(&m->lost);
	ep_catalog_numbers_free(&m->numbers);
	ep_vec_free(&m->branch_frames);
	ep_buffer_free(&m->record);
	ep_vec_free(&m->counts.values);
}

int ep_evp_merge(struct ep_inputs *inputs, struct ep_merged_file out, struct ep_error *err)
{
	EP_CLEANUP(free_merging) struct merging m = { inputs, out, .merger.catalog = &m.catalog };
	ep_catalog_init(&m.catalog);
	ep_vec_for(series, &inputs->recordings)
		if (add_input(&m, series, err) < 0)
			return -1;
	if (!m.runs)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "'evprof info' shows each run's labels",
			       "no run matches --labels");
	struct ep_writer_ending ending = { m.lost.items, EP_MAX(m.state, m.source_state) };
	return ep_writer_finish(m.writer, &ending, err) < 0 ? -1 : (int)m.state;
}
