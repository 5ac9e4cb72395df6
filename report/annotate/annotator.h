/* Finds the functions of a profile, and makes their annotations. */
#pragma once
#include "lib/base/options.h"
#include "lib/symbol/dso/dsos.h"
#include "report/annotate/annotation.h"

/* Zero is the default. All are borrowed. */
struct ep_annotate_options {
	const struct ep_symbol_paths *symbol_paths;
	ep_string_vec source_dirs;
	enum ep_syntax {
		EP_SYNTAX_ATT,
		EP_SYNTAX_INTEL
	} syntax;
};

/* --source-dir and -M. The caller frees source_dirs. */
extern const struct ep_option ep_annotate_option_table[];

struct ep_function_cost {
	uint32_t function; /* In the catalog. */
	struct ep_cost cost;
};

typedef EP_VEC(struct ep_function_cost) ep_function_costs;

struct ep_annotator; /* Keeps binaries and sources open from one function to the next. */

/* Borrows both. The profile should have been loaded with `lines`. */
struct ep_annotator *ep_annotator_new(const struct ep_profile *profile,
				      const struct ep_annotate_options *options);
void ep_annotator_free(struct ep_annotator *annotator); /* Accepts NULL. */

/* Appends the functions in the event's stacks, by falling self cost. With a name, only those so
 * called, or if there are none, those that it was inlined into. */
void ep_annotator_find(struct ep_annotator *annotator, uint32_t event, const char *name,
		       ep_function_costs *found);
/* Says which functions are about to be annotated. That is optional, but reads debug information
 * once for all of them. */
void ep_annotator_expect(struct ep_annotator *annotator, uint32_t event,
			 const ep_function_costs *functions);
/* event is a place in profile->events, and function a number in its catalog. It cannot fail: what
 * is not at hand is left out, and noted. */
void ep_annotate(struct ep_annotator *annotator, uint32_t event, uint32_t function,
		 struct ep_annotation *annotation);
