/* Where a command's text goes: to the file of -o, or to stdout and on a terminal through a pager.
 */
#pragma once
#include "lib/base/output.h"
#include "lib/base/terminal.h"
#include "report/cli/inputs.h"

struct ep_printout {
	struct ep_output output;
	struct ep_terminal terminal;
	pid_t pager;
};

/* path may be NULL. Refuses one of the inputs. */
int ep_printout_open(struct ep_printout *out, const char *path, const struct ep_inputs *inputs,
		     struct ep_error *err);
/* Waits for the user to leave the pager, so that warnings come after it. */
int ep_printout_commit(struct ep_printout *out, struct ep_error *err);
void ep_printout_discard(struct ep_printout *out); /* Accepts a zeroed or committed one. */
