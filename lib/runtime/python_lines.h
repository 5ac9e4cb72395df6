/* The tables in which CPython's code objects keep their lines. */
#pragma once
#include "lib/base/util.h"

/* The line of the instruction at this offset in bytes, for Python 3.minor; 0 if it has none. */
uint32_t ep_python_line(uint32_t minor, struct ep_bytes table, uint32_t first_line,
			uint64_t offset);
