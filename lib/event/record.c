#include "lib/event/record.h"

#include <limits.h>
#include <sys/mman.h>

static uint64_t word_from_start(const struct ep_record *record, int index)
{
	size_t offset = EP_RECORD_HEADER_SIZE + 8 * (size_t)index;
	return offset + 8 <= record->size ? ep_load(record->data + offset, 8) : 0;
}

uint64_t ep_record_id(const struct ep_evlist *evlist, const struct ep_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return evlist->id_pos == EP_NO_POSITION ? 0
							: word_from_start(record, evlist->id_pos);
	if (ep_record_type_is_foreign(record->type) || evlist->is_pos == EP_NO_POSITION)
		return 0;
	size_t back = 8 * (size_t)evlist->is_pos;
	return back + EP_RECORD_HEADER_SIZE <= record->size
		       ? ep_load(record->data + record->size - back, 8)
		       : 0;
}

/* 0 if the record has no trailer, or no room for one. */
static uint64_t trailer_fields(const struct ep_evlist *evlist, const struct ep_record *record)
{
	const struct ep_evsel *evsel = ep_record_evsel(evlist, record);
	if (!evsel || !evsel->attr.sample_id_all || ep_record_type_is_foreign(record->type))
		return 0;
	uint64_t fields = evsel->attr.sample_type & EP_TRAILER_FIELDS;
	size_t size = 8 * (size_t)__builtin_popcountll(fields);
	return size + EP_RECORD_HEADER_SIZE > record->size ? 0 : fields;
}

size_t ep_record_trailer_size(const struct ep_evlist *evlist, const struct ep_record *record)
{
	return 8 * (size_t)__builtin_popcountll(trailer_fields(evlist, record));
}

struct ep_trailer ep_record_trailer(const struct ep_evlist *evlist, const struct ep_record *record)
{
	struct ep_trailer trailer = { 0 };
	uint64_t fields = trailer_fields(evlist, record);
	size_t size = 8 * (size_t)__builtin_popcountll(fields);
	struct ep_cursor c = ep_cursor_over(record->data + record->size - size, size);
	if (fields & PERF_SAMPLE_TID) {
		trailer.pid = ep_cursor_u32(&c);
		trailer.tid = ep_cursor_u32(&c);
	}
	if (fields & PERF_SAMPLE_TIME)
		trailer.time = ep_cursor_u64(&c);
	if (fields & PERF_SAMPLE_ID)
		trailer.id = ep_cursor_u64(&c);
	if (fields & PERF_SAMPLE_STREAM_ID)
		trailer.stream_id = ep_cursor_u64(&c);
	if (fields & PERF_SAMPLE_CPU)
		trailer.cpu = (uint32_t)ep_cursor_u64(&c);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		trailer.id = ep_cursor_u64(&c);
	return trailer;
}

uint64_t ep_record_time(const struct ep_evlist *evlist, const struct ep_record *record)
{
	if (record->type != PERF_RECORD_SAMPLE)
		return ep_record_trailer(evlist, record).time;
	const struct ep_evsel *evsel = ep_record_evsel(evlist, record);
	uint64_t fields = evsel ? evsel->attr.sample_type : 0;
	if (!(fields & PERF_SAMPLE_TIME))
		return 0;
	return word_from_start(record, !!(fields & PERF_SAMPLE_IDENTIFIER) +
					       !!(fields & PERF_SAMPLE_IP) +
					       !!(fields & PERF_SAMPLE_TID));
}

const char *ep_record_type_name(uint32_t type)
{
	static const char *const names[] = {
		NULL,
		"MMAP",
		"LOST",
		"COMM",
		"EXIT",
		"THROTTLE",
		"UNTHROTTLE",
		"FORK",
		"READ",
		"SAMPLE",
		"MMAP2",
		"AUX",
		"ITRACE_START",
		"LOST_SAMPLES",
		"SWITCH",
		"SWITCH_CPU_WIDE",
		"NAMESPACES",
		"KSYMBOL",
		"BPF_EVENT",
		"CGROUP",
		"TEXT_POKE",
		"AUX_OUTPUT_HW_ID",
		"CALLCHAIN_DEFERRED",
	};
	return type < EP_ARRAY_LEN(names) ? names[type] : NULL;
}

