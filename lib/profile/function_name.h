/* The long names of C++ and Rust functions, as people type them and as narrow columns show them. */
#pragma once
#include "lib/profile/catalog.h"

/* The label of a function that shares its code with others: "a [folded with b and 3 more]". */
#define EP_FOLDED_WITH " [folded with "

/* How well a typed name fits a function's. A later one is better. */
enum ep_name_match {
	EP_MATCH_NONE,
	EP_MATCH_PART,	/* In any letter case. */
	EP_MATCH_CLONE, /* The name is the compiler's for a copy or a piece of what was typed. */
	/* As any view shows it, shortened or escaped; or without parameters and template arguments.
	 */
	EP_MATCH_WHOLE,
};

enum ep_name_match ep_function_match(const char *name, const char *typed);

static inline bool ep_function_is_called(const char *name, const char *typed)
{
	return ep_function_match(name, typed) > EP_MATCH_PART;
}

/* By its label, its long label or its symbol. */
bool ep_function_has_name(const struct ep_catalog *catalog, const struct ep_function *function,
			  const char *typed);

/* Appends safe text within width columns, giving up what tells least first: parameters, then
 * template arguments from the innermost out, then leading scopes. Returns the columns used. */
size_t ep_function_shorten(ep_buffer *out, const char *safe, size_t width);
/* The same for a path, which gives up its leading directories. */
size_t ep_path_shorten(ep_buffer *out, const char *safe, size_t width);
