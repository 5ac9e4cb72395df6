/* The long names of C++ and Rust functions, as people type them and as narrow columns show them. */
#pragma once
#include "lib/base/buffer.h"

/* Whether `typed` is the name: whole, or without its template arguments and parameters. */
bool ep_function_is_called(const char *name, const char *typed);

/* Appends safe text within width columns, giving up what tells least first: parameters, then
 * template arguments from the innermost out, then leading scopes. Returns the columns used. */
size_t ep_function_shorten(ep_buffer *out, const char *safe, size_t width);
/* The same for a path, which gives up its leading directories. */
size_t ep_path_shorten(ep_buffer *out, const char *safe, size_t width);
