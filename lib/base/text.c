#include "lib/base/text.h"

#include <ctype.h>
#include <locale.h>
#include <wchar.h>

#define ELLIPSIS "\u2026"

struct character {
	size_t bytes;
	int columns; /* Negative if it must not reach a terminal. */
};

void ep_text_init(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

static bool changes_direction(wchar_t c)
{
	return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static struct character next_character(const char *text)
{
	if ((unsigned char)*text < 0x80)
		return (struct character){ 1, *text >= ' ' && *text != 0x7f ? 1 : -1 };
	wchar_t c;
	mbstate_t state = { 0 };
	size_t bytes = mbrtowc(&c, text, strnlen(text, 4), &state);
	if (bytes > 4)
		return (struct character){ 1, -1 };
	return (struct character){ bytes, changes_direction(c) ? -1 : wcwidth(c) };
}

void ep_text_escape(ep_buffer *out, const char *text, const char *also)
{
	const char *plain = text;
	while (*text) {
		struct character c = next_character(text);
		if (c.columns >= 0 && !(*also && strchr(also, *text))) {
			text += c.bytes;
			continue;
		}
		ep_buffer_put(out, plain, (size_t)(text - plain));
		for (size_t i = 0; i < c.bytes; i++)
			ep_buffer_printf(out, "\\x%02x", (unsigned char)*text++);
		plain = text;
	}
	ep_buffer_put(out, plain, (size_t)(text - plain));
}

char *ep_text_safe(const char *text)
{
	ep_buffer safe = { 0 };
	ep_text_escape(&safe, text, "");
	return ep_buffer_string(&safe);
}

void ep_text_csv(ep_buffer *out, const char *text)
{
	const char *first = text + strspn(text, " ");
	bool formula = *first && strchr("=+-@", *first);
	/* Where a comma is the decimal sign, spreadsheets split at semicolons. */
	bool quoted = formula || strpbrk(text, "\",;");
	ep_buffer_text(out, formula ? "\"'" : quoted ? "\"" : "");
	size_t start = out->count;
	ep_text_escape(out, text, "");
	if (strchr(text, '"')) {
		EP_AUTO_FREE char *safe = ep_strdup(ep_buffer_string(out) + start);
		out->count = start;
		for (const char *c = safe; *c; c++)
			ep_buffer_put(out, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
	}
	ep_buffer_text(out, quoted ? "\"" : "");
}

void ep_text_markdown(ep_buffer *out, const char *text)
{
	EP_AUTO_FREE char *safe = ep_text_safe(text);
	for (const char *c = safe; *c; c++) {
		bool within_word =
			c > safe && isalnum((unsigned char)c[-1]) && isalnum((unsigned char)c[1]);
		if (strchr("\\`*[]<>|&~$#@!", *c) || (*c == '_' && !within_word))
			ep_buffer_u8(out, '\\');
		ep_buffer_put(out, c, 1);
		/* A forge looks for these after it has undone the escapes. */
		if (*c == '@' || *c == '#')
			ep_buffer_text(out, "&#8203;");
	}
}

/* The longest start of the text that fits in limit columns. */
static struct character prefix_within(const char *text, size_t limit)
{
	struct character prefix = { 0, 0 };
	while (text[prefix.bytes]) {
		struct character c = next_character(text + prefix.bytes);
		int columns = prefix.columns + EP_MAX(c.columns, 0);
		if ((size_t)columns > limit)
			break;
		prefix = (struct character){ prefix.bytes + c.bytes, columns };
	}
	return prefix;
}

size_t ep_text_width(const char *safe)
{
	return (size_t)prefix_within(safe, SIZE_MAX).columns;
}

size_t ep_text_fit(ep_buffer *out, const char *safe, size_t width)
{
	struct character kept = prefix_within(safe, width);
	bool cut = safe[kept.bytes] && width;
	if (cut)
		kept = prefix_within(safe, width - 1);
	ep_buffer_put(out, safe, kept.bytes);
	if (cut)
		ep_buffer_text(out, ELLIPSIS);
	return (size_t)kept.columns + cut;
}

void ep_text_wrap(ep_buffer *out, const char *safe, size_t indent, size_t width)
{
	size_t room = width > indent + 2 ? width - indent : 2;
	for (;;) {
		size_t length = prefix_within(safe, room).bytes;
		const char *space = safe[length] ? memrchr(safe, ' ', length + 1) : NULL;
		if (space && space != safe)
			length = (size_t)(space - safe);
		ep_buffer_put(out, safe, length);
		ep_buffer_u8(out, '\n');
		safe += length + strspn(safe + length, " ");
		if (!*safe)
			return;
		ep_buffer_printf(out, "%*s", (int)indent, "");
	}
}

#define MAX_COMMAND_SIZE 1000 /* A linker's can run to hundreds of kilobytes. */

void ep_text_shell_words(ep_buffer *out, char *const *words, size_t count)
{
	size_t end = out->count + MAX_COMMAND_SIZE;
	for (size_t i = 0; i < count; i++) {
		if (out->count >= end) {
			ep_buffer_printf(out, " \u2026 (%zu more)", count - i);
			return;
		}
		bool quoted = !*words[i] || strpbrk(words[i], " \t\n\"'\\$`;&|<>(){}*?#");
		ep_buffer_printf(out, "%s%s", i ? " " : "", quoted ? "'" : "");
		EP_AUTO_FREE char *safe = ep_text_safe(words[i]);
		const char *c = safe;
		for (; *c && (out->count < end || (*c & 0xc0) == 0x80); c++)
			*c == '\'' ? ep_buffer_text(out, "'\\''") : ep_buffer_put(out, c, 1);
		ep_buffer_text(out, *c ? "\u2026" : "");
		ep_buffer_text(out, quoted ? "'" : "");
	}
}

void ep_text_shell_line(ep_buffer *out, const char *line)
{
	EP_AUTO_FREE char *safe = ep_text_safe(line);
	ep_text_fit(out, safe, MAX_COMMAND_SIZE);
}

void ep_text_split(ep_string_vec *out, const char *text, char separator)
{
	while (*text) {
		const char *next = strchrnul(text, separator), *end = next;
		while (text < end && isspace((unsigned char)*text))
			text++;
		while (text < end && isspace((unsigned char)end[-1]))
			end--;
		if (text < end)
			ep_vec_push(out, ep_strndup(text, (size_t)(end - text)));
		text = *next ? next + 1 : next;
	}
}

size_t ep_text_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	EP_AUTO_FREE size_t *row = ep_alloc_zeroed(length + 1, sizeof(*row));
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			bool differ =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t replace = diagonal + differ;
			size_t insert_or_delete = EP_MIN(row[j], row[j - 1]) + 1;
			diagonal = row[j];
			row[j] = EP_MIN(replace, insert_or_delete);
		}
	}
	return row[length];
}

void ep_text_print_xml(FILE *out, const char *safe)
{
	for (; *safe; safe++) {
		const char *entity = *safe == '<'   ? "&lt;"
				     : *safe == '>' ? "&gt;"
				     : *safe == '&' ? "&amp;"
						    : NULL;
		entity ? fputs(entity, out) : fputc(*safe, out);
	}
}
