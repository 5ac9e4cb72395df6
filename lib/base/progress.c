#include "lib/base/progress.h"

#include "lib/base/clock.h"
#include "lib/base/terminal.h"

#define PATIENCE_NS (500 * EP_NS_PER_MS)
#define REDRAW_NS (100 * EP_NS_PER_MS)
#define BAR "=============================="

void ep_progress_begin(struct ep_progress *progress, const char *label, uint64_t total)
{
	if (!progress)
		return;
	ep_progress_end(progress);
	if (ep_terminal_of(stderr).present)
		*progress = (struct ep_progress){ label, total, ep_now_ns() + PATIENCE_NS, false };
}

void ep_progress_set(struct ep_progress *progress, uint64_t done)
{
	if (!progress || !progress->label || ep_now_ns() < progress->next_draw_ns)
		return;
	double percent = ep_percent(EP_MIN(done, progress->total), progress->total);
	int width = (int)sizeof(BAR) - 1;
	fprintf(stderr, "\r%s [%-*.*s] %3.0f%%", progress->label, width,
		(int)(percent * width / 100), BAR, percent);
	progress->next_draw_ns = ep_now_ns() + REDRAW_NS;
	progress->drawn = true;
}

void ep_progress_end(struct ep_progress *progress)
{
	if (!progress)
		return;
	if (progress->drawn)
		fputs("\r\033[K", stderr);
	*progress = (struct ep_progress){ 0 };
}
