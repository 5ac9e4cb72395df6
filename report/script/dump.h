/* Every record of a recording in the order of the file, for whoever debugs a recorder or a reader.
 */
#pragma once
#include "report/cli/inputs.h"

/* Dumps the only input to the file `output`, or if that is NULL to stdout. Returns
 * ep_inputs_conclude()'s status, or -1 with *err filled. */
int ep_dump_records(struct ep_inputs *inputs, const char *output, struct ep_error *err);
