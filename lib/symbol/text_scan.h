/* Lines of addresses and names, as in kallsyms and perf maps. */
#pragma once
#include "lib/base/cursor.h"

/* Takes the next line that has its newline, and gives it without that or a CR. */
static inline bool ep_scan_line(struct ep_cursor *text, struct ep_cursor *line)
{
	const uint8_t *end = memchr(text->pos, '\n', text->left);
	if (!end)
		return false;
	*line = ep_cursor_split(text, (size_t)(end - text->pos) + 1);
	while (line->left && line->pos[line->left - 1] <= ' ')
		line->left--;
	return true;
}

static inline void ep_scan_spaces(struct ep_cursor *line)
{
	for (; line->left && *line->pos <= ' '; line->left--)
		line->pos++;
}

/* Empty at the end of the line. */
static inline struct ep_bytes ep_scan_word(struct ep_cursor *line)
{
	ep_scan_spaces(line);
	size_t size = 0;
	while (size < line->left && line->pos[size] > ' ')
		size++;
	return ep_cursor_bytes(line, size);
}

/* A word in hexadecimal, with or without 0x. Anything else fails the cursor. */
static inline uint64_t ep_scan_hex(struct ep_cursor *line)
{
	struct ep_bytes word = ep_scan_word(line);
	size_t at = word.size > 2 && word.data[0] == '0' && (word.data[1] | 0x20) == 'x' ? 2 : 0;
	bool valid = word.size && word.size - at <= 16;
	uint64_t value = 0;
	for (; valid && at < word.size; at++) {
		unsigned digit = word.data[at] - (unsigned)'0';
		unsigned letter = (word.data[at] | 0x20u) - 'a';
		valid = digit < 10 || letter < 6;
		value = value << 4 | (digit < 10 ? digit : letter + 10);
	}
	if (!valid)
		ep_cursor_fail(line);
	return valid ? value : 0;
}
