/* Gives a parsed event its meaning on this machine. It reads sysfs and tracefs, and opens nothing.
 */
#pragma once
#include "record/events/events_private.h"

/* Events that `stat` measures by itself. Ends with NULL. */
extern const char *const ep_tool_events[];

/* Zero, but for the first five fields, is empty. */
struct ep_lookup {
	const struct ep_system *system;
	const ep_pmu_vec *pmus;
	const struct ep_syntax *syntax;
	struct ep_error *err;
	ep_function_probe_vec *probes; /* Takes those that are made. */
	/* What was found: */
	struct ep_evlist evlist;
	ep_selector_vec selectors;
};

/* Appends a selector for each event that the typed one stands for. */
int ep_lookup_event(struct ep_lookup *lookup, const struct ep_group_syntax *group,
		    const struct ep_event_syntax *event);
void ep_lookup_free(struct ep_lookup *lookup);

/* terms.c. named_event, which may be NULL, is one of the PMU's that the terms refine. */
int ep_terms_apply(const struct ep_lookup *lookup, const ep_term_vec *terms,
		   const char *named_event, struct ep_selector *selector);
/* Sets attr's type and config from "r1a8". */
bool ep_raw_event_find(const char *name, struct perf_event_attr *attr);
/* Makes a generic or raw event one of this core PMU. */
void ep_selector_bind_to_core(const struct ep_lookup *lookup, struct ep_selector *selector,
			      const struct ep_pmu *pmu);

/* modifiers.c. Up to two pieces of the event's own, and the group's; any may be absent. */
int ep_modifiers_apply(const struct ep_lookup *lookup, const struct ep_token own[2],
		       const struct ep_token *group, struct ep_selector *selector);
bool ep_looks_like_modifiers(const char *text);
