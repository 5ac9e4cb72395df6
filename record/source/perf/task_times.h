/* An inherited event misses the last part of a period in each task, and so all of a brief one.
 * Where whole CPUs may not be sampled, this times each task by its context switches instead. While
 * much is missed, young tasks are sampled faster. Time that still has no sample gets one that says
 * so: see ep_sample_is_unsampled(). */
#pragma once
#include "lib/event/sample.h"
#include "record/source/perf/rings.h"

struct ep_timed_cpu {
	const struct ep_evsel *evsel; /* The first event, or this kind of core's part of it. */
	uint64_t id;
	int cpu;
	uint32_t tid;	   /* Of the task that runs there; 0 if none is known to. */
	uint32_t last_tid; /* Of the last that began to. */
	uint64_t since;
};

/* Zero does nothing. */
struct ep_task_times {
	struct ep_events *events;	  /* Borrowed. NULL if they have no copies for this. */
	struct ep_map uses;		  /* By the ID of a copy: its enum ep_descriptor_use. */
	EP_VEC(struct ep_timed_cpu) cpus; /* By ring. */
	struct ep_map tasks;		  /* By tid. */
	ep_u32_vec due;			  /* Those whose time is to be settled. */
	uint64_t tick_ns, fast_tick_ns;	  /* The second is 0 if there is no fast sampling. */
	bool is_command, wants_kernel, has_stopped;
	uint64_t fast_from, fast_until; /* By the samples' clock. */
	double periods, covered_ns;	/* Of all samples so far. */
	uint64_t dice;
	struct {
		uint64_t start_ns, exits, switches;
		uint64_t ran_ns, at_risk_ns; /* The second is what the usual rate would miss. */
	} window;
};

void ep_task_times_init(struct ep_task_times *times, struct ep_events *events,
			const struct ep_rings *rings, bool is_command);
void ep_task_times_free(struct ep_task_times *times);

/* Each is for every record of a ring in turn, and returns whether to keep it. */
bool ep_task_times_see_sample(struct ep_task_times *times, size_t ring,
			      const struct ep_sample *sample);
bool ep_task_times_see_record(struct ep_task_times *times, size_t ring,
			      const struct ep_record *record);

/* After a pass over all rings: appends the samples of time that was missed. */
void ep_task_times_settle(struct ep_task_times *times, ep_buffer *out);
/* Starts or stops sampling faster, if that is due. It never starts once a ring has been crowded. */
void ep_task_times_adapt(struct ep_task_times *times, uint64_t now_ns, bool ring_was_crowded);
