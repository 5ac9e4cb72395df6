/* A scope is what counts are summed over: everything, a thread, a CPU, or a part of the machine. */
#pragma once
#include "lib/base/pool.h"
#include "lib/event/counts.h"
#include "lib/profile/recording.h"
#include "lib/stat/options.h"

struct ep_scope {
	enum ep_aggregation kind;
	int32_t id[3]; /* Outermost first: socket, die, core. */
	char comm[EP_COMM_SIZE];
};

/* Numbers scopes as they appear. */
struct ep_scopes {
	const struct ep_header *header;
	enum ep_aggregation aggregation;
	struct ep_map cpus; /* By number: the header's entry. */
	struct ep_pool numbers;
	EP_VEC(struct ep_scope) all;
};

/* Borrows the header. */
void ep_scopes_init(struct ep_scopes *scopes, const struct ep_header *header,
		    enum ep_aggregation aggregation);
/* Fails if the count was not taken in a way that can be split so. */
int ep_scopes_find(struct ep_scopes *scopes, const struct ep_count *count,
		   const struct ep_evsel *evsel, uint32_t *number, struct ep_error *err);
/* For a figure that belongs nowhere, in a reading that has no other. */
uint32_t ep_scopes_whole(struct ep_scopes *scopes);
/* NULL if the header does not describe it. */
const struct ep_cpu *ep_scopes_cpu(const struct ep_scopes *scopes, int32_t cpu);
void ep_scopes_free(struct ep_scopes *scopes);

int ep_scope_compare(const struct ep_scope *a, const struct ep_scope *b);

struct ep_scope_label {
	char text[48]; /* Not escaped. */
};

/* CPU3, S0-D0-C2, make-1234 */
struct ep_scope_label ep_scope_label(const struct ep_scope *scope);

static inline bool ep_aggregation_joins_cpus(enum ep_aggregation aggregation)
{
	return aggregation >= EP_AGGREGATE_CORE;
}
