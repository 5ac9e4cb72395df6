#include "report/printout.h"

#include <sys/stat.h>

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;
	return stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int ep_printout_open(struct ep_printout *out, const char *path, const struct ep_inputs *inputs,
		     struct ep_error *err)
{
	ep_vec_for(input, &inputs->paths)
		if (path && is_same_file(path, *input))
			return ep_fail(err, EP_ERR_USAGE, 0, "give -o another name",
				       "writing to %s would replace the recording", path);
	if (ep_output_open(&out->output, path, 0666, err) < 0)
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
