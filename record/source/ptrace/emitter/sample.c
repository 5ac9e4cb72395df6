#include "record/source/ptrace/emitter/sample.h"

#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "record/source/batch.h"
#include "record/source/ptrace/emitter/mappings.h"

/* For a stack whose top is not known: a goroutine's, a fiber's, a signal handler's. */
#define BLIND_DUMP_SIZE (32 * EP_KIB)
/* Go cuts all its stacks from one heap, so a thread's top says little about a goroutine's. */
#define LARGEST_UNGUARDED (128 * EP_KIB)

/* The bytes from sp to the top of the stack that it is in; 0 if that is not known. */
static uint64_t depth_of(const struct ep_emitter_thread *thread, uint64_t sp)
{
	const struct ep_region *region = ep_region_find(&thread->process->stacks, sp);
	uint64_t top = thread->stack_top;
	/* A fiber's, perhaps. The region may be out of date, so its end is no limit. */
	if (region && (top <= region->start || top > region->end + EP_ABOVE_FIRST_SP))
		top = top ? EP_MAX(region->end, sp + BLIND_DUMP_SIZE) : region->end;
	/* A stack may have grown since the regions were read. */
	bool is_stack =
		region || ep_region_find(&thread->process->stacks, top - EP_ABOVE_FIRST_SP - 1);
	return sp < top && top - sp <= (is_stack ? EP_LARGEST_STACK : LARGEST_UNGUARDED) ? top - sp
											 : 0;
}

static void follow_frame_pointers(struct ep_stack_copy *stack, int memory_fd, size_t most)
{
	const ep_buffer *bytes = &stack->bytes;
	uint64_t sp = ep_regs_sp(&stack->regs), record[2];
	ep_vec_push(&stack->chain, (uint64_t)PERF_CONTEXT_USER);
	ep_vec_push(&stack->chain, ep_regs_pc(&stack->regs));
	for (uint64_t fp = ep_regs_fp(&stack->regs);
	     fp && fp % 8 == 0 && stack->chain.count <= most;) {
		if (fp >= sp && fp - sp < bytes->count - EP_MIN(bytes->count, 15))
			memcpy(record, bytes->items + (fp - sp), sizeof(record));
		else if (ep_pread_full(memory_fd, record, sizeof(record), fp) != sizeof(record))
			break;
		ep_vec_push(&stack->chain, record[1]);
		fp = record[0] == fp ? 0 : record[0];
	}
}

/* One copy is enough for process_vm_readv, but an undumpable process refuses that. */
static void copy_bytes(ep_buffer *bytes, pid_t tid, int memory_fd, uint64_t address, size_t size)
{
	ep_vec_reserve(bytes, size);
	ssize_t copied =
		process_vm_readv(tid, &(struct iovec){ bytes->items, size }, 1,
				 &(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);
	if (copied <= 0)
		copied = pread(memory_fd, bytes->items, size, (off_t)address);
	bytes->count = (size_t)EP_MAX(copied, 0);
}

void ep_sample_copy_stack(struct ep_emitter *emitter, struct ep_emitter_thread *thread,
			  const struct ep_evsel *evsel, const struct ep_user_regs *regs,
			  struct ep_stack_copy *stack)
{
	const struct perf_event_attr *attr = &evsel->attr;
	uint64_t pc = ep_regs_pc(regs), sp = ep_regs_sp(regs);
	ep_emitter_thread_refresh(emitter, thread);
	if (!thread->process->code.count)
		ep_mappings_read(emitter, thread);
	stack->regs = *regs;
	stack->bytes.count = stack->chain.count = 0;
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		int memory_fd = ep_emitter_memory_fd(emitter, thread);
		uint64_t depth = depth_of(thread, sp) ?: BLIND_DUMP_SIZE;
		copy_bytes(&stack->bytes, thread->id.tid, memory_fd, sp,
			   EP_MIN(depth, emitter->options.largest_dump));
		follow_frame_pointers(stack, memory_fd, attr->sample_max_stack);
	}
	ep_mappings_check(emitter, thread, pc,
			  (struct ep_words){ stack->bytes.items, stack->bytes.count / 8 });
	if (stack->chain.count)
		ep_mappings_check(
			emitter, thread, pc,
			(struct ep_words){ (uint8_t *)stack->chain.items, stack->chain.count });
}

void ep_sample_record(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
		      const struct ep_evsel *evsel, const struct ep_stack_copy *stack,
		      uint64_t period, uint64_t time)
{
	uint64_t values[64];
	struct ep_trailer now = ep_emitter_builder(emitter, thread).trailer;
	struct ep_sample sample = { .id = evsel->ids.items[0],
				    .pid = now.pid,
				    .tid = now.tid,
				    .cpu = now.cpu,
				    .time = time ?: now.time,
				    .ip = EP_UNSAMPLED_IP,
				    .period = (int64_t)period };
	if (stack) {
		size_t count = ep_regs_for_perf(&stack->regs, evsel->attr.sample_regs_user, values);
		sample.misc = PERF_RECORD_MISC_USER;
		sample.ip = ep_regs_pc(&stack->regs);
		sample.callchain =
			(struct ep_words){ (uint8_t *)stack->chain.items, stack->chain.count };
		sample.user_regs = (struct ep_registers){ PERF_SAMPLE_REGS_ABI_64,
							  { (uint8_t *)values, count } };
		sample.stack_dump = (struct ep_bytes){ stack->bytes.items, stack->bytes.count };
		sample.interp = ep_interp_stack_end(&emitter->interp);
	}
	ep_build_long_sample(&emitter->records, &evsel->attr, &sample);
}
