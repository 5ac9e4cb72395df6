#include "format/perfdata/prescan.h"

#include <math.h>

#include "format/perfdata/parts.h"
#include "format/perfdata/swap.h"

struct prescan {
	struct ep_perf_file *file;
	struct ep_perf_stat *stat;
	struct ep_simpleperf *simpleperf;
	bool is_past_start;
};

static int take_attr(struct ep_perf_file *file, struct ep_perf_cursor *c, struct ep_error *err)
{
	struct ep_perf_cursor ahead = *c;
	ep_perf_u32(&ahead);
	uint32_t size = ep_perf_u32(&ahead);
	struct ep_bytes attr = ep_cursor_bytes(&c->bytes, size ? size : PERF_ATTR_SIZE_VER0);
	return ep_perf_file_add_event(file, attr, *c, err);
}

static void take_feature(struct ep_perf_file *file, struct ep_perf_cursor *c)
{
	uint64_t feature = ep_perf_u64(c);
	if (feature >= EP_FEATURE_COUNT || file->has_feature[feature] || !c->bytes.left)
		return;
	file->has_feature[feature] = true;
	ep_perf_file_extend_feature(file, feature, ep_cursor_bytes(&c->bytes, c->bytes.left));
}

/* The record is an entry of the build-ID section, once its header is in the writer's order. */
static void take_build_id(struct ep_perf_file *file, const struct ep_record *record)
{
	EP_AUTO_BUFFER ep_buffer entry = { 0 };
	ep_buffer_put(&entry, record->data, record->size);
	if (file->big_endian)
		ep_perf_swap_header(entry.items);
	ep_perf_file_extend_feature(file, EP_FEATURE_BUILD_ID,
				    (struct ep_bytes){ entry.items, entry.count });
}

static void take_update(const struct prescan *prescan, struct ep_perf_cursor *c)
{
	uint64_t kind = ep_perf_u64(c);
	struct ep_evsel *evsel = ep_perf_file_event(prescan->file, ep_perf_u64(c));
	if (!evsel)
		return;
	if (kind == EP_UPDATE_UNIT) {
		ep_perf_set_text(&evsel->unit, ep_cursor_string(&c->bytes));
	} else if (kind == EP_UPDATE_NAME) {
		ep_perf_set_text(&evsel->name, ep_cursor_string(&c->bytes));
	} else if (kind == EP_UPDATE_CPUS) {
		ep_perf_stat_set_cpus(prescan->stat, evsel, c);
	} else if (kind == EP_UPDATE_SCALE) {
		double scale;
		memcpy(&scale, &(uint64_t){ ep_perf_u64(c) }, sizeof(scale));
		if (isfinite(scale) && scale > 0)
			evsel->scale = scale;
	}
}

static int take_record(struct prescan *prescan, const struct ep_record *record,
		       struct ep_error *err)
{
	struct ep_perf_file *file = prescan->file;
	struct ep_perf_cursor c = { ep_record_body(record), file->big_endian };
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
	case EP_RECORD_FINISHED_ROUND:
	case EP_PERF_FINISHED_INIT:
		prescan->is_past_start = true;
		break;
	case EP_PERF_ATTR:
		return file->is_pipe ? take_attr(file, &c, err) : 0;
	case EP_PERF_FEATURE:
		take_feature(file, &c);
		break;
	case EP_PERF_BUILD_ID:
		take_build_id(file, record);
		break;
	case EP_PERF_EVENT_UPDATE:
		take_update(prescan, &c);
		break;
	default:
		ep_perf_stat_prescan(prescan->stat, record);
		if (!file->is_pipe && !file->big_endian)
			ep_simpleperf_prescan(prescan->simpleperf, record);
	}
	return 0;
}

static int take_payload(const struct prescan *prescan, const struct ep_record *record,
			struct ep_perf_section payload, struct ep_error *err)
{
	if (record->type == EP_PERF_AUXTRACE)
		return 0;
	bool is_perfs = record->type == EP_PERF_TRACING_DATA;
	if (!is_perfs) {
		payload.offset -= ep_record_body(record).left;
		payload.size += ep_record_body(record).left;
	}
	EP_AUTO_BUFFER ep_buffer buffer = { 0 };
	if (ep_perf_file_read(prescan->file, payload, &buffer, err) < 0)
		return -1;
	struct ep_bytes bytes = { buffer.items, buffer.count };
	if (is_perfs)
		ep_perf_file_extend_feature(prescan->file, EP_FEATURE_TRACING_DATA, bytes);
	else
		ep_simpleperf_take(prescan->simpleperf, record->type, bytes);
	return 0;
}

static int take_block(struct prescan *prescan, const struct ep_perf_block *block,
		      struct ep_error *err)
{
	struct ep_cursor c = ep_cursor_over(block->records.items, block->records.count);
	for (struct ep_record record; ep_record_next(&c, &record);) {
		int result = block->payload.size
				     ? take_payload(prescan, &record, block->payload, err)
				     : take_record(prescan, &record, err);
		if (result < 0)
			return -1;
	}
	return 0;
}

int ep_perf_prescan(struct ep_perf_file *file, struct ep_perf_stat *stat,
		    struct ep_simpleperf *simpleperf, struct ep_error *err)
{
	/* A file of perf's own says all at its start. A pipe can have build IDs anywhere, but not
	 * compressed. simpleperf, which states no version, can have anything anywhere. */
	bool is_perf_file = !file->is_pipe && file->has_feature[EP_FEATURE_VERSION];
	struct ep_perf_stream *stream = ep_perf_stream_new(&(struct ep_perf_stream_options){
		.input = file->input,
		.section = file->data,
		.block_size = EP_PERF_BLOCK_SIZE,
		.big_endian = file->big_endian,
		.allows_text = file->is_pipe,
		.skips_compressed = file->is_pipe || is_perf_file,
	});
	struct prescan prescan = { file, stat, simpleperf };
	struct ep_perf_block block = { 0 };
	int result;
	while ((result = ep_perf_stream_next(stream, &block, err)) > 0) {
		result = take_block(&prescan, &block, err);
		if (result < 0 || (is_perf_file && prescan.is_past_start))
			break;
	}
	ep_buffer_free(&block.records);
	ep_perf_stream_free(stream);
	return result;
}
