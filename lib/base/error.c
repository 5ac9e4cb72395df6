#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_LINE 2048

#define FORMAT_INTO(array, format)                                  \
	do {                                                        \
		va_list arguments;                                  \
		va_start(arguments, format);                        \
		vsnprintf(array, sizeof(array), format, arguments); \
		va_end(arguments);                                  \
	} while (0)

void ep_error_set(struct ep_error *err, enum ep_error_kind kind, int os_errno, const char *remedy,
		  const char *format, ...)
{
	/* Any open can fail this way, and the caller's advice about paths or privilege would
	 * mislead. */
	if (ep_is_descriptor_shortage(os_errno) && kind != EP_ERR_LIMIT) {
		kind = EP_ERR_LIMIT;
		remedy = EP_DESCRIPTOR_REMEDY;
	}
	/* Built in a copy, since the arguments may point into *err. */
	struct ep_error filled = { .kind = kind, .os_errno = os_errno };
	FORMAT_INTO(filled.cause, format);
	snprintf(filled.remedy, sizeof(filled.remedy), "%s", remedy ? remedy : "");
	*err = filled;
}

int ep_error_prefix(struct ep_error *err, const char *format, ...)
{
	char context[sizeof(err->cause) / 2];
	FORMAT_INTO(context, format);
	return ep_fail(err, err->kind, err->os_errno, err->remedy, "%s: %s", context, err->cause);
}

void ep_say(const char *format, ...)
{
	char line[MAX_LINE];
	FORMAT_INTO(line, format);
	EP_AUTO_FREE char *safe = ep_text_safe(line);
	fprintf(stderr, "evprof: %s\n", safe);
}

void ep_error_print(const struct ep_error *err)
{
	ep_say("%s%s%s%s%s", err->cause, err->os_errno ? ": " : "",
	       err->os_errno ? strerror(err->os_errno) : "", err->remedy[0] ? "; " : "",
	       err->remedy);
}

void ep_note(struct ep_notes *notes, const char *format, ...)
{
	if (!notes)
		return;
	if (notes->lines.count == EP_MAX_NOTES) {
		notes->left_out++;
		return;
	}
	char line[MAX_LINE];
	FORMAT_INTO(line, format);
	ep_vec_for(known, &notes->lines)
		if (strcmp(*known, line) == 0)
			return;
	ep_vec_push(&notes->lines, ep_strdup(line));
}

void ep_notes_print(struct ep_notes *notes)
{
	while (notes->printed < notes->lines.count)
		ep_say("%s", notes->lines.items[notes->printed++]);
	if (notes->left_out)
		ep_say("%zu more warnings are left out", notes->left_out);
	notes->left_out = 0;
}

void ep_notes_free(struct ep_notes *notes)
{
	ep_vec_for(line, &notes->lines)
		free(*line);
	ep_vec_free(&notes->lines);
	*notes = (struct ep_notes){ 0 };
}
