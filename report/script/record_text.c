#include "report/script/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "lib/base/text.h"
#include "lib/event/counts.h"

static bool put_mmap(ep_buffer *out, const struct ep_record *record)
{
	struct ep_mmap_record map;
	if (!ep_parse_mmap(record, &map))
		return false;
	ep_buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, (int)map.pid,
			 (int)map.tid, map.start, map.length, map.offset);
	if (record->type == PERF_RECORD_MMAP) {
		ep_buffer_text(out, map.executable ? "]: x " : "]: r ");
		ep_text_escape(out, map.path, "");
		return true;
	}
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		ep_buffer_text(out, " <");
		for (size_t i = 0; i < map.build_id_size; i++)
			ep_buffer_printf(out, "%02x", map.build_id[i]);
		ep_buffer_text(out, ">");
	} else {
		ep_buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, map.major, map.minor,
				 map.inode, map.inode_generation);
	}
	ep_buffer_printf(out, "]: %c%c%c%c ", map.protection & PROT_READ ? 'r' : '-',
			 map.protection & PROT_WRITE ? 'w' : '-',
			 map.protection & PROT_EXEC ? 'x' : '-',
			 map.flags & MAP_SHARED ? 's' : 'p');
	ep_text_escape(out, map.path, "");
	return true;
}

static bool put_comm(ep_buffer *out, const struct ep_record *record)
{
	struct ep_comm_record comm;
	if (!ep_parse_comm(record, &comm))
		return false;
	ep_buffer_text(out, comm.exec ? " exec: " : ": ");
	ep_text_escape(out, comm.name, "");
	ep_buffer_printf(out, ":%d/%d", (int)comm.pid, (int)comm.tid);
	return true;
}

static bool put_task(ep_buffer *out, const struct ep_record *record)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task))
		return false;
	ep_buffer_printf(out, "(%d:%d):(%d:%d)", (int)task.pid, (int)task.tid, (int)task.parent_pid,
			 (int)task.parent_tid);
	return true;
}

static bool put_switch(ep_buffer *out, const struct ep_record *record)
{
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	ep_buffer_printf(out, " %-11s", !leaves ? "IN" : preempted ? "OUT preempt" : "OUT");
	if (record->type == PERF_RECORD_SWITCH)
		return true;
	struct ep_cursor c = ep_record_body(record);
	int pid = (int)ep_cursor_u32(&c), tid = (int)ep_cursor_u32(&c);
	ep_buffer_printf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev", pid, tid);
	return !c.overrun;
}

static bool put_lost(ep_buffer *out, const struct ep_evlist *evlist, const struct ep_record *record)
{
	struct ep_lost_record lost;
	if (!ep_parse_lost(evlist, record, &lost))
		return false;
	ep_buffer_printf(out, " lost %" PRIu64, lost.count);
	return true;
}

static bool put_namespaces(ep_buffer *out, const struct ep_record *record)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	struct ep_cursor c = ep_record_body(record);
	int pid = (int)ep_cursor_u32(&c), tid = (int)ep_cursor_u32(&c);
	uint64_t count = ep_cursor_u64(&c);
	ep_buffer_printf(out, " %d/%d - nr_namespaces: %" PRIu64 " [", pid, tid, count);
	for (size_t i = 0; i < count && !c.overrun; i++) {
		uint64_t device = ep_cursor_u64(&c), inode = ep_cursor_u64(&c);
		ep_buffer_printf(out, "%s%zu/%s: %" PRIu64 "/%#" PRIx64, i ? ", " : "", i,
				 i < EP_ARRAY_LEN(names) ? names[i] : "unknown", device, inode);
	}
	ep_buffer_text(out, "]");
	return !c.overrun;
}

static bool put_cgroup(ep_buffer *out, const struct ep_record *record)
{
	struct ep_cgroup_record cgroup;
	if (!ep_parse_cgroup(record, &cgroup))
		return false;
	ep_buffer_printf(out, " cgroup: %" PRIu64 " ", cgroup.id);
	ep_text_escape(out, cgroup.path, "");
	return true;
}

