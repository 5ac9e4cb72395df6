/* Other tools' files, gzipped or not, behind the reader's interface. None has a mark of its own, so
 * this takes whatever no other format does. */
#include "format/import/bpftrace.h"
#include "format/import/folded.h"
#include "format/import/perf_script.h"
#include "format/import/pprof.h"

static const struct tool {
	const char *format;
	bool (*recognizes)(struct ep_stream *stream);
	/* Sums all its stacks. NULL for perf script, whose samples are yielded one by one. */
	int (*import)(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err);
} tools[] = {
	{ "pprof", ep_looks_like_pprof, ep_import_pprof },
	{ "bpftrace", ep_looks_like_bpftrace, ep_import_bpftrace },
	{ "perf script", ep_looks_like_perf_script },
	{ "folded", ep_looks_folded, ep_import_folded },
};

struct source {
	struct ep_builder builder;
	struct ep_stream *stream;
	struct ep_perf_script *script;
	size_t next; /* Among the sums. */
	struct ep_sample sample;
};

static bool recognizes(struct ep_bytes start)
{
	return true;
}

static const struct tool *find_tool(struct source *source, struct ep_error *err)
{
	const char *name = source->builder.context.input->name;
	struct ep_bytes start;
	if (ep_stream_peek(source->stream, 2, &start, err) < 0)
		return NULL;
	if (start.size == 2 &&
	    (!memcmp(start.data, "\xff\xfe", 2) || !memcmp(start.data, "\xfe\xff", 2))) {
		ep_error_set(err, EP_ERR_FORMAT, 0, "save it as UTF-8", "%s is text in UTF-16",
			     name);
		return NULL;
	}
	for (const struct tool *tool = tools; tool < tools + EP_ARRAY_LEN(tools); tool++) {
		bool is_its_file = tool->recognizes(source->stream);
		ep_stream_rewind(source->stream);
		if (is_its_file)
			return tool;
	}
	ep_error_set(err, EP_ERR_FORMAT, 0,
		     "name a file made by 'evprof record' or 'perf record', unpacked if it was "
		     "archived, or one of pprof, folded stacks, 'perf script' or bpftrace",
		     "%s is not an evprof recording or a perf.data file", name);
	return NULL;
}

static int import(struct source *source, struct ep_error *err)
{
	const struct tool *tool = find_tool(source, err);
	if (!tool)
		return -1;
	source->builder.context.recording->format = tool->format;
	if (!tool->import) {
		source->script = ep_perf_script_open(&source->builder, source->stream, err);
		return source->script ? 0 : -1;
	}
	int status = tool->import(&source->builder, source->stream, err);
	ep_builder_finish(&source->builder);
	ep_stream_free(source->stream);
	source->stream = NULL;
	return status;
}

static void free_source(void *opaque)
{
	struct source *source = opaque;
	ep_perf_script_free(source->script);
	ep_stream_free(source->stream);
	ep_builder_free(&source->builder);
	free(source);
}

static void *open_source(const struct ep_format_context *context, struct ep_error *err)
{
	struct source *source = ep_new(struct source);
	source->builder.context = *context;
	source->stream = ep_stream_new(context->input);
	struct ep_recording *recording = context->recording;
	if (import(source, err) < 0 || ep_evlist_finish(&recording->evlist, err) < 0) {
		free_source(source);
		return NULL;
	}
	recording->header.sampler = ep_strdup(recording->format);
	ep_vec_push(&recording->header.notes,
		    ep_format("%s does not tell of lost samples or cut stacks", recording->format));
	return source;
}

static int next_sum(struct source *source)
{
	const struct ep_builder *builder = &source->builder;
	if (source->next == builder->sums.count)
		return 0;
	const struct ep_stack_sum *sum = &builder->sums.items[source->next++];
	const struct ep_evsel *evsel =
		builder->context.recording->evlist.evsels.items[sum->key.event];
	source->sample = (struct ep_sample){
		.evsel = evsel,
		.fields = evsel->attr.sample_type,
		.id = evsel->ids.items[0],
		.pid = sum->key.pid,
		.tid = sum->key.tid,
		.misc = PERF_RECORD_MISC_USER,
		.ip = ep_node_frame(builder->context.catalog, sum->key.stack)->address,
		.period = sum->period,
		.is_sum = true,
		.count = ep_magnitude(sum->samples) ?: sum->period != 0,
		.stack = sum->key.stack,
		.comm = sum->key.comm,
		.raw = ep_pool_get(&builder->labels, sum->key.labels),
	};
	return 1;
}

static int next(void *opaque, struct ep_piece *piece, struct ep_error *err)
{
	struct source *source = opaque;
	piece->kind = EP_PIECE_ITEM;
	piece->item = (struct ep_item){ EP_ITEM_SAMPLE, .sample = &source->sample };
	return source->script ? ep_perf_script_next(source->script, &source->sample, err)
			      : next_sum(source);
}

const struct ep_input_format ep_imported_format = {
	.recognizes = recognizes,
	.open = open_source,
	.next = next,
	.free = free_source,
};
