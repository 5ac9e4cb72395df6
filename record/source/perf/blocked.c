#include "record/source/perf/blocked.h"

#include <sys/uio.h>
#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "lib/unwind/unwind.h"
#include "record/source/ptrace/kernel/trampoline.h"

/* A sample with this and both callchains still fits a record. */
#define LARGEST_DUMP (60 * EP_KIB)

struct reader {
	struct ep_events *events;
	const struct ep_evsel *evsel;
	const struct ep_arch *arch;
	struct ep_kernel_stacks *kernel;
	ep_u64_vec chain;
	uint8_t *dump;
};

static const struct perf_event_attr *first_attr(struct ep_events *events)
{
	return &ep_events_evlist(events)->evsels.items[0]->attr;
}

static uint64_t now(struct ep_events *events)
{
	const struct perf_event_attr *attr = first_attr(events);
	return ep_kernel_clock_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC);
}

/* The copy ends with the stack's mapping. A read of /proc/PID/mem would go on through guard pages.
 */
static struct ep_bytes copy_stack(struct reader *reader, pid_t tid, uint64_t sp)
{
	struct iovec to = { reader->dump, LARGEST_DUMP },
		     from = { (void *)(uintptr_t)sp, LARGEST_DUMP };
	ssize_t size = process_vm_readv(tid, &to, 1, &from, 1, 0);
	return (struct ep_bytes){ reader->dump, (size_t)EP_MAX(size, 0) };
}

static bool read_wait(struct ep_thread_id thread, struct ep_thread_wait *wait)
{
	if (!ep_thread_wait_read(thread, wait))
		return false;
	ep_trampoline_see_through(thread.tid, &wait->pc, &wait->sp);
	return true;
}

static void add_sample(struct reader *reader, struct ep_thread_id thread, uint32_t cpu,
		       ep_buffer *out)
{
	const struct perf_event_attr *attr = &reader->evsel->attr;
	struct ep_thread_wait wait, again;
	if (!read_wait(thread, &wait))
		return;
	ep_u64_vec *chain = &reader->chain;
	chain->count = 0;
	ep_vec_push(chain, (uint64_t)PERF_CONTEXT_KERNEL);
	bool in_kernel = ep_kernel_stack_read(reader->kernel, thread, chain);
	chain->count = in_kernel ? chain->count : 0;
	if (!attr->exclude_callchain_user) {
		ep_vec_push(chain, (uint64_t)PERF_CONTEXT_USER);
		ep_vec_push(chain, wait.pc);
	}
	struct ep_sample sample = {
		.id = reader->evsel->ids.items[0],
		.pid = (uint32_t)thread.pid,
		.tid = (uint32_t)thread.tid,
		.cpu = cpu,
		.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.ip = in_kernel ? chain->items[1] : wait.pc,
		.callchain = { (const uint8_t *)chain->items, chain->count },
	};
	uint64_t values[64];
	if (reader->arch && attr->sample_regs_user) {
		size_t count = ep_arch_bare_registers(reader->arch, attr->sample_regs_user, wait.pc,
						      wait.sp, values);
		sample.user_regs = (struct ep_registers){ PERF_SAMPLE_REGS_ABI_64,
							  { (const uint8_t *)values, count } };
		sample.stack_dump = copy_stack(reader, thread.tid, wait.sp);
	}
	/* If it has moved meanwhile, the copy is torn, and the kernel reports its next wait. */
	if (!read_wait(thread, &again) || memcmp(&wait, &again, sizeof(wait)) != 0)
		return;
	sample.time = now(reader->events);
	ep_build_sample(out, attr, &sample);
}

static void describe(struct reader *reader, const struct ep_target *target, uint64_t time,
		     size_t limit, ep_buffer *out)
{
	EP_AUTO_BUFFER ep_buffer samples = { 0 };
	ep_vec_for(thread, &target->threads) {
		struct ep_thread_stat stat;
		if (!ep_thread_stat_read(*thread, &stat) || strchr("RZX", stat.state))
			continue;
		struct ep_record_builder builder = { out,
						     first_attr(reader->events),
						     { time, .pid = (uint32_t)thread->pid,
						       .tid = (uint32_t)thread->tid,
						       .cpu = stat.cpu } };
		ep_build_end(&builder, ep_build_begin(&builder, PERF_RECORD_SWITCH,
						      PERF_RECORD_MISC_SWITCH_OUT));
		if (samples.count < limit)
			add_sample(reader, *thread, stat.cpu, &samples);
	}
	ep_buffer_put(out, samples.items, samples.count); /* So that all are in time order. */
}

int ep_enable_with_blocked_threads(struct ep_events *events, const struct ep_target *target,
				   struct ep_kernel_stacks *kernel, size_t limit, ep_buffer *out,
				   struct ep_error *err)
{
	struct utsname host;
	struct reader reader = {
		.events = events,
		.evsel = ep_events_off_cpu(events).result,
		.arch = uname(&host) == 0 ? ep_arch_find(host.machine) : NULL,
		.kernel = kernel,
		.dump = ep_alloc(LARGEST_DUMP),
	};
	/* Threads are read once the kernel reports switches, so that none falls between the two. */
	uint64_t time = now(events);
	int result = ep_events_enable(events, EP_ALL_EVENTS, err);
	if (result == 0)
		describe(&reader, target, time, limit, out);
	ep_vec_free(&reader.chain);
	free(reader.dump);
	return result;
}
