/* The one model that all views draw on: the weight of each distinct stack, in each context. A
 * context is an event and the values of the sort keys that belong to a sample, such as its thread.
 * After loading, nothing costs more for there having been more samples. */
#pragma once
#include "lib/event/counts.h"
#include "lib/profile/heap.h"
#include "lib/profile/processes.h"
#include "lib/profile/recording.h"
#include "lib/profile/sort.h"
#include "lib/profile/waits.h"
#include "lib/profile/weight.h"

struct ep_cell {
	uint32_t context, node;
	struct ep_weight weight;
};

struct ep_context {
	uint64_t event;			   /* Its place in profile->events. */
	uint64_t values[EP_MAX_SORT_KEYS]; /* By sort key; 0 for those of a stack entry. */
};

/* How far a profile can be trusted, in samples. */
struct ep_quality {
	uint64_t stacks[EP_STACK_STATES];
	uint64_t unnamed;	   /* In a function whose name is unknown. */
	uint64_t unnamed_in_files; /* Those of them that a debug file could name. */
	uint64_t lost, throttles;  /* Of the whole event, whatever the filters. */
	uint64_t recorded;	   /* Likewise. */
	bool losses_unknown;	   /* There may be more than `lost`, and stacks may be cut. */
};

/* Events of several files are one event if they have one name and unit. */
struct ep_profile_event {
	const struct ep_evsel *evsel; /* In the first file that has it. */
	struct ep_weight weight;
	struct ep_weight
		whole; /* What shares are of: the same, but negative cells add to it too. */
	struct ep_quality quality;
	bool filtered_out; /* By --event. */
	bool has_changes;  /* It has the changes of the live blocks, and no samples. */
	bool is_preferred; /* Its file asks for it to be shown first. */
};

struct ep_profile_file {
	const char *path;
	struct ep_recording *recording;
	uint32_t first_run;		       /* Runs are numbered on through the files. */
	ep_u32_vec events;		       /* By the file's evsel index. */
	EP_VEC(struct ep_counts) final_counts; /* From `stat`: each run's last reading. */
};

struct ep_profile {
	struct ep_catalog catalog;
	struct ep_sort sort;
	uint64_t time_quantum_ns;
	bool by_branch; /* Each of a sample's branches counts as one sample, of period 1. */
	EP_VEC(struct ep_profile_file) files;
	EP_VEC(struct ep_profile_event) events;
	EP_VEC(struct ep_context) contexts;
	EP_VEC(struct ep_cell) cells;
	struct ep_evlist made_events;	/* Those of `events` that no file has. */
	uint64_t first_time, last_time; /* Of its samples; 0 unless they were asked for. */
	/* What sums cannot hold. Empty unless they were asked for. */
	struct ep_waits waits;
	struct ep_processes processes;
	struct ep_heap heap;
};

void ep_profile_free(struct ep_profile *profile); /* Accepts a zeroed one. */

void ep_profile_part_free(struct ep_profile *part); /* For ep_profile_part(). */

/* Gives the event a copy of its evsel, which the caller may change. */
struct ep_evsel *ep_profile_copy_evsel(struct ep_profile *profile, struct ep_profile_event *event);
/* Sets each sample's period to 1. */
void ep_profile_weigh_samples(struct ep_profile *profile);
/* The one to show first: the preferred one if it has samples, or else the first that has. */
size_t ep_profile_main_event(const struct ep_profile *profile);
/* The same, for an output that holds one event. Notes how many samples that leaves out. */
size_t ep_profile_choose_event(const struct ep_profile *profile, const char *output_holds,
			       struct ep_notes *notes);

/* The header of a run, which is numbered from 0 through the files. */
const struct ep_header *ep_profile_run_header(const struct ep_profile *profile, uint64_t run);

/* Over all events. */
struct ep_quality ep_profile_quality(const struct ep_profile *profile);
uint64_t ep_profile_samples(const struct ep_profile *profile);

/* Adds what the cells do not tell. */
static inline void ep_quality_add_losses(struct ep_quality *sum, const struct ep_quality *more)
{
	sum->lost = ep_add_saturating(sum->lost, more->lost);
	sum->throttles += more->throttles;
	sum->recorded = ep_add_saturating(sum->recorded, more->recorded);
	sum->losses_unknown |= more->losses_unknown;
}

/* The samples whose callers were recorded at all. */
static inline uint64_t ep_quality_stacks(const struct ep_quality *quality)
{
	return quality->stacks[EP_STACK_COMPLETE] + quality->stacks[EP_STACK_TRUNCATED] +
	       quality->stacks[EP_STACK_BROKEN] + quality->stacks[EP_STACK_DAMAGED];
}
