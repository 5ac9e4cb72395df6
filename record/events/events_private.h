/* What the files of this directory share. A selector is an evsel with all that was asked of it. */
#pragma once
#include "record/events/events.h"
#include "record/events/pmu.h"
#include "record/events/probe.h"
#include "record/events/syntax.h"

/* The kernel uses this period for a clock that asks for less, whose samples would then understate
 * their time. */
#define EP_SHORTEST_TICK_NS 10000
#define EP_MAX_PRECISION 3

enum ep_switch {
	EP_UNSET,
	EP_OFF,
	EP_ON
};

/* The terms that override the command's options for one event. Zero is unset. */
struct ep_event_terms {
	uint64_t period, frequency;
	uint64_t usual_period; /* The event's own, which -c and -F override. */
	enum ep_call_graph call_graph;
	uint32_t dump_size;
	uint16_t max_stack;
	uint64_t branch_filter;
	bool no_branches;
	enum ep_switch time, inherit, overwrite;
};

enum ep_selector_role {
	EP_ROLE_TYPED,
	EP_ROLE_TRACKING,
	EP_ROLE_UNINHERITED,
	EP_ROLE_OFF_CPU_RESULT,
	EP_ROLE_OFF_CPU_SWITCHES,
	EP_ROLE_WAKERS,
	EP_ROLE_WAKINGS,
	EP_ROLE_HEAP_PEAK,
	EP_ROLE_HEAP_LIVE,
	EP_ROLE_HEAP_ALLOCATED,
	EP_ROLES,
};

struct ep_selector {
	struct ep_evsel *evsel;
	enum ep_selector_role role;
	const struct ep_pmu *pmu; /* NULL for a generic event that any PMU may take. */
	size_t ordinal;		  /* Which typed event it came from; one can stand for many. */
	struct ep_event_terms terms;
	struct ep_function_probe *probe; /* Or NULL. The list of events owns it. */
	bool is_one_of_many_pmus;
	bool is_function_tracer; /* ftrace:function */
	bool needs_kernel;	 /* It never happens in user mode. */
	bool is_precise_by_default;
	bool has_own_name, name_ends_in_modifiers;
	/* From the modifiers: */
	bool levels_chosen, guest_chosen, most_precise, reads_in_samples, weak;
	/* From opening: */
	bool has_opened; /* So the kernel takes its attr as it is. */
	int cgroup_fd;
	struct ep_error *refusal;
};

typedef EP_VEC(struct ep_selector) ep_selector_vec;
typedef EP_VEC(struct ep_function_probe *) ep_function_probe_vec;

struct ep_events {
	const struct ep_event_options *options;
	const struct ep_system *system;
	struct ep_notes *notes;
	ep_pmu_vec pmus;
	struct ep_evlist evlist;
	ep_selector_vec selectors; /* In step with the evlist. A group's events stand together. */
	size_t typed_count;
	bool are_defaults; /* There was no -e. */
	ep_function_probe_vec probes;

	/* Sets an attr from what follows. Called again when a fallback changes the event. */
	void (*configure)(const struct ep_events *events, struct ep_selector *selector);
	bool counting, inherit, is_command;
	struct ep_sampling_options sampling;
	uint32_t tracker; /* Carries the task and mapping records. */
	uint32_t switch_tracker;

	ep_descriptor_vec descriptors;
	EP_VEC(int) uninherited; /* See ep_events_use_fast_copies(). */
	bool is_open;
	size_t threads_opened;
};

static inline bool ep_selector_leads(const struct ep_selector *selector)
{
	return selector->evsel->leader == selector->evsel->index;
}

static inline struct ep_selector *ep_selector_leader(const struct ep_events *events,
						     const struct ep_selector *selector)
{
	return &events->selectors.items[selector->evsel->leader];
}

static inline bool ep_attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* How many events the selector's group has; 1 if it stands alone. */
size_t ep_group_size(const struct ep_events *events, const struct ep_selector *selector);
/* Appends a selector and its evsel. Earlier selectors may move. */
struct ep_selector *ep_selector_add(ep_selector_vec *selectors, struct ep_evsel *evsel);
/* NULL if no event has the role. */
struct ep_selector *ep_selector_in_role(const struct ep_events *events, enum ep_selector_role role);
/* Sets disabled, enable_on_exec, inherit, pinned and exclusive by the event's place in its group.
 */
void ep_selector_set_start(const struct ep_events *events, struct ep_selector *selector,
			   bool starts_late);
/* Says so if a clock gets a longer period than this one, which is 0 where it has a frequency. */
void ep_note_short_tick(const struct ep_events *events, uint64_t period);
/* Removes the events from `count` on, which have no descriptors and no IDs. */
void ep_events_truncate(struct ep_events *events, size_t count);
/* Closes and removes the descriptors from `count` on. */
void ep_events_close_from(struct ep_events *events, size_t count);
int ep_descriptor_enable(struct ep_events *events, struct ep_descriptor *descriptor, bool enable);
/* If one copy does not open, as without privilege, there are none of its kind. The first returns
 * whether there are. */
bool ep_events_open_cpu_copies(struct ep_events *events, const struct ep_target *target);
void ep_events_open_task_copies(struct ep_events *events, const struct ep_target *target);
void ep_events_close_uninherited(struct ep_events *events);
/* What both kinds have in common: */
bool ep_events_may_have_copies(const struct ep_events *events, const struct ep_target *target);
bool ep_selector_may_have_copies(const struct ep_events *events,
				 const struct ep_selector *selector);
struct perf_event_attr
ep_attr_of_sampler(const struct ep_evsel *evsel); /* It makes no other records. */
struct perf_event_attr ep_attr_of_cpu_copy(const struct ep_evsel *evsel);
struct perf_event_attr
ep_attr_of_dummy(const struct perf_event_attr *attr); /* It takes no samples. */
/* Appends a descriptor at the same place, whose records look like the original's. */
bool ep_events_open_copy(struct ep_events *events, struct ep_descriptor original,
			 enum ep_descriptor_use use, const struct perf_event_attr *attr);
/* Frees the string, and takes the other in its place. */
void ep_replace_string(char **string, char *replacement);
