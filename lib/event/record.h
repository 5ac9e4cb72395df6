/* The kernel's records: finding their event and time, and reading or making those that are not
 * samples. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/event/evlist.h"

#define EP_MAX_BUILD_ID_SIZE 20
/* A sample of 64 KiB or more has this in the high half of its type, and the high half of its size
 * in the low half. Only the ptrace source makes them, and they are never stored. */
#define EP_LONG_SAMPLE_MARK 0xe59a

/* A whole record, header included, in bytes that belong to someone else. */
struct ep_record {
	uint32_t type;
	uint16_t misc;
	uint32_t size;
	const uint8_t *data;
};

#define EP_TRAILER_FIELDS                                                              \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* The trailer that sample_id_all adds. What the event does not record is 0. */
struct ep_trailer {
	uint64_t time, id, stream_id;
	uint32_t pid, tid, cpu;
};

/* Takes the next record. False at the end, and with `overrun` set if what is left is not one. */
static inline bool ep_record_next(struct ep_cursor *c, struct ep_record *record)
{
	if (!c->left)
		return false;
	record->data = c->pos;
	record->type = ep_cursor_u32(c);
	record->misc = ep_cursor_u16(c);
	record->size = ep_cursor_u16(c);
	if (record->type >> 16 == EP_LONG_SAMPLE_MARK) {
		record->size |= record->type << 16;
		record->type = PERF_RECORD_SAMPLE;
	}
	/* A size below the header's wraps, and so overruns. */
	return ep_cursor_take(c, (uint64_t)record->size - EP_RECORD_HEADER_SIZE, 1) && !c->overrun;
}

/* For a walk over small records that are not in the cache: having taken one, asks for a later one.
 */
static inline void ep_record_fetch_ahead(const struct ep_record *taken,
					 const struct ep_cursor *rest)
{
	const size_t distance = 1536;
	for (size_t at = 0; taken->size < distance && at < taken->size; at += EP_CACHE_LINE)
		ep_prefetch(rest->pos + EP_MIN(distance + at, rest->left));
}

static inline struct ep_cursor ep_record_body(const struct ep_record *record)
{
	return ep_cursor_over(record->data + EP_RECORD_HEADER_SIZE,
			      record->size - EP_RECORD_HEADER_SIZE);
}

/* The ID at id_pos or is_pos; 0 if the record has none. */
uint64_t ep_record_id(const struct ep_evlist *evlist, const struct ep_record *record);

/* NULL if its ID is no event's. */
static inline const struct ep_evsel *ep_record_evsel(const struct ep_evlist *evlist,
						     const struct ep_record *record)
{
	return ep_evlist_find(evlist, ep_record_id(evlist, record));
}

/* 0 if it has none. */
uint64_t ep_record_time(const struct ep_evlist *evlist, const struct ep_record *record);
/* For any record but a sample. */
struct ep_trailer ep_record_trailer(const struct ep_evlist *evlist, const struct ep_record *record);
size_t ep_record_trailer_size(const struct ep_evlist *evlist, const struct ep_record *record);
/* "MMAP2", or NULL for a type that the kernel is not known to write. */
const char *ep_record_type_name(uint32_t type);

/* Bodies. Each parser returns false if the record is malformed. Strings point into the record. */

struct ep_mmap_record { /* MMAP and MMAP2 */
	uint32_t pid, tid;
	uint64_t start, length, offset;
	const char *path;
	bool kernel, executable;
	/* MMAP2 only, and either the inode or the build ID: */
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint8_t build_id[EP_MAX_BUILD_ID_SIZE];
	uint8_t build_id_size;
	uint32_t protection, flags;
	uint64_t
		monotonic_ns; /* When it was made, where the resolver has filled that in; else 0. */
};

struct ep_comm_record {
	uint32_t pid, tid;
	const char *name;
	bool exec;
};

struct ep_task_record { /* FORK and EXIT */
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct ep_lost_record { /* LOST and LOST_SAMPLES */
	uint64_t id, count;
};

struct ep_ksymbol_record {
	uint64_t address;
	uint32_t length;
	uint16_t kind;
	bool removed;
	const char *name;
};

struct ep_cgroup_record {
	uint64_t id;
	const char *path;
};

struct ep_argv_record {
	uint32_t pid;
	bool is_cut;
	struct ep_bytes words; /* Each ends in a NUL, but perhaps the last. */
};

/* What a thread has spent since its last such record. */
struct ep_thread_time_record {
	uint32_t pid, tid;
	uint64_t running_ns, runnable_ns;
};

/* The kinds up to EP_HEAP_RECORD_UNSEEN are stored in files: never renumber. */
enum ep_heap_record_kind {
	EP_HEAP_RECORD_EXIT,	 /* The process has ended. */
	EP_HEAP_RECORD_EXEC,	 /* Its blocks have gone with its program. */
	EP_HEAP_RECORD_LOSS,	 /* Frees are missing, so no block is known to be live. */
	EP_HEAP_RECORD_RESTATE,	 /* All live blocks are about to be told again. */
	EP_HEAP_RECORD_RESIDENT, /* The process's resident bytes, and the anonymous ones of those.
				  */
	EP_HEAP_RECORD_UNSEEN,	 /* The text tells of memory that is not seen. */
	/* From the source to the store: */
	EP_HEAP_RECORD_HELLO =
		64,	      /* The library has loaded; whether malloc is the program's own. */
	EP_HEAP_RECORD_FREE,  /* An address. */
	EP_HEAP_RECORD_UNMAP, /* An address and a size. */
	EP_HEAP_RECORD_MOVE,  /* From one address to another. */
};

/* In the address of a block, on its way from the source to the store. */
#define EP_HEAP_IS_MAPPING UINT64_C(1)

struct ep_heap_record {
	enum ep_heap_record_kind kind;
	uint32_t pid;
	uint64_t first, second;
	const char *text; /* May be NULL, to build one. */
};

bool ep_parse_heap(const struct ep_record *record, struct ep_heap_record *out);
bool ep_parse_argv(const struct ep_record *record, struct ep_argv_record *out);
bool ep_parse_thread_time(const struct ep_record *record, struct ep_thread_time_record *out);
bool ep_parse_mmap(const struct ep_record *record, struct ep_mmap_record *out);
bool ep_parse_comm(const struct ep_record *record, struct ep_comm_record *out);
bool ep_parse_task(const struct ep_record *record, struct ep_task_record *out);
bool ep_parse_lost(const struct ep_evlist *evlist, const struct ep_record *record,
		   struct ep_lost_record *out);
bool ep_parse_ksymbol(const struct ep_record *record, struct ep_ksymbol_record *out);
bool ep_parse_cgroup(const struct ep_record *record, struct ep_cgroup_record *out);
