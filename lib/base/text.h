/* Names from a recording are any bytes. These make them text. They need ep_text_init(). */
#pragma once
#include <stdio.h>

#include "lib/base/buffer.h"

/* Selects UTF-8, whatever the user's locale, so that output is the same everywhere. */
void ep_text_init(void);

/* Appends text as printable UTF-8 on one line. Each byte of anything else (control characters,
 * changes of writing direction, invalid sequences) or of the ASCII in `also` becomes \xNN. */
void ep_text_escape(ep_buffer *out, const char *text, const char *also);
/* The same as a new string, with nothing else escaped. */
EP_ALLOCATES char *ep_text_safe(const char *text);

/* Appends text as one cell of CSV: escaped, in quotes where it must be, and after an apostrophe if
 * a spreadsheet would take it for a formula. */
void ep_text_csv(ep_buffer *out, const char *text);

/* Appends text, escaped, so that Markdown shows it as it is, in a table's cell too, and a forge
 * takes none of it for a mention or a reference. */
void ep_text_markdown(ep_buffer *out, const char *text);

/* Prints safe text as the content of an XML or HTML element. */
void ep_text_print_xml(FILE *out, const char *safe);

/* The terminal columns that safe text takes. */
size_t ep_text_width(const char *safe);
/* Appends safe text, ending it in an ellipsis if it is wider than width. Returns the columns used.
 */
size_t ep_text_fit(ep_buffer *out, const char *safe, size_t width);
/* Appends safe text broken at spaces into lines of width columns. The cursor is at column indent,
 * where later lines start too. Ends with a newline. */
void ep_text_wrap(ep_buffer *out, const char *safe, size_t indent, size_t width);

/* Appends the words as one would type them in a shell, escaped. */
void ep_text_shell_words(ep_buffer *out, char *const *words, size_t count);
/* The same for a line that has its quotes already. */
void ep_text_shell_line(ep_buffer *out, const char *line);

/* Splits at separator into new strings, without the spaces around them; drops empty ones. */
void ep_text_split(ep_string_vec *out, const char *text, char separator);

/* Edits that turn a into b, ignoring case; for "did you mean". */
size_t ep_text_distance(const char *a, const char *b);

static inline bool ep_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What follows the first of the prefixes that the text has, or NULL. The last prefix is NULL. */
static inline const char *ep_after_any_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (ep_starts_with(text, *prefixes))
			return text + strlen(*prefixes);
	return NULL;
}

static inline bool ep_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

static inline const char *ep_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
