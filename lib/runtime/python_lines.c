#include "lib/runtime/python_lines.h"

#include <limits.h>
#include <wchar.h>

#include "lib/base/cursor.h"

#define INSTRUCTION_SIZE 2
#define NO_LINE_3_10 (-128)
#define STARTS_ENTRY 0x80

/* The kinds of entry from 3.11 on. Those below are on the same line as the one before. */
enum {
	SAME_LINE = 10, /* The next two add one and two lines. */
	FAR_LINE = 13,
	FAR_LINE_WITH_COLUMNS,
	NO_LINE
};

/* Pairs of steps, in bytes and in lines, from the start of one line to that of the next. */
static uint32_t line_in_3_9(struct ep_bytes table, uint32_t line, uint64_t offset)
{
	uint64_t start = 0;
	for (size_t i = 0; i + 1 < table.size && (start += table.data[i]) <= offset; i += 2)
		line += (uint32_t)(int8_t)table.data[i + 1];
	return line;
}

/* Pairs of a range's size, and the step in lines to it. */
static uint32_t line_in_3_10(struct ep_bytes table, uint32_t line, uint64_t offset)
{
	uint64_t end = 0;
	for (size_t i = 0; i + 1 < table.size; i += 2) {
		int8_t step = (int8_t)table.data[i + 1];
		line += step == NO_LINE_3_10 ? 0 : (uint32_t)step;
		if ((end += table.data[i]) > offset)
			return step == NO_LINE_3_10 ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, lowest first, with the sign in the lowest of all. */
static uint32_t far_step(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;
	for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
		value |= (uint32_t)(*at & 0x3f) << shift;
		if (!(*at++ & 0x40))
			break;
	}
	return value & 1 ? 0 - (value >> 1) : value >> 1;
}

/* An entry's first byte has its kind and the instructions that it covers. */
static uint32_t line_in_3_11(struct ep_bytes table, uint32_t line, uint64_t offset)
{
	uint64_t end = 0;
	for (size_t i = 0; i < table.size; i++) {
		if (!(table.data[i] & STARTS_ENTRY))
			continue;
		unsigned kind = table.data[i] >> 3 & 15;
		if (kind == FAR_LINE || kind == FAR_LINE_WITH_COLUMNS)
			line += far_step(table.data + i + 1, table.data + table.size);
		else if (kind > SAME_LINE && kind < FAR_LINE)
			line += kind - SAME_LINE;
		end += (uint64_t)((table.data[i] & 7) + 1) * INSTRUCTION_SIZE;
		if (end > offset)
			return kind == NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t ep_python_line(uint32_t minor, struct ep_bytes table, uint32_t first_line, uint64_t offset)
{
	uint32_t line = minor <= 9    ? line_in_3_9(table, first_line, offset)
			: minor == 10 ? line_in_3_10(table, first_line, offset)
				      : line_in_3_11(table, first_line, offset);
	return line <= INT32_MAX ? line : 0;
}

/* Python keeps a byte of a file's name that is no UTF-8 as a lone surrogate. */
static void put_character(ep_buffer *out, uint32_t character)
{
	char bytes[MB_LEN_MAX];
	size_t size = wcrtomb(bytes, (wchar_t)character, &(mbstate_t){ 0 });
	if (size == (size_t)-1)
		ep_buffer_u8(out, (uint8_t)character);
	else
		ep_buffer_put(out, bytes, size);
}

void ep_python_text(ep_buffer *out, struct ep_bytes characters, size_t width)
{
	for (size_t at = 0; at + width <= characters.size; at += width)
		put_character(out, (uint32_t)ep_load(characters.data + at, width));
}
