/* Every record of a recording in the order of the file, for whoever debugs a recorder or a reader.
 */
#pragma once
#include "report/cli/inputs.h"
#include "report/cli/printout.h"

/* Dumps the only input to the open output, and commits that. Returns
 * ep_inputs_conclude()'s status, or -1 with *err filled. */
int ep_dump_records(struct ep_inputs *inputs, struct ep_printout *out, struct ep_error *err);
