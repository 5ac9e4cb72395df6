#include "report/cli/printout.h"

void ep_printout_begin(struct ep_printout *out)
{
	out->terminal = ep_terminal_of(out->output.stream);
	out->pager = out->output.stream == stdout ? ep_pager_start() : 0;
}

static void leave_pager(struct ep_printout *out)
{
	ep_pager_wait(out->pager);
	out->pager = 0;
}

int ep_printout_commit(struct ep_printout *out, struct ep_error *err)
{
	leave_pager(out);
	return ep_output_commit(&out->output, err);
}

void ep_printout_discard(struct ep_printout *out)
{
	leave_pager(out);
	ep_output_discard(&out->output);
}
