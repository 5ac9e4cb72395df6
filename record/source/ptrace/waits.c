#include "record/source/ptrace/waits.h"

#include <sys/syscall.h>
#include <xxhash.h>

#include "lib/base/clock.h"
#include "record/source/ptrace/mappings.h"
#include "record/source/ptrace/sample.h"

#define MOST_KNOWN_WAITS 256
#define THREAD_TIME_STEP_NS (50 * EP_NS_PER_MS)
/* A wait that began so lately may be started afresh. */
#define YOUNG_NS (3 * EP_NS_PER_MS)

static void record_switch(struct ep_tracer *tracer, struct ep_tracee *tracee, bool out,
			  uint64_t ago_ns)
{
	struct ep_record_builder b = ep_tracer_builder(tracer, tracee);
	b.trailer.time = EP_MAX(b.trailer.time - ago_ns, tracee->switch_time);
	ep_build_end(&b,
		     ep_build_begin(&b, PERF_RECORD_SWITCH, out ? PERF_RECORD_MISC_SWITCH_OUT : 0));
	tracee->switch_time = b.trailer.time;
	tracee->is_waiting = out;
}

void ep_waits_end(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t ago_ns)
{
	if (tracee->is_waiting)
		record_switch(tracer, tracee, false, ago_ns);
}

void ep_waits_record_times(struct ep_tracer *tracer, struct ep_tracee *tracee, bool is_last)
{
	const struct ep_account *now = &tracee->account, *before = &tracee->recorded;
	uint64_t running = now->cpu_ns - EP_MIN(now->cpu_ns, before->cpu_ns),
		 runnable = now->queued_ns - EP_MIN(now->queued_ns, before->queued_ns);
	if (!tracer->options.switches || !tracer->is_sampling || !ep_has_schedstat() ||
	    running + runnable < (is_last ? 1 : THREAD_TIME_STEP_NS))
		return;
	struct ep_record_builder b = ep_tracer_builder(tracer, tracee);
	ep_build_thread_time(&b, &(struct ep_thread_time_record){ b.trailer.pid, b.trailer.tid,
								  running, runnable });
	tracee->recorded = *now;
}

/* Tells apart the places where a thread waits, by what may be return addresses in the copy. */
static uint64_t hash_of_place(const struct ep_tracer *tracer, const struct ep_tracee *tracee,
			      uint64_t sp)
{
	struct ep_words stack = ep_sample_stack_words(tracer);
	uint64_t hash = sp;
	for (size_t i = 0; i < stack.count; i++)
		if (ep_code_find(tracee->process, ep_word(stack, i)))
			hash = XXH3_64bits_withSeed(stack.data + 8 * i, 8, hash + i);
	return hash;
}

static void record_wait(struct ep_tracer *tracer, struct ep_tracee *tracee,
			const struct ep_user_regs *regs)
{
	ep_waits_end(tracer, tracee, 0);
	if (regs)
		ep_sample_record(tracer, tracee, tracer->options.switches, regs, 1);
	record_switch(tracer, tracee, true, 0);
}

bool ep_waits_goes_on(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_syscall call;
	uint64_t sp, pc, place = tracee->learned_place;
	tracee->learned_place = 0;
	if (!place || !ep_blocked_call(tracee->tid, &call, &sp, &pc))
		return false;
	struct ep_user_regs partial = ep_regs_from(pc, sp);
	ep_sample_copy_stack(tracer, tracee, tracer->options.switches, &partial);
	return hash_of_place(tracer, tracee, sp) == place;
}

void ep_waits_begin(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t age_ns)
{
	const struct ep_evsel *switches = tracer->options.switches;
	struct ep_syscall call = { -1 };
	uint64_t sp = 0, pc = 0;
	struct ep_user_regs partial;
	const struct ep_user_regs *known = NULL;
	bool is_blocked = ep_blocked_call(tracee->tid, &call, &sp, &pc);
	tracee->interp.futex = is_blocked && call.number == SYS_futex ? call.args[0] : 0;
	if (is_blocked) {
		partial = ep_regs_from(pc, sp);
		ep_sample_copy_stack(tracer, tracee, switches, &partial);
		known = ep_map_get_pointer(&tracee->known_waits, hash_of_place(tracer, tracee, sp));
	} else if (ep_has_schedstat() && ep_tracer_refresh(tracer, tracee) &&
		   tracee->stat.state == 'R') {
		return;
	}
	if (known) /* Now with the frame pointer. */
		ep_sample_copy_stack(tracer, tracee, switches, known);
	bool may_stop = !known && tracee->stat.state == 'S' && !tracee->restart.state &&
			(age_ns < YOUNG_NS || ep_call_keeps_deadline(tracee->tid, &call));
	tracee->wait_sp = sp;
	if (may_stop)
		ep_tracee_interrupt(tracee, EP_REQUEST_WAIT);
	else
		record_wait(tracer, tracee, known ? known : pc ? &partial : NULL);
}

void ep_waits_learn(struct ep_tracer *tracer, struct ep_tracee *tracee,
		    const struct ep_user_regs *regs)
{
	ep_sample_copy_stack(tracer, tracee, tracer->options.switches, regs);
	if (tracee->known_waits.used >= MOST_KNOWN_WAITS)
		ep_tracee_forget_waits(tracee);
	uint64_t place = hash_of_place(tracer, tracee, ep_regs_sp(regs));
	tracee->learned_place = place;
	free(ep_map_get_pointer(&tracee->known_waits, place));
	ep_map_set_pointer(&tracee->known_waits, place, ep_memdup(regs, sizeof(*regs)));
	record_wait(tracer, tracee, regs);
}
