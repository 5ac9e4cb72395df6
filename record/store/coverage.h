/* Compares the time that a run's samples stand for with the CPU time that its command used. */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/recording.h"

/* Set the first two, and zero the rest. */
struct ep_coverage {
	const struct ep_evsel *evsel; /* The first event. */
	bool by_ptrace;
	uint64_t sampled_ns;
	uint64_t started, ended; /* Threads, beside the command's first. */
	uint64_t lost;
	uint32_t in_exec; /* The thread that last called exec, until it maps its program. */
	bool exec_ended_sampling, has_warned;
};

/* Whether the event's samples stand for CPU time. */
bool ep_coverage_applies(const struct ep_evsel *evsel);
void ep_coverage_add_sample(struct ep_coverage *coverage, const struct ep_sample *sample);
void ep_coverage_add_record(struct ep_coverage *coverage, const struct ep_record *record);
/* Stores both times in a run that has ended, notes what is missing and why, and starts afresh. */
void ep_coverage_end_run(struct ep_coverage *coverage, struct ep_run *run, struct ep_notes *notes);
