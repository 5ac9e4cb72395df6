/* Names without what a build adds to them. */
#pragma once
#include "lib/base/pool.h"

/* How much of a name is left without what compilers add to their copies and pieces of a function:
 * ".constprop.0", ".cold", " [clone .isra.0]", Rust's hash. */
size_t ep_function_stem_length(const char *name);
/* Whether it is an entry point or a stub, which says nothing about the binary that holds it. */
bool ep_every_binary_has(const char *function);
/* Numbers an object by its stem: "libz" for libz.so.1.3, libz-1.3.so and libz-0123456789abcdef.so.
 */
uint32_t ep_object_stem(struct ep_pool *stems, const char *name);
