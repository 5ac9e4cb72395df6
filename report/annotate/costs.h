/* What each sampled address cost, in one event, grouped by function. */
#pragma once
#include "report/annotate/annotation.h"

struct ep_site {
	uint32_t function; /* The first in the catalog of those that are the same code. */
	uint32_t frame;
	uint64_t address;
	struct ep_cost cost;
};

/* Zero is empty. */
struct ep_costs {
	EP_VEC(struct ep_site) sites; /* By function, then by address. */
	ep_u32_vec same_function;     /* By the catalog's number: what sites call it. */
};

struct ep_sites {
	const struct ep_site *items;
	size_t count;
};

/* Where a function is in a stack several times, the innermost counts. */
void ep_costs_build(struct ep_costs *costs, const struct ep_profile *profile, uint32_t event);
struct ep_sites ep_costs_of(const struct ep_costs *costs, uint32_t function);
struct ep_cost ep_sites_cost(struct ep_sites sites);
void ep_costs_free(struct ep_costs *costs); /* Leaves it empty. */
