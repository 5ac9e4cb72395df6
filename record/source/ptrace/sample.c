#include "record/source/ptrace/sample.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "record/source/ptrace/interpreters.h"
#include "record/source/ptrace/mappings.h"

/* For a stack whose top is not known: a goroutine's, a fiber's, a signal handler's. */
#define BLIND_DUMP_SIZE (32 * EP_KIB)
#define MOST_UNSENT (4 * EP_MIB)

/* The bytes from sp to the top of the stack that it is in; 0 if that is not known. */
static uint64_t depth_of(const struct ep_tracee *tracee, uint64_t sp)
{
	const struct ep_region *region = ep_region_find(&tracee->process->stacks, sp);
	uint64_t top = tracee->stack_top;
	/* A fiber's, perhaps. The region may be out of date, so its end is no limit. */
	if (region && (top <= region->start || top > region->end + EP_ABOVE_FIRST_SP))
		top = top ? EP_MAX(region->end, sp + BLIND_DUMP_SIZE) : region->end;
	return sp < top && top - sp <= EP_LARGEST_STACK ? top - sp : 0;
}

static void copy_stack(struct ep_tracer *tracer, const struct ep_tracee *tracee, uint64_t sp)
{
	uint64_t depth = depth_of(tracee, sp);
	size_t size = EP_MIN(depth ? depth : BLIND_DUMP_SIZE, tracer->options.largest_dump);
	ep_vec_reserve(&tracer->stack, size);
	ssize_t copied = pread(tracee->process->memory_fd, tracer->stack.items, size, (off_t)sp);
	tracer->stack.count = (size_t)EP_MAX(copied, 0);
}

static void follow_frame_pointers(struct ep_tracer *tracer, const struct ep_tracee *tracee,
				  const struct ep_user_regs *regs, size_t most)
{
	ep_u64_vec *chain = &tracer->chain;
	uint64_t sp = ep_regs_sp(regs), record[2];
	ep_vec_push(chain, (uint64_t)PERF_CONTEXT_USER);
	ep_vec_push(chain, ep_regs_pc(regs));
	for (uint64_t fp = ep_regs_fp(regs); fp && fp % 8 == 0 && chain->count <= most;) {
		if (fp >= sp && fp - sp < tracer->stack.count - EP_MIN(tracer->stack.count, 15))
			memcpy(record, tracer->stack.items + (fp - sp), sizeof(record));
		else if (ep_pread_full(tracee->process->memory_fd, record, sizeof(record), fp) !=
			 sizeof(record))
			break;
		ep_vec_push(chain, record[1]);
		fp = record[0] == fp ? 0 : record[0];
	}
}

void ep_sample_copy_stack(struct ep_tracer *tracer, struct ep_tracee *tracee,
			  const struct ep_evsel *evsel, const struct ep_user_regs *regs)
{
	const struct perf_event_attr *attr = &evsel->attr;
	uint64_t pc = ep_regs_pc(regs);
	if (!tracee->process->code.count)
		ep_mappings_read(tracer, tracee);
	tracer->stack.count = tracer->chain.count = 0;
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		copy_stack(tracer, tracee, ep_regs_sp(regs));
		follow_frame_pointers(tracer, tracee, regs, attr->sample_max_stack);
	}
	ep_mappings_check(tracer, tracee, pc, ep_sample_stack_words(tracer));
	if (tracer->chain.count)
		ep_mappings_check(
			tracer, tracee, pc,
			(struct ep_words){ (uint8_t *)tracer->chain.items, tracer->chain.count });
	ep_interpreters_read(tracer, tracee);
}

bool ep_sample_record(struct ep_tracer *tracer, const struct ep_tracee *tracee,
		      const struct ep_evsel *evsel, const struct ep_user_regs *regs,
		      uint64_t period)
{
	if (tracer->unsent > MOST_UNSENT)
		return false;
	uint64_t values[64];
	size_t count = ep_regs_for_perf(regs, evsel->attr.sample_regs_user, values);
	struct ep_trailer now = ep_tracer_builder(tracer, tracee).trailer;
	struct ep_sample sample = {
		.id = evsel->ids.items[0],
		.pid = now.pid,
		.tid = now.tid,
		.cpu = now.cpu,
		.time = now.time,
		.misc = PERF_RECORD_MISC_USER,
		.ip = ep_regs_pc(regs),
		.period = period,
		.callchain = { (uint8_t *)tracer->chain.items, tracer->chain.count },
		.user_regs = { PERF_SAMPLE_REGS_ABI_64, { (uint8_t *)values, count } },
		.stack_dump = { tracer->stack.items, tracer->stack.count },
		.interp = ep_interp_stack_end(&tracer->interp),
	};
	ep_build_long_sample(&tracer->records, &evsel->attr, &sample);
	return true;
}
