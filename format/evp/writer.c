#include "format/evp/writer.h"

#include "format/evp/meta.h"
#include "format/evp/packer.h"
#include "lib/base/file.h"
#include "lib/base/output.h"

struct ep_writer {
	struct ep_writer_options options;
	struct ep_block_writer blocks;
	struct ep_definition_writer definitions;
	struct ep_packer packer;
	struct ep_payload verbatim;
	struct ep_block verbatim_block;
	struct ep_payload scratch;
	struct ep_ending ending;
	bool is_cut_short;
	struct ep_writer_stats stats;
};

static int write_scratch(struct ep_writer *writer, enum ep_block_type type, struct ep_error *err)
{
	return ep_block_write(&writer->blocks, (struct ep_block){ type, EP_BLOCK_REQUIRED },
			      &writer->scratch, err);
}

int ep_writer_update_events(struct ep_writer *writer, struct ep_error *err)
{
	ep_put_events(&writer->scratch.bytes, writer->options.evlist);
	return write_scratch(writer, EP_BLOCK_EVENTS, err);
}

int ep_writer_update_header(struct ep_writer *writer, struct ep_error *err)
{
	ep_put_header(&writer->scratch.bytes, writer->options.header);
	return write_scratch(writer, EP_BLOCK_HEADER, err);
}

static int describe(struct ep_writer *writer, struct ep_error *err)
{
	return ep_writer_update_header(writer, err) < 0 ? -1 : ep_writer_update_events(writer, err);
}

struct ep_writer *ep_writer_open(const struct ep_writer_options *options, struct ep_error *err)
{
	uint8_t start[EP_EVP_START_SIZE];
	ep_evp_start(start, EP_EVP_VERSION);
	if (ep_write_full(options->fd, start, sizeof(start)) < 0) {
		ep_fail_write(err, options->name);
		return NULL;
	}
	struct ep_writer *writer = ep_new(struct ep_writer);
	writer->options = *options;
	writer->blocks = (struct ep_block_writer){
		.fd = options->fd,
		.name = options->name,
		.level = options->level ? options->level : EP_EVP_DEFAULT_LEVEL,
		.bytes = sizeof(start),
	};
	writer->definitions = (struct ep_definition_writer){ .catalog = options->catalog,
							     .blocks = &writer->blocks };
	writer->packer.definitions = &writer->definitions;
	if (describe(writer, err) == 0)
		return writer;
	ep_writer_free(writer);
	return NULL;
}

void ep_writer_free(struct ep_writer *writer)
{
	if (!writer)
		return;
	ep_packer_free(&writer->packer);
	ep_definition_writer_free(&writer->definitions);
	ep_block_writer_free(&writer->blocks);
	ep_payload_free(&writer->verbatim);
	ep_payload_free(&writer->scratch);
	ep_vec_free(&writer->ending.totals);
	free(writer);
}

static int flush_if_full(struct ep_writer *writer, struct ep_error *err)
{
	return ep_packer_is_full(&writer->packer) ? ep_packer_flush(&writer->packer, err) : 0;
}

int ep_writer_add_sample(struct ep_writer *writer, const struct ep_sample *sample,
			 struct ep_error *err)
{
	struct ep_event_totals *totals = ep_vec_at(&writer->ending.totals, sample->evsel->index);
	ep_totals_add(totals, sample);
	writer->stats.samples += ep_sample_count(sample) != 0;
	writer->stats.stacks[writer->options.catalog->nodes.items[sample->stack].state] +=
		ep_sample_count(sample) != 0;
	ep_packer_add_sample(&writer->packer, sample);
	return flush_if_full(writer, err);
}

int ep_writer_add_record(struct ep_writer *writer, const struct ep_record *record,
			 struct ep_error *err)
{
	ep_packer_add_record(&writer->packer, record);
	return flush_if_full(writer, err);
}

static int flush_verbatim(struct ep_writer *writer, struct ep_error *err)
{
	struct ep_block block = writer->verbatim_block;
	block.type = EP_BLOCK_VERBATIM;
	block.flags = EP_BLOCK_REQUIRED;
	writer->verbatim_block = (struct ep_block){ 0 };
	return writer->verbatim.bytes.count
		       ? ep_block_write(&writer->blocks, block, &writer->verbatim, err)
		       : 0;
}

int ep_writer_add_verbatim(struct ep_writer *writer, struct ep_bytes records, struct ep_error *err)
{
	struct ep_block *block = &writer->verbatim_block;
	struct ep_cursor c = ep_cursor_over(records.data, records.size);
	for (struct ep_record record; ep_record_next(&c, &record);) {
		if (record.type == PERF_RECORD_SAMPLE) {
			uint64_t time = ep_record_time(writer->options.evlist, &record);
			block->first_time =
				block->last_time ? EP_MIN(block->first_time, time) : time;
			block->last_time = EP_MAX(block->last_time, time);
			writer->stats.samples++;
		}
		ep_buffer_put(&writer->verbatim.bytes, record.data, record.size);
		if (writer->verbatim.bytes.count >= EP_FULL_BLOCK_SIZE &&
		    flush_verbatim(writer, err) < 0)
			return -1;
	}
	return 0;
}

int ep_writer_add_counts(struct ep_writer *writer, const struct ep_counts *counts,
			 struct ep_error *err)
{
	ep_put_counts(&writer->scratch.bytes, counts);
	return write_scratch(writer, EP_BLOCK_COUNTS, err);
}

int ep_writer_flush(struct ep_writer *writer, struct ep_error *err)
{
	return ep_packer_flush(&writer->packer, err) < 0 ? -1 : flush_verbatim(writer, err);
}

int ep_writer_restart_tables(struct ep_writer *writer, struct ep_error *err)
{
	return ep_writer_flush(writer, err) < 0
		       ? -1
		       : ep_definition_writer_finish(&writer->definitions, err);
}

int ep_writer_end_run(struct ep_writer *writer, const struct ep_run *run, struct ep_error *err)
{
	if (writer->blocks.run == EP_MAX_RUNS)
		return ep_fail(err, EP_ERR_LIMIT, 0, "repeat it less often",
			       "a file holds at most %d runs", EP_MAX_RUNS);
	if (ep_writer_flush(writer, err) < 0)
		return -1;
	ep_put_run(&writer->scratch.bytes, run);
	int status = write_scratch(writer, EP_BLOCK_RUN, err);
	writer->blocks.run++;
	return status;
}

void ep_writer_cut_short(struct ep_writer *writer)
{
	writer->is_cut_short = true;
}

int ep_writer_finish(struct ep_writer *writer, const struct ep_writer_ending *ending,
		     struct ep_error *err)
{
	if (ep_writer_restart_tables(writer, err) < 0 || describe(writer, err) < 0)
		return -1;
	if (writer->is_cut_short)
		return 0;
	ep_vec_resize(&writer->ending.totals, writer->options.evlist->evsels.count);
	for (size_t i = 0; ending->lost && i < writer->ending.totals.count; i++)
		writer->ending.totals.items[i].lost = ending->lost[i];
	writer->ending.source_state = ending->source_state;
	ep_put_ending(&writer->scratch.bytes, &writer->ending);
	return write_scratch(writer, EP_BLOCK_END, err);
}

struct ep_writer_stats ep_writer_stats(const struct ep_writer *writer)
{
	struct ep_writer_stats stats = writer->stats;
	stats.bytes = writer->blocks.bytes;
	return stats;
}
