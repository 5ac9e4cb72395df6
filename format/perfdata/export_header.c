#include "format/perfdata/export_header.h"

#include "lib/base/version.h"
#include "lib/event/build.h"

#define STRING_ALIGNMENT 64
#define ATTR_FLAGS_OFFSET 40
#define FLAGS_OF_LINUX_6_1 38
#define BRANCH_TYPES_OF_LINUX_6_1 (EP_BRANCH_COUNTERS - 1)
#define LAST_WRITTEN_FEATURE EP_FEATURE_CLOCK_DATA

static void keep_to_linux_6_1(struct ep_evsel *evsel)
{
	uint64_t flags = ep_load(evsel->attr_bytes + ATTR_FLAGS_OFFSET, 8);
	flags &= (UINT64_C(1) << FLAGS_OF_LINUX_6_1) - 1;
	memcpy(evsel->attr_bytes + ATTR_FLAGS_OFFSET, &flags, sizeof(flags));
	/* From aux_sample_size on: no AUX data is exported, and the rest only matters to open it.
	 */
	memset(evsel->attr_bytes + PERF_ATTR_SIZE_VER5, 0, EP_MAX_ATTR_SIZE - PERF_ATTR_SIZE_VER5);
	evsel->attr.size = EP_PERF_EXPORT_ATTR_SIZE;
	evsel->attr.branch_sample_type &= BRANCH_TYPES_OF_LINUX_6_1;
}

