#include "format/perfdata/simpleperf.h"

#include "lib/base/text.h"

#define PROTECTION_JIT_CODE 0x4000
#define MMAP_OFFSET_POSITION 32
#define NS_PER_SECOND UINT64_C(1000000000)

static void put_within_limit(ep_buffer *out, struct ep_bytes bytes)
{
	if (out->count + bytes.size <= EP_PERF_MAX_FEATURE_BYTES)
		ep_buffer_put(out, bytes.data, bytes.size);
}

static void keep_body(ep_buffer *out, struct ep_bytes body)
{
	if (out->count + body.size <= EP_PERF_MAX_FEATURE_BYTES)
		ep_buffer_blob(out, body.data, body.size);
}

/* Descriptors that were opened late, for a CPU that came online. */
static void take_event_ids(struct ep_perf_file *file, struct ep_perf_cursor *c)
{
	const struct ep_evlist *evlist = &file->recording->evlist;
	for (uint64_t count = ep_perf_u64(c); ep_perf_more(c, &count);) {
		uint64_t index = ep_perf_u64(c);
		if (index >= evlist->evsels.count)
			return;
		ep_perf_file_add_ids(file, evlist->evsels.items[index], c, 1);
	}
}

void ep_simpleperf_take(struct ep_simpleperf *simpleperf, uint32_t type, struct ep_bytes body)
{
	struct ep_perf_cursor c = { ep_cursor_over(body.data, body.size) };
	switch (type) {
	case EP_SIMPLEPERF_KERNEL_SYMBOLS:
		put_within_limit(&simpleperf->kallsyms, ep_cursor_bytes(&c.bytes, ep_perf_u32(&c)));
		break;
	case EP_PERF_TRACING_DATA:
	case EP_SIMPLEPERF_TRACING_DATA:
		ep_perf_file_extend_feature(simpleperf->file, EP_FEATURE_TRACING_DATA,
					    ep_cursor_bytes(&c.bytes, ep_perf_u32(&c)));
		break;
	case EP_SIMPLEPERF_DSO:
		keep_body(&simpleperf->old_files, body);
		break;
	case EP_SIMPLEPERF_SYMBOL:
		keep_body(&simpleperf->old_symbols, body);
		break;
	case EP_SIMPLEPERF_EVENT_ID:
		take_event_ids(simpleperf->file, &c);
		break;
	default:
		/* Call-chain and unwinding records are for debugging simpleperf: the samples
		 * already hold the chains that it settled on. */
		break;
	}
}

static void take_joined(struct ep_simpleperf *simpleperf)
{
	struct ep_cursor c = ep_cursor_over(simpleperf->joined.items, simpleperf->joined.count);
	uint32_t type = ep_cursor_u32(&c);
	ep_cursor_u32(&c); /* Its size. */
	ep_simpleperf_take(simpleperf, type, ep_cursor_bytes(&c, c.left));
	simpleperf->joined.count = 0;
}

static void note_mapping(struct ep_simpleperf *simpleperf, const struct ep_record *record)
{
	struct ep_mmap_record mapping;
	if (!ep_parse_mmap(record, &mapping) || !mapping.executable ||
	    ep_pool_bytes(&simpleperf->paths) > EP_PERF_MAX_FEATURE_BYTES)
		return;
	uint32_t path = ep_pool_add_string(&simpleperf->paths, mapping.path);
	uint64_t *offset = ep_vec_at(&simpleperf->first_offsets, path);
	if (!*offset)
		*offset = mapping.offset + 1;
}

void ep_simpleperf_prescan(struct ep_simpleperf *simpleperf, const struct ep_record *record)
{
	struct ep_cursor c = ep_record_body(record);
	struct ep_bytes body = { c.pos, c.left };
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		if (!simpleperf->file->has_feature[EP_FEATURE_VERSION])
			note_mapping(simpleperf, record);
	} else if (record->type == EP_SIMPLEPERF_SPLIT) {
		put_within_limit(&simpleperf->joined, body);
	} else if (record->type == EP_SIMPLEPERF_SPLIT_END) {
		take_joined(simpleperf);
	} else {
		ep_simpleperf_take(simpleperf, record->type, body);
	}
}

/* The section is pairs of strings. "" if the key is absent. */
static const char *meta_value(const struct ep_perf_file *file, const char *key)
{
	struct ep_cursor c = ep_perf_file_feature(file, EP_FEATURE_SIMPLEPERF_META).bytes;
	while (c.left) {
		bool is_wanted = strcmp(ep_cursor_string(&c), key) == 0;
		const char *value = ep_cursor_string(&c);
		if (is_wanted)
			return value;
	}
	return "";
}

/* A line for each event: "name,type,config". One that leaves a mode out is named as perf would. */
static void name_events(const struct ep_evlist *evlist, const char *lines)
{
	EP_AUTO_FREE char *text = ep_strdup(lines);
	char *rest = text;
	ep_vec_for(each, &evlist->evsels) {
		const struct perf_event_attr *attr = &(*each)->attr;
		char *line = strsep(&rest, "\n");
		const char *name = strsep(&line, ","), *type = strsep(&line, ",");
		if (!line || !*name || strtoull(type, NULL, 10) != attr->type)
			continue;
		/* A PMU with a type of its own has its settings added to the config. */
		if (attr->type < PERF_TYPE_MAX && strtoull(line, NULL, 10) != attr->config)
			continue;
		const char *mode = attr->exclude_user ? ":k" : attr->exclude_kernel ? ":u" : "";
		free((*each)->name);
		(*each)->name = ep_format("%s%s", name, mode);
	}
}

void ep_simpleperf_describe(const struct ep_simpleperf *simpleperf)
{
	const struct ep_perf_file *file = simpleperf->file;
	struct ep_header *header = &file->recording->header;
	const char *version = meta_value(file, "simpleperf_version");
	if (header->recorder)
		return;
	if (*version)
		header->recorder = ep_format("simpleperf %s", version);
	else if (header->recorder_command.count &&
		 ep_starts_with(ep_basename(header->recorder_command.items[0]), "simpleperf"))
		header->recorder = ep_strdup("simpleperf");
	if (!header->started_wall_ns)
		header->started_wall_ns =
			strtoull(meta_value(file, "timestamp"), NULL, 10) * NS_PER_SECOND;
	name_events(&file->recording->evlist, meta_value(file, "event_type_info"));
}

void ep_simpleperf_adjust_mappings(const struct ep_simpleperf *simpleperf, ep_buffer *records)
{
	if (!simpleperf->file->has_feature[EP_FEATURE_SIMPLEPERF_META])
		return;
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	struct ep_mmap_record mapping;
	for (struct ep_record record; ep_record_next(&c, &record);)
		if (record.type == PERF_RECORD_MMAP2 && ep_parse_mmap(&record, &mapping) &&
		    mapping.protection & PROTECTION_JIT_CODE)
			memcpy(records->items + (record.data - records->items) +
				       MMAP_OFFSET_POSITION,
			       &mapping.start, sizeof(mapping.start));
}

void ep_simpleperf_free(struct ep_simpleperf *simpleperf)
{
	ep_buffer_free(&simpleperf->joined);
	ep_buffer_free(&simpleperf->kallsyms);
	ep_buffer_free(&simpleperf->old_files);
	ep_buffer_free(&simpleperf->old_symbols);
	ep_pool_free(&simpleperf->paths);
	ep_vec_free(&simpleperf->first_offsets);
}
