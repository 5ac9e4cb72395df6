/* Where a command's text goes: to the file of -o, or to stdout and on a terminal through a pager.
 */
#pragma once
#include "lib/base/output.h"
#include "lib/base/terminal.h"

struct ep_printout {
	struct ep_output output;
	struct ep_terminal terminal;
	pid_t pager;
};

/* Once `output` is open and there is something to print: starts the pager. */
void ep_printout_begin(struct ep_printout *out);
/* Waits for the user to leave the pager, so that warnings come after it. */
int ep_printout_commit(struct ep_printout *out, struct ep_error *err);
void ep_printout_discard(struct ep_printout *out); /* Accepts a zeroed or committed one. */