/* `sampler` is the event whose samples this one's are made from. */
static void set_layout(struct perf_event_attr *attr, const struct ep_evsel *sampler)
{
	const struct perf_event_attr *from = &sampler->attr;
	uint64_t fields = from->sample_type | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
			  PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	if (fields & PERF_SAMPLE_STACK_USER)
		fields |= PERF_SAMPLE_CALLCHAIN;
	if (fields & PERF_SAMPLE_BRANCH_STACK &&
	    from->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		fields = (fields | PERF_SAMPLE_CALLCHAIN) & ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	if (!(sampler->flags & EP_EVSEL_KEEP_USER_REGS))
		fields &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
	attr->sample_type =
		fields & ~(uint64_t)(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_READ |
				     PERF_SAMPLE_STACK_USER | PERF_SAMPLE_AUX);
	attr->branch_sample_type = fields & PERF_SAMPLE_BRANCH_STACK ? from->branch_sample_type : 0;
	attr->sample_regs_user = fields & PERF_SAMPLE_REGS_USER ? from->sample_regs_user : 0;
	attr->sample_regs_intr = from->sample_regs_intr;
	/* Without its bit this means nothing to perf. To evprof, it says that chains were unwound.
	 */
	attr->sample_stack_user = from->sample_stack_user;
	attr->exclude_callchain_user = 0;
	attr->read_format = PERF_FORMAT_ID | EP_FORMAT_LOST;
	attr->sample_id_all = 1;
	attr->write_backward = 0;
}

struct ep_evsel *ep_perf_export_event(const struct ep_evlist *original, uint32_t index,
				      struct ep_evlist *exported)
{
	struct ep_evsel from = *original->evsels.items[index];
	const struct ep_evsel *leader = original->evsels.items[from.leader];
	from.ids.count = 0;
	struct ep_evsel *evsel = ep_evlist_add_copy(exported, &from);
	ep_evlist_add_id(exported, evsel, evsel->index + 1);
	bool is_read_by_leader =
		leader->attr.sample_type & PERF_SAMPLE_READ && !from.attr.sample_period;
	set_layout(&evsel->attr, is_read_by_leader ? leader : &from);
	keep_to_linux_6_1(evsel);
	/* perf refuses a whole file for one tracepoint that it cannot decode. */
	if (evsel->attr.type == PERF_TYPE_TRACEPOINT && !evsel->tracepoint_format)
		evsel->attr.type = PERF_TYPE_RAW;
	return evsel;
}

static size_t padded_length(const char *text)
{
	return (strlen(text) / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;
}

static void put_padded(ep_buffer *out, const char *text)
{
	size_t end = out->count + padded_length(text);
	ep_buffer_text(out, text);
	ep_vec_resize(out, end);
}

static void put_string(ep_buffer *out, const char *text)
{
	if (!text)
		return;
	ep_buffer_u32(out, (uint32_t)padded_length(text));
	put_padded(out, text);
}

static void put_command_line(ep_buffer *out, const ep_string_vec *words)
{
	if (words->count)
		ep_buffer_u32(out, (uint32_t)words->count);
	ep_vec_for(word, words)
		put_string(out, *word);
}

static void put_cpu_count(ep_buffer *out, const struct ep_header *header)
{
	int32_t highest = -1;
	ep_vec_for(cpu, &header->cpus)
		highest = EP_MAX(highest, cpu->cpu);
	if (highest < 0)
		return;
	ep_buffer_u32(out, (uint32_t)highest + 1);
	ep_buffer_u32(out, (uint32_t)header->cpus.count);
}

static void put_event_names(ep_buffer *out, const struct ep_evlist *evlist)
{
	ep_buffer_u32(out, (uint32_t)evlist->evsels.count);
	ep_buffer_u32(out, EP_PERF_EXPORT_ATTR_SIZE);
	ep_vec_for(evsel, &evlist->evsels) {
		ep_buffer_put(out, (*evsel)->attr_bytes, EP_PERF_EXPORT_ATTR_SIZE);
		ep_buffer_u32(out, 1);
		put_string(out, (*evsel)->name);
		ep_buffer_u64(out, (*evsel)->ids.items[0]);
	}
}

/* perf can state a group only if its members follow their leader. */
static void put_groups(ep_buffer *out, const struct ep_evlist *evlist)
{
	EP_AUTO_BUFFER ep_buffer entries = { 0 };
	uint32_t count = 0;
	for (uint32_t leader = 0, end; leader < evlist->evsels.count; leader = end) {
		for (end = leader + 1;
		     end < evlist->evsels.count && evlist->evsels.items[end]->leader == leader;)
			end++;
		if (end - leader < 2)
			continue;
		const char *name = evlist->evsels.items[leader]->group_name;
		put_string(&entries, name ? name : EP_PERF_ANONYMOUS_GROUP);
		ep_buffer_u32(&entries, leader);
		ep_buffer_u32(&entries, end - leader);
		count++;
	}
	if (count)
		ep_buffer_u32(out, count);
	ep_buffer_put(out, entries.items, entries.count);
}

static void put_clock(ep_buffer *out, const struct ep_perf_description *description)
{
	const struct perf_event_attr *attr = &description->evlist->evsels.items[0]->attr;
	if (!attr->use_clockid || !description->header->started_clock_ns)
		return;
	ep_buffer_u32(out, 1); /* The section's version. */
	ep_buffer_u32(out, (uint32_t)attr->clockid);
	ep_buffer_u64(out, description->header->started_wall_ns);
	ep_buffer_u64(out, description->header->started_clock_ns);
}

static bool has_branches(const struct ep_evlist *evlist)
{
	ep_vec_for(evsel, &evlist->evsels)
		if ((*evsel)->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			return true;
	return false;
}

/* Appends the feature's payload. False if the recording has no such feature. */
static bool put_feature(ep_buffer *out, const struct ep_perf_description *description,
			unsigned feature)
{
	const struct ep_header *header = description->header;
	size_t start = out->count;
	switch (feature) {
	case EP_FEATURE_TRACING_DATA:
		ep_perf_put_tracing_data(out, description);
		break;
	case EP_FEATURE_BUILD_ID:
		ep_buffer_put(out, description->build_ids.items, description->build_ids.count);
		return true;
	case EP_FEATURE_HOSTNAME:
		put_string(out, header->hostname);
		break;
	case EP_FEATURE_OS_RELEASE:
		put_string(out, header->kernel_release);
		break;
	case EP_FEATURE_VERSION: /* Readers choose how to order records by its numbers. */
		put_string(out, "6.1.evprof-" EP_VERSION);
		break;
	case EP_FEATURE_ARCH:
		put_string(out, header->machine);
		break;
	case EP_FEATURE_CPU_COUNT:
		put_cpu_count(out, header);
		break;
	case EP_FEATURE_CPU_MODEL:
		put_string(out, header->cpu_model);
		break;
	case EP_FEATURE_MEMORY:
		if (header->memory_bytes)
			ep_buffer_u64(out, header->memory_bytes / EP_KIB);
		break;
	case EP_FEATURE_COMMAND_LINE:
		put_command_line(out, &header->recorder_command);
		break;
	case EP_FEATURE_EVENT_DESC:
		put_event_names(out, description->evlist);
		break;
	case EP_FEATURE_BRANCH_STACK:
		return has_branches(description->evlist);
	case EP_FEATURE_GROUP_DESC:
		put_groups(out, description->evlist);
		break;
	case EP_FEATURE_SAMPLE_TIME:
		ep_buffer_u64(out, description->first_time);
		ep_buffer_u64(out, description->last_time);
		break;
	case EP_FEATURE_CLOCK_DATA:
		put_clock(out, description);
		break;
	default:
		break;
	}
	return out->count > start;
}

/* The tool's records have no trailer. */
static struct ep_record_builder tool_records(ep_buffer *out)
{
	static const struct perf_event_attr no_trailer;
	return (struct ep_record_builder){ out, &no_trailer };
}

void ep_perf_put_build_id(ep_buffer *out, const char *path, bool kernel, struct ep_bytes id)
{
	struct ep_record_builder b = tool_records(out);
	uint16_t mode = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = ep_build_begin(&b, EP_PERF_BUILD_ID, mode | EP_PERF_MISC_BUILD_ID_SIZE);
	ep_buffer_u32(out, UINT32_MAX); /* The host, not a guest. */
	ep_buffer_put(out, id.data, id.size);
	ep_vec_resize(out, out->count + EP_MAX_BUILD_ID_SIZE - id.size);
	ep_buffer_u32(out, (uint32_t)id.size);
	put_padded(out, path);
	ep_build_end(&b, start);
}

static void put_pipe_events(const struct ep_record_builder *b, const struct ep_evlist *evlist)
{
	ep_vec_for(evsel, &evlist->evsels) {
		size_t start = ep_build_begin(b, EP_PERF_ATTR, 0);
		ep_buffer_put(b->out, (*evsel)->attr_bytes, EP_PERF_EXPORT_ATTR_SIZE);
		ep_buffer_u64(b->out, (*evsel)->ids.items[0]);
		ep_build_end(b, start);
	}
	/* The feature that lists the names is left out when it does not fit a record. */
	ep_vec_for(evsel, &evlist->evsels) {
		size_t start = ep_build_begin(b, EP_PERF_EVENT_UPDATE, 0);
		ep_buffer_u64(b->out, EP_UPDATE_NAME);
		ep_buffer_u64(b->out, (*evsel)->ids.items[0]);
		put_padded(b->out, (*evsel)->name);
		ep_build_end(b, start);
	}
}

static void put_pipe_tracing_data(const struct ep_record_builder *b,
				  const struct ep_perf_description *description)
{
	EP_AUTO_BUFFER ep_buffer data = { 0 };
	if (!put_feature(&data, description, EP_FEATURE_TRACING_DATA))
		return;
	ep_vec_resize(&data, EP_ALIGN8(data.count));
	size_t start = ep_build_begin(b, EP_PERF_TRACING_DATA, 0);
	ep_buffer_u32(b->out, (uint32_t)data.count);
	ep_build_end(b, start);
	ep_buffer_put(b->out, data.items, data.count);
}

void ep_perf_put_pipe_start(ep_buffer *out, const struct ep_perf_description *description)
{
	struct ep_record_builder b = tool_records(out);
	ep_buffer_text(out, EP_PERF_MAGIC);
	ep_buffer_u64(out, EP_PERF_PIPE_HEADER_SIZE);
	put_pipe_events(&b, description->evlist);
	for (unsigned feature = EP_FEATURE_HOSTNAME; feature <= LAST_WRITTEN_FEATURE; feature++) {
		size_t start = ep_build_begin(&b, EP_PERF_FEATURE, 0);
		ep_buffer_u64(out, feature);
		/* perf has no reader for the branch flag as a record, and finds it in the attrs. */
		if (feature != EP_FEATURE_BRANCH_STACK && put_feature(out, description, feature))
			ep_build_end(&b, start);
		else
			out->count = start;
	}
	put_pipe_tracing_data(&b, description);
}

static void put_section(ep_buffer *out, uint64_t offset, uint64_t size)
{
	ep_buffer_u64(out, offset);
	ep_buffer_u64(out, size);
}

static uint64_t feature_bits(const struct ep_perf_description *description)
{
	EP_AUTO_BUFFER ep_buffer unused = { 0 };
	uint64_t bits = 0;
	for (unsigned feature = 0; feature <= LAST_WRITTEN_FEATURE; feature++)
		bits |= (uint64_t)put_feature(&unused, description, feature) << feature;
	return bits;
}

void ep_perf_put_file_start(ep_buffer *out, const struct ep_perf_description *description,
			    uint64_t data_size)
{
	const struct ep_evlist *evlist = description->evlist;
	const uint64_t entry_size = EP_PERF_EXPORT_ATTR_SIZE + EP_PERF_SECTION_SIZE;
	const uint64_t ids = EP_PERF_FILE_HEADER_SIZE, attrs = ids + 8 * evlist->evsels.count;
	size_t start = out->count;
	ep_buffer_text(out, EP_PERF_MAGIC);
	ep_buffer_u64(out, EP_PERF_FILE_HEADER_SIZE);
	ep_buffer_u64(out, entry_size);
	put_section(out, attrs, entry_size * evlist->evsels.count);
	put_section(out, attrs + entry_size * evlist->evsels.count, data_size);
	put_section(out, 0, 0);
	ep_buffer_u64(out, feature_bits(description));
	ep_vec_resize(out, start + EP_PERF_FILE_HEADER_SIZE);
	ep_vec_for(evsel, &evlist->evsels)
		ep_buffer_u64(out, (*evsel)->ids.items[0]);
	ep_vec_for(evsel, &evlist->evsels) {
		ep_buffer_put(out, (*evsel)->attr_bytes, EP_PERF_EXPORT_ATTR_SIZE);
		put_section(out, ids + 8 * (uint64_t)(*evsel)->index, 8);
	}
}

void ep_perf_put_file_end(ep_buffer *out, const struct ep_perf_description *description,
			  uint64_t offset)
{
	EP_AUTO_BUFFER ep_buffer payloads = { 0 };
	offset += EP_PERF_SECTION_SIZE * (uint64_t)__builtin_popcountll(feature_bits(description));
	for (unsigned feature = 0; feature <= LAST_WRITTEN_FEATURE; feature++) {
		size_t start = payloads.count;
		if (put_feature(&payloads, description, feature))
			put_section(out, offset + start, payloads.count - start);
	}
	ep_buffer_put(out, payloads.items, payloads.count);
}
