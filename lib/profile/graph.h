/* Call graphs that grow on demand, from a row or a function. Only what is looked at is worked out.
 */
#pragma once
#include "lib/profile/histogram.h"

enum ep_graph_kind {
	EP_GRAPH_CALLERS_OF_SELF, /* Outwards, for the samples in the function itself. */
	EP_GRAPH_CALLERS,	  /* Outwards, for all stacks that hold it. */
	EP_GRAPH_CALLEES,	  /* Inwards from it. */
	EP_GRAPH_PATHS,		  /* Inwards from the outermost frame, to the samples in it. */
};

/* What a branch stands for. Strings are the catalog's. */
struct ep_callable {
	uint32_t label, object;
	uint32_t inlined; /* 1 or 0. */
	uint32_t cut;	  /* Where callers are missing: the stack's state, and no strings. */
};

struct ep_branch {
	struct ep_callable callable;
	enum ep_graph_kind kind;
	bool recursive; /* It calls itself, and those calls are folded into it. */
	struct ep_weight weight;
	/* Where it stands in the tree; until it is grown. */
	EP_VEC(struct ep_tree_position) positions;
	EP_VEC(struct ep_branch) branches; /* Heaviest first; once it is grown. */
};

struct ep_graph; /* Borrows the tree. */

struct ep_graph *ep_graph_new(const struct ep_tree *tree, bool with_inlined);
void ep_graph_free(struct ep_graph *graph); /* Accepts NULL. */

/* Fills one root for each of these rows, in one pass over the tree. */
void ep_graph_from_rows(struct ep_graph *graph, const struct ep_histogram *histogram,
			const struct ep_row *const *rows, size_t count, enum ep_graph_kind kind,
			struct ep_branch *roots);
/* The same for functions in one event, inlined or not and in any object; heaviest first. */
void ep_graph_from_functions(struct ep_graph *graph, size_t event, const ep_u32_vec *labels,
			     enum ep_graph_kind kind, struct ep_branch *roots);
/* Appends the labels in the tree that `typed` names: exactly if any does, or else in part. */
void ep_graph_find(struct ep_graph *graph, const char *typed, ep_u32_vec *labels);

/* Finds the next callers or callees, unless that has been done. */
void ep_branch_expand(struct ep_graph *graph, struct ep_branch *branch);
void ep_branch_free(struct ep_branch *branch);
const char *ep_callable_name(const struct ep_catalog *catalog, const struct ep_callable *callable);
