#include "report/cli/printout.h"

int ep_printout_open(struct ep_printout *out, const char *path, const struct ep_inputs *inputs,
		     struct ep_error *err)
{
	if (ep_inputs_check_output(inputs, path, err) < 0 ||
	    ep_output_open(&out->output, path, 0666, err) < 0)
		return -1;
	out->terminal = ep_terminal_of(out->output.stream);
	out->pager = out->output.stream == stdout ? ep_pager_start() : 0;
	return 0;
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
