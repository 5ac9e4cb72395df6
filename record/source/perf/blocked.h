/* The kernel reports a wait as it begins. For threads that are blocked already, this makes the same
 * records from /proc and their memory, without stopping them. */
#pragma once
#include "record/events/events.h"
#include "record/source/perf/kernel_stack.h"

/* Enables all events. Then appends, for each blocked thread of the target, a switch away at that
 * moment, and a sample of the off-cpu event with its stack. Past `limit` bytes, stacks are left
 * out. */
int ep_enable_with_blocked_threads(struct ep_events *events, const struct ep_target *target,
				   struct ep_kernel_stacks *kernel, size_t limit, ep_buffer *out,
				   struct ep_error *err);
