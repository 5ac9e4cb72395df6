#include "lib/event/build.h"

#define SIZE_OFFSET 6

static size_t put_header(ep_buffer *out, uint32_t type, uint16_t misc)
{
	size_t start = out->count;
	ep_buffer_u32(out, type);
	ep_buffer_u16(out, misc);
	ep_buffer_u16(out, EP_RECORD_HEADER_SIZE);
	return start;
}

static bool set_size(ep_buffer *out, size_t start)
{
	size_t size = out->count - start;
	if (size > UINT16_MAX) {
		out->count = start;
		return false;
	}
	memcpy(out->items + start + SIZE_OFFSET, &(uint16_t){ (uint16_t)size }, sizeof(uint16_t));
	return true;
}

static void put_if(ep_buffer *out, uint64_t present, uint64_t word)
{
	if (present)
		ep_buffer_u64(out, word);
}

static uint64_t pair(uint32_t first, uint32_t second)
{
	return (uint64_t)second << 32 | first;
}

static void put_string(ep_buffer *out, const char *text)
{
	ep_buffer_put(out, text, strlen(text) + 1);
}

static void put_padded(ep_buffer *out, struct ep_bytes bytes, size_t size)
{
	ep_buffer_put(out, bytes.data, bytes.size);
	ep_vec_resize(out, out->count + size - bytes.size);
}

size_t ep_build_begin(const struct ep_record_builder *b, uint32_t type, uint16_t misc)
{
	return put_header(b->out, type, misc);
}

bool ep_build_end(const struct ep_record_builder *b, size_t start)
{
	const struct ep_trailer *trailer = &b->trailer;
	uint64_t has = b->attr->sample_id_all ? b->attr->sample_type : 0;
	ep_vec_resize(b->out, start + EP_ALIGN8(b->out->count - start));
	put_if(b->out, has & PERF_SAMPLE_TID, pair(trailer->pid, trailer->tid));
	put_if(b->out, has & PERF_SAMPLE_TIME, trailer->time);
	put_if(b->out, has & PERF_SAMPLE_ID, trailer->id);
	put_if(b->out, has & PERF_SAMPLE_STREAM_ID, trailer->stream_id);
	put_if(b->out, has & PERF_SAMPLE_CPU, trailer->cpu);
	put_if(b->out, has & PERF_SAMPLE_IDENTIFIER, trailer->id);
	return set_size(b->out, start);
}

