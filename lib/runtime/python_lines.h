/* How CPython's code objects keep their lines and their names. */
#pragma once
#include "lib/base/buffer.h"

/* The line of the instruction at this offset in bytes, for Python 3.minor; 0 if it has none. */
uint32_t ep_python_line(uint32_t minor, struct ep_bytes table, uint32_t first_line,
			uint64_t offset);
/* Appends the characters of a str, which are 1, 2 or 4 bytes wide, as UTF-8. */
void ep_python_text(ep_buffer *out, struct ep_bytes characters, size_t width);

/* Whether it is the interpreter's own code, between a class's caller and its __init__. */
static inline bool ep_python_is_shim(uint32_t minor, const char *file)
{
	return minor >= 13 && strcmp(file, "__init__") == 0;
}
