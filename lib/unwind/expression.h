/* The DWARF expressions that call frame information may hold. */
#pragma once
#include "lib/unwind/frame.h"

/* Stores it, and returns its number; 0 if it is empty or too long. */
uint32_t ep_expression_add(struct ep_pool *expressions, struct ep_bytes code);

/* It starts with the CFA on its stack. */
enum ep_outcome ep_expression_run(const struct ep_step_context *context, uint32_t number,
				  const struct ep_frame_state *frame, uint64_t cfa,
				  uint64_t *value);
