/* Turns a linker's name for a function into a programmer's. */
#pragma once
#include "lib/base/buffer.h"

/* Appends the name without parameter list, symbol version or Rust hash. */
void ep_demangle(ep_buffer *out, const char *mangled);

/* Appends what follows a C++ function's name in its signature: "(int, char*) const". `name` is what
 * ep_demangle() gave. Appends nothing for other languages, which have no overloads. */
void ep_demangle_parameters(ep_buffer *out, const char *mangled, const char *name);

static inline bool ep_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R' || name[1] == 'D');
}
