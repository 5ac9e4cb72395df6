#include "format/evp/copy.h"

#include "format/evp/writer.h"

struct copy {
	struct ep_writer *writer;
	const struct ep_recording *recording;
	size_t run;
};

static int end_runs_before(struct copy *copy, size_t run, struct ep_error *err)
{
	for (; copy->run < run; copy->run++)
		if (!copy->recording->runs.items[copy->run].filtered_out &&
		    ep_writer_end_run(copy->writer, &copy->recording->runs.items[copy->run], err) <
			    0)
			return -1;
	return 0;
}

static int copy_item(struct copy *copy, const struct ep_item *item, struct ep_error *err)
{
	if (end_runs_before(copy, item->run, err) < 0)
		return -1;
	if (item->kind == EP_ITEM_SAMPLE)
		return ep_writer_add_sample(copy->writer, item->sample, err);
	if (item->kind == EP_ITEM_RECORD)
		return ep_writer_add_record(copy->writer, &item->record, err);
	return ep_writer_add_counts(copy->writer, item->counts, err);
}

static int copy_all(struct copy *copy, struct ep_export *job, struct ep_error *err)
{
	const struct ep_recording *recording = copy->recording;
	struct ep_item item;
	int got;
	while ((got = ep_reader_next(job->reader, &item, err)) > 0)
		if (copy_item(copy, &item, err) < 0)
			return -1;
	if (got < 0 || end_runs_before(copy, recording->runs.count, err) < 0)
		return -1;

	EP_AUTO_FREE uint64_t *lost = ep_alloc_zeroed(recording->totals.count, sizeof(*lost));
	for (size_t i = 0; i < recording->totals.count; i++)
		lost[i] = ep_export_wants(job, i) ? recording->totals.items[i].lost : 0;
	struct ep_writer_ending ending = { lost,
					   EP_MAX(recording->state, recording->source_state) };
	return ep_writer_finish(copy->writer, &ending, err);
}

int ep_evp_copy_to(struct ep_export *job, int fd, struct ep_error *err)
{
	struct copy copy = { .recording = ep_reader_recording(job->reader) };
	struct ep_writer_options options = {
		.fd = fd,
		.name = job->out_name,
		.level = job->level,
		.header = &copy.recording->header,
		.evlist = &copy.recording->evlist,
		.catalog = job->catalog,
	};
	copy.writer = ep_writer_open(&options, err);
	int status = copy.writer ? copy_all(&copy, job, err) : -1;
	ep_writer_free(copy.writer);
	return status;
}

int ep_evp_copy(struct ep_export *job, struct ep_error *err)
{
	return ep_evp_copy_to(job, fileno(job->out), err);
}
