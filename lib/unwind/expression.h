/* The DWARF expressions that call frame information may hold. */
#pragma once
#include <elfutils/libdw.h>

#include "lib/unwind/frame.h"

/* Stores what libdw has parsed, and returns its number. 0, which always fails, if it is too long.
 */
uint32_t ep_expression_add(struct ep_pool *expressions, const Dwarf_Op *ops, size_t count);

enum ep_outcome ep_expression_run(const struct ep_step_context *context, uint32_t number,
				  const struct ep_frame_state *frame, uint64_t cfa,
				  uint64_t *value);