static bool put_ksymbol(ep_buffer *out, const struct ep_record *record)
{
	struct ep_ksymbol_record symbol;
	if (!ep_parse_ksymbol(record, &symbol))
		return false;
	ep_buffer_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol.address,
			 symbol.length, symbol.kind, symbol.removed);
	ep_text_escape(out, symbol.name, "");
	return true;
}

static bool put_throttle(ep_buffer *out, const struct ep_record *record)
{
	struct ep_cursor c = ep_record_body(record);
	uint64_t time = ep_cursor_u64(&c), id = ep_cursor_u64(&c), stream = ep_cursor_u64(&c);
	ep_buffer_printf(out, " time %" PRIu64 " id %" PRIu64 " stream %" PRIu64, time, id, stream);
	return !c.overrun;
}

/* A thread's counts at its end, for `record -s`. */
static bool put_read(ep_buffer *out, const struct ep_evlist *evlist, const struct ep_record *record)
{
	const struct ep_evsel *evsel = ep_record_evsel(evlist, record);
	if (!evsel)
		return false;
	struct ep_cursor c = ep_record_body(record);
	int pid = (int)ep_cursor_u32(&c), tid = (int)ep_cursor_u32(&c);
	struct ep_words reading = ep_read_take(&c, evsel->attr.read_format);
	ep_buffer_printf(out, " %d/%d:", pid, tid);
	struct ep_read_value count;
	for (size_t i = 0; ep_read_get(reading, evsel->attr.read_format, i, &count); i++)
		ep_buffer_printf(out, " %" PRIu64, count.value);
	return !c.overrun;
}

static bool put_body(ep_buffer *out, const struct ep_evlist *evlist, const struct ep_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return put_mmap(out, record);
	case PERF_RECORD_COMM:
		return put_comm(out, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return put_task(out, record);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return put_switch(out, record);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return put_lost(out, evlist, record);
	case PERF_RECORD_READ:
		return put_read(out, evlist, record);
	case PERF_RECORD_NAMESPACES:
		return put_namespaces(out, record);
	case PERF_RECORD_CGROUP:
		return put_cgroup(out, record);
	case PERF_RECORD_KSYMBOL:
		return put_ksymbol(out, record);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return put_throttle(out, record);
	default:
		return record->size == EP_RECORD_HEADER_SIZE;
	}
}

/* Those that perf writes among the kernel's. */
static const char *tool_record_name(uint32_t type)
{
	static const char *const names[] = {
		"ATTR",	     "EVENT_TYPE",    "TRACING_DATA", "BUILD_ID",	"FINISHED_ROUND",
		"ID_INDEX",  "AUXTRACE_INFO", "AUXTRACE",     "AUXTRACE_ERROR", "THREAD_MAP",
		"CPU_MAP",   "STAT_CONFIG",   "STAT",	      "STAT_ROUND",	"EVENT_UPDATE",
		"TIME_CONV", "FEATURE",	      "COMPRESSED",   "FINISHED_INIT"
	};
	uint32_t place = type - EP_RECORD_FIRST_TOOL_TYPE;
	return place < EP_ARRAY_LEN(names) ? names[place] : NULL;
}

bool ep_put_record(ep_buffer *out, const struct ep_evlist *evlist, const struct ep_record *record)
{
	const char *name = record->type >= EP_RECORD_FIRST_TOOL_TYPE
				   ? tool_record_name(record->type)
				   : ep_record_type_name(record->type);
	if (name)
		ep_buffer_printf(out, "PERF_RECORD_%s", name);
	else
		ep_buffer_printf(out, "PERF_RECORD_%u", record->type);
	size_t named = out->count;
	bool decoded = put_body(out, evlist, record);
	if (!decoded)
		out->count = named;
	return decoded;
}
