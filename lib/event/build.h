/* Makes records in the kernel's layout: state that existed before recording began, exports, and
 * test input. Each call appends one record. */
#pragma once
#include "lib/event/sample.h"

struct ep_record_builder {
	ep_buffer *out;
	const struct perf_event_attr
		*attr;		   /* Lays out the trailer. With ID 0, the first event's. */
	struct ep_trailer trailer; /* Time 0 makes a record take effect at once. */
};

/* For any type: begin, append the body to b->out, end. Ending pads the body to 8 bytes and adds the
 * trailer. A record that would pass 64 KiB is taken back, and false returned. */
size_t ep_build_begin(const struct ep_record_builder *b, uint32_t type, uint16_t misc);
bool ep_build_end(const struct ep_record_builder *b, size_t start);

bool ep_build_mmap2(const struct ep_record_builder *b, const struct ep_mmap_record *mmap);
bool ep_build_comm(const struct ep_record_builder *b, const struct ep_comm_record *comm);
/* type is FORK or EXIT. PERF_RECORD_MISC_FORK_EXEC in misc keeps the parent's maps from being
 * copied. */
void ep_build_task(const struct ep_record_builder *b, uint32_t type, uint16_t misc,
		   const struct ep_task_record *task);
void ep_build_lost(const struct ep_record_builder *b, const struct ep_lost_record *lost);
bool ep_build_ksymbol(const struct ep_record_builder *b, const struct ep_ksymbol_record *ksymbol);
bool ep_build_cgroup(const struct ep_record_builder *b, const struct ep_cgroup_record *cgroup);
bool ep_build_argv(const struct ep_record_builder *b, const struct ep_argv_record *argv);
void ep_build_thread_time(const struct ep_record_builder *b,
			  const struct ep_thread_time_record *time);
void ep_build_heap(const struct ep_record_builder *b, const struct ep_heap_record *heap);
void ep_build_round(ep_buffer *out);

/* The inverse of ep_sample_parse(). The sample's arrays must fit the attr's masks and formats. */
bool ep_build_sample(ep_buffer *out, const struct perf_event_attr *attr,
		     const struct ep_sample *sample);
/* The same, but it may pass 64 KiB: see EP_LONG_SAMPLE_MARK. */
void ep_build_long_sample(ep_buffer *out, const struct perf_event_attr *attr,
			  const struct ep_sample *sample);
