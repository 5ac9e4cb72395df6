/* How many records of each type a recording holds. */
#pragma once
#include "report/cli/inputs.h"

/* Returns the exit status that the recording's state calls for, or -1. */
int ep_stats_print(struct ep_inputs *inputs, FILE *out, struct ep_error *err);
