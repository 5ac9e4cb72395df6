/* Turns a linker's name for a function into a programmer's. */
#pragma once
#include "lib/base/buffer.h"

/* Appends the name without parameter list, symbol version or Rust hash. */
void ep_demangle(ep_buffer *out, const char *mangled);

static inline bool ep_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R' || name[1] == 'D');
}
