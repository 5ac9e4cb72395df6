#include "record/session/summary.h"

#include "lib/base/number.h"

char *ep_summary(const struct ep_file_totals *totals, bool raw, const char *name)
{
	const struct ep_writer_stats *written = &totals->written;
	uint64_t whole = written->stacks[EP_STACK_COMPLETE];
	uint64_t stacks =
		whole + written->stacks[EP_STACK_TRUNCATED] + written->stacks[EP_STACK_BROKEN];
	ep_buffer line = { 0 };
	ep_buffer_printf(&line, "%s sample%s, %s lost, ", ep_show_count(written->samples).text,
			 written->samples == 1 ? "" : "s", ep_show_count(totals->lost).text);
	if (stacks)
		ep_buffer_printf(&line, "%s whole stacks, ", ep_show_share(whole, stacks).text);
	else
		ep_buffer_text(&line, raw ? "not unwound, " : "no stacks, ");
	ep_buffer_printf(&line, "%s in ", ep_show_size(written->bytes).text);
	if (totals->files > 1)
		ep_buffer_printf(&line, "%s files, the last ", ep_show_count(totals->files).text);
	ep_buffer_text(&line, name);
	return ep_buffer_string(&line);
}