bool ep_build_mmap2(const struct ep_record_builder *b, const struct ep_mmap_record *mmap)
{
	uint16_t misc = (mmap->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			(mmap->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
			(mmap->build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	size_t start = ep_build_begin(b, PERF_RECORD_MMAP2, misc);
	ep_buffer_u64(b->out, pair(mmap->pid, mmap->tid));
	ep_buffer_u64(b->out, mmap->start);
	ep_buffer_u64(b->out, mmap->length);
	ep_buffer_u64(b->out, mmap->offset);
	if (mmap->build_id_size) {
		ep_buffer_u32(b->out, mmap->build_id_size);
		ep_buffer_put(b->out, mmap->build_id, sizeof(mmap->build_id));
	} else {
		ep_buffer_u64(b->out, pair(mmap->major, mmap->minor));
		ep_buffer_u64(b->out, mmap->inode);
		ep_buffer_u64(b->out, mmap->inode_generation);
	}
	ep_buffer_u64(b->out, pair(mmap->protection, mmap->flags));
	put_string(b->out, mmap->path);
	return ep_build_end(b, start);
}

bool ep_build_comm(const struct ep_record_builder *b, const struct ep_comm_record *comm)
{
	size_t start =
		ep_build_begin(b, PERF_RECORD_COMM, comm->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	ep_buffer_u64(b->out, pair(comm->pid, comm->tid));
	put_string(b->out, comm->name);
	return ep_build_end(b, start);
}

void ep_build_task(const struct ep_record_builder *b, uint32_t type, uint16_t misc,
		   const struct ep_task_record *task)
{
	size_t start = ep_build_begin(b, type, misc);
	ep_buffer_u64(b->out, pair(task->pid, task->parent_pid));
	ep_buffer_u64(b->out, pair(task->tid, task->parent_tid));
	ep_buffer_u64(b->out, task->time);
	ep_build_end(b, start);
}

void ep_build_lost(const struct ep_record_builder *b, const struct ep_lost_record *lost)
{
	size_t start = ep_build_begin(b, PERF_RECORD_LOST, 0);
	ep_buffer_u64(b->out, lost->id);
	ep_buffer_u64(b->out, lost->count);
	ep_build_end(b, start);
}

bool ep_build_ksymbol(const struct ep_record_builder *b, const struct ep_ksymbol_record *ksymbol)
{
	size_t start = ep_build_begin(b, PERF_RECORD_KSYMBOL, 0);
	ep_buffer_u64(b->out, ksymbol->address);
	ep_buffer_u32(b->out, ksymbol->length);
	ep_buffer_u16(b->out, ksymbol->kind);
	ep_buffer_u16(b->out, ksymbol->removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0);
	put_string(b->out, ksymbol->name);
	return ep_build_end(b, start);
}

bool ep_build_cgroup(const struct ep_record_builder *b, const struct ep_cgroup_record *cgroup)
{
	size_t start = ep_build_begin(b, PERF_RECORD_CGROUP, 0);
	ep_buffer_u64(b->out, cgroup->id);
	put_string(b->out, cgroup->path);
	return ep_build_end(b, start);
}

bool ep_build_argv(const struct ep_record_builder *b, const struct ep_argv_record *argv)
{
	size_t start = ep_build_begin(b, EP_RECORD_ARGV, argv->is_cut);
	ep_buffer_u32(b->out, argv->pid);
	ep_buffer_u32(b->out, (uint32_t)argv->words.size);
	ep_buffer_put(b->out, argv->words.data, argv->words.size);
	return ep_build_end(b, start);
}

void ep_build_thread_time(const struct ep_record_builder *b,
			  const struct ep_thread_time_record *time)
{
	size_t start = ep_build_begin(b, EP_RECORD_THREAD_TIME, 0);
	ep_buffer_u32(b->out, time->pid);
	ep_buffer_u32(b->out, time->tid);
	ep_buffer_u64(b->out, time->running_ns);
	ep_buffer_u64(b->out, time->runnable_ns);
	ep_build_end(b, start);
}

void ep_build_heap(const struct ep_record_builder *b, const struct ep_heap_record *heap)
{
	size_t start = ep_build_begin(b, EP_RECORD_HEAP, 0);
	ep_buffer_u64(b->out, pair(heap->kind, heap->pid));
	ep_buffer_u64(b->out, heap->first);
	ep_buffer_u64(b->out, heap->second);
	if (heap->text)
		ep_buffer_put(b->out, heap->text, strlen(heap->text) + 1);
	ep_build_end(b, start);
}

void ep_build_round(ep_buffer *out)
{
	put_header(out, EP_RECORD_FINISHED_ROUND, 0);
}

static void put_words(ep_buffer *out, struct ep_words words)
{
	ep_buffer_put(out, words.data, 8 * words.count);
}

static void put_registers(ep_buffer *out, const struct ep_registers *regs)
{
	ep_buffer_u64(out, regs->abi);
	put_words(out, regs->values);
}

static void put_arrays(ep_buffer *out, const struct perf_event_attr *attr,
		       const struct ep_sample *sample)
{
	const uint64_t has = attr->sample_type;
	if (has & PERF_SAMPLE_READ)
		put_words(out, sample->read);
	if (has & PERF_SAMPLE_CALLCHAIN) {
		ep_buffer_u64(out, sample->callchain.count);
		put_words(out, sample->callchain);
	}
	if (has & PERF_SAMPLE_RAW) {
		size_t size = EP_ALIGN8(sample->raw.size + 4) - 4;
		ep_buffer_u32(out, (uint32_t)size);
		put_padded(out, sample->raw, size);
	}
	if (has & PERF_SAMPLE_BRANCH_STACK) {
		ep_buffer_u64(out, sample->branches.count / EP_WORDS_PER_BRANCH);
		put_if(out, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX,
		       sample->branch_hw_index);
		put_words(out, sample->branches);
		if (attr->branch_sample_type & EP_BRANCH_COUNTERS)
			put_words(out, sample->branch_counters);
	}
	if (has & PERF_SAMPLE_REGS_USER)
		put_registers(out, &sample->user_regs);
	if (has & PERF_SAMPLE_STACK_USER) {
		size_t size = EP_ALIGN8(sample->stack_dump.size);
		ep_buffer_u64(out, size);
		put_padded(out, sample->stack_dump, size);
		put_if(out, size, sample->stack_dump.size);
	}
}

static size_t put_sample(ep_buffer *out, const struct perf_event_attr *attr,
			 const struct ep_sample *sample)
{
	const uint64_t has = attr->sample_type;
	size_t start = put_header(out, PERF_RECORD_SAMPLE, sample->misc);
	put_if(out, has & PERF_SAMPLE_IDENTIFIER, sample->id);
	put_if(out, has & PERF_SAMPLE_IP, sample->ip);
	put_if(out, has & PERF_SAMPLE_TID, pair(sample->pid, sample->tid));
	put_if(out, has & PERF_SAMPLE_TIME, sample->time);
	put_if(out, has & PERF_SAMPLE_ADDR, sample->addr);
	put_if(out, has & PERF_SAMPLE_ID, sample->id);
	put_if(out, has & PERF_SAMPLE_STREAM_ID, sample->stream_id);
	put_if(out, has & PERF_SAMPLE_CPU, sample->cpu);
	put_if(out, has & PERF_SAMPLE_PERIOD, sample->period);
	put_arrays(out, attr, sample);
	put_if(out, has & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
	put_if(out, has & PERF_SAMPLE_DATA_SRC, sample->data_src);
	put_if(out, has & PERF_SAMPLE_TRANSACTION, sample->transaction);
	if (has & PERF_SAMPLE_REGS_INTR)
		put_registers(out, &sample->intr_regs);
	put_if(out, has & PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
	put_if(out, has & PERF_SAMPLE_CGROUP, sample->cgroup);
	put_if(out, has & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	put_if(out, has & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (has & PERF_SAMPLE_AUX) {
		ep_buffer_u64(out, EP_ALIGN8(sample->aux.size));
		put_padded(out, sample->aux, EP_ALIGN8(sample->aux.size));
	}
	put_padded(out, sample->interp, EP_ALIGN8(sample->interp.size));
	return start;
}

bool ep_build_sample(ep_buffer *out, const struct perf_event_attr *attr,
		     const struct ep_sample *sample)
{
	return set_size(out, put_sample(out, attr, sample));
}

void ep_build_long_sample(ep_buffer *out, const struct perf_event_attr *attr,
			  const struct ep_sample *sample)
{
	size_t start = put_sample(out, attr, sample), size = out->count - start;
	uint32_t type = (uint32_t)EP_LONG_SAMPLE_MARK << 16 | (uint32_t)(size >> 16);
	if (size > UINT16_MAX)
		memcpy(out->items + start, &type, sizeof(type));
	memcpy(out->items + start + SIZE_OFFSET, &(uint16_t){ (uint16_t)size }, sizeof(uint16_t));
}