static void parse_file_identity(struct ep_cursor *c, uint16_t misc, struct ep_mmap_record *out)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)ep_cursor_u32(c);
		struct ep_bytes id = ep_cursor_bytes(c, EP_MAX_BUILD_ID_SIZE);
		out->build_id_size = (uint8_t)EP_MIN(size, id.size);
		memcpy(out->build_id, id.data, out->build_id_size);
		return;
	}
	out->major = ep_cursor_u32(c);
	out->minor = ep_cursor_u32(c);
	out->inode = ep_cursor_u64(c);
	out->inode_generation = ep_cursor_u64(c);
}

/* Readers keep these, and the kernel writes none that is longer. */
static const char *take_path(struct ep_cursor *c)
{
	const char *path = ep_cursor_string(c);
	if (!c->overrun && strlen(path) >= PATH_MAX)
		ep_cursor_fail(c);
	return path;
}

bool ep_parse_mmap(const struct ep_record *record, struct ep_mmap_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	*out = (struct ep_mmap_record){
		.kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL,
		.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
	};
	out->pid = ep_cursor_u32(&c);
	out->tid = ep_cursor_u32(&c);
	out->start = ep_cursor_u64(&c);
	out->length = ep_cursor_u64(&c);
	out->offset = ep_cursor_u64(&c);
	if (record->type == PERF_RECORD_MMAP2) {
		parse_file_identity(&c, record->misc, out);
		out->protection = ep_cursor_u32(&c);
		out->flags = ep_cursor_u32(&c);
	} else {
		out->protection = PROT_READ | (out->executable ? PROT_EXEC : 0);
	}
	out->path = take_path(&c);
	return !c.overrun;
}

bool ep_parse_comm(const struct ep_record *record, struct ep_comm_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->pid = ep_cursor_u32(&c);
	out->tid = ep_cursor_u32(&c);
	out->name = ep_cursor_string(&c);
	out->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return !c.overrun;
}

bool ep_parse_task(const struct ep_record *record, struct ep_task_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->pid = ep_cursor_u32(&c);
	out->parent_pid = ep_cursor_u32(&c);
	out->tid = ep_cursor_u32(&c);
	out->parent_tid = ep_cursor_u32(&c);
	out->time = ep_cursor_u64(&c);
	return !c.overrun;
}

bool ep_parse_lost(const struct ep_evlist *evlist, const struct ep_record *record,
		   struct ep_lost_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->id =
		record->type == PERF_RECORD_LOST ? ep_cursor_u64(&c) : ep_record_id(evlist, record);
	out->count = ep_cursor_u64(&c);
	return !c.overrun;
}

bool ep_parse_ksymbol(const struct ep_record *record, struct ep_ksymbol_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->address = ep_cursor_u64(&c);
	out->length = ep_cursor_u32(&c);
	out->kind = ep_cursor_u16(&c);
	out->removed = ep_cursor_u16(&c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	out->name = take_path(&c);
	return !c.overrun;
}

bool ep_parse_cgroup(const struct ep_record *record, struct ep_cgroup_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->id = ep_cursor_u64(&c);
	out->path = take_path(&c);
	return !c.overrun;
}

bool ep_parse_argv(const struct ep_record *record, struct ep_argv_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->pid = ep_cursor_u32(&c);
	out->is_cut = record->misc & 1;
	out->words = ep_cursor_bytes(&c, ep_cursor_u32(&c));
	return !c.overrun;
}

bool ep_parse_heap(const struct ep_record *record, struct ep_heap_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->kind = ep_cursor_u32(&c);
	out->pid = ep_cursor_u32(&c);
	out->first = ep_cursor_u64(&c);
	out->second = ep_cursor_u64(&c);
	out->text = out->kind == EP_HEAP_RECORD_UNSEEN ? ep_cursor_string(&c) : "";
	return !c.overrun;
}

bool ep_parse_thread_time(const struct ep_record *record, struct ep_thread_time_record *out)
{
	struct ep_cursor c = ep_record_body(record);
	out->pid = ep_cursor_u32(&c);
	out->tid = ep_cursor_u32(&c);
	out->running_ns = ep_cursor_u64(&c);
	out->runnable_ns = ep_cursor_u64(&c);
	return !c.overrun;
}
