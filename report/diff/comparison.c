#include "report/diff/comparison.h"

#include <stdarg.h>
#include <stdio.h>

void ep_diff_leave_out(struct ep_comparison *comparison, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ep_note(&comparison->warnings, "%s", text);
	ep_note(&comparison->gate.obstacles, "%s", text);
}

void ep_comparison_free(struct ep_comparison *comparison)
{
	ep_vec_for(event, &comparison->events)
		ep_vec_free(&event->rows);
	ep_vec_free(&comparison->events);
	ep_vec_free(&comparison->resources);
	ep_notes_free(&comparison->warnings);
	ep_notes_free(&comparison->gate.obstacles);
	ep_pool_free(&comparison->names);
}
