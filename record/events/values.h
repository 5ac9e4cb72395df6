/* Values that an option and a term share. Each returns 0, or -1 with a usage error. */
#pragma once
#include "record/events/events.h"

/* "dwarf", "fp", "lbr" or "none". */
int ep_parse_call_graph(const char *text, enum ep_call_graph *method, struct ep_error *err);
/* Rounded up to what the kernel takes. */
int ep_parse_dump_size(const char *text, uint32_t *size, struct ep_error *err);
int ep_parse_stack_depth(const char *text, uint16_t *depth, struct ep_error *err);
/* "any_call,u", as a branch_sample_type. */
int ep_parse_branch_filter(const char *text, uint64_t *filter, struct ep_error *err);
/* "ax,bx", as a mask of this machine's registers. NULL is all of them. */
int ep_parse_registers(const char *text, uint64_t *mask, struct ep_error *err);
int ep_parse_clock(const char *text, clockid_t *clock, struct ep_error *err);
