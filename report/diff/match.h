/* Which function of one build is which of another. */
#pragma once
#include "lib/base/error.h"
#include "lib/profile/catalog.h"

/* How much of a name is left without what compilers add to their copies and pieces of a function:
 * ".constprop.0", ".cold", " [clone .isra.0]", Rust's hash. */
size_t ep_function_stem_length(const char *name);

/* Renames objects and relabels functions in both catalogs, so that those which are the same have
 * the same text. An object that was renamed takes its new name. Notes what it had to infer. */
void ep_match_catalogs(struct ep_catalog *base, struct ep_catalog *new, struct ep_notes *notes);
