#include "lib/symbol/jit/jit_formats.h"

#include "lib/base/text.h"
#include "lib/symbol/text_scan.h"

#define MAX_LINE EP_MIB
#define MAX_RECORD (256 * EP_MIB)

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_SIZE 40
#define JITDUMP_ARCH_TIMESTAMP 1
#define RECORD_HEADER_SIZE 16
#define EH_FRAME_HDR_VERSION 1
#define SAME_FILE 0xff /* As a line's file, stands for that of the line before. */
/* V8 adds the size of the ELF header that `perf inject` will put before the code. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_BIAS 0x40
#define V8_OVERWRITTEN ((size_t)16) /* Bytes that free() takes for its lists. */

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
	CODE_UNWINDING_INFO = 4,
};

static void blame(struct ep_jit_log *log, const char *fault)
{
	if (!log->fault)
		log->fault = fault;
}

static void stop(struct ep_jit_log *log, const char *fault)
{
	blame(log, fault);
	log->stopped = true;
}

static void parse_line(struct ep_jit_log *log, struct ep_cursor line)
{
	uint64_t start = ep_scan_hex(&line), size = ep_scan_hex(&line);
	ep_scan_spaces(&line);
	if (line.overrun || memchr(line.pos, '\0', line.left))
		blame(log, "has lines that are not 'START SIZE NAME'");
	else
		ep_jit_table_add(&log->table, start, size, 0, ep_cursor_bytes(&line, line.left));
}

size_t ep_perf_map_parse(struct ep_jit_log *log, struct ep_bytes piece)
{
	struct ep_cursor text = ep_cursor_over(piece.data, piece.size), line;
	while (!log->stopped && ep_scan_line(&text, &line))
		if (line.left)
			parse_line(log, line);
	if (text.left > MAX_LINE)
		stop(log, "has a line of over 1 MiB");
	return piece.size - text.left;
}

static uint32_t read_u32(const struct ep_jit_log *log, struct ep_cursor *c)
{
	uint32_t value = ep_cursor_u32(c);
	return log->swapped ? __builtin_bswap32(value) : value;
}

static uint64_t read_u64(const struct ep_jit_log *log, struct ep_cursor *c)
{
	uint64_t value = ep_cursor_u64(c);
	return log->swapped ? __builtin_bswap64(value) : value;
}

/* Each of the next two returns the size of what it read, or 0 if that is not all there. */

static size_t parse_header(struct ep_jit_log *log, struct ep_cursor c)
{
	size_t available = c.left;
	uint32_t magic = ep_cursor_u32(&c);
	log->swapped = magic == __builtin_bswap32(JITDUMP_MAGIC);
	uint32_t version = read_u32(log, &c), size = read_u32(log, &c);
	ep_cursor_u32(&c); /* The machine. */
	log->line_bias = read_u32(log, &c) == V8_PADDING ? V8_LINE_BIAS : 0;
	ep_cursor_take(&c, 1, 12); /* Process and time. */
	log->untimed = read_u64(log, &c) & JITDUMP_ARCH_TIMESTAMP;
	if (c.overrun)
		return 0;
	if ((magic != JITDUMP_MAGIC && !log->swapped) || size < JITDUMP_HEADER_SIZE ||
	    size > MAX_RECORD)
		stop(log, "is not a jitdump file");
	else if (version > 2)
		stop(log, "is of an unknown version");
	log->has_header = !log->stopped && size <= available;
	return log->has_header ? size : 0;
}

/* Returns its number, or 0. */
static uint32_t add_code(struct ep_jit_log *log, struct ep_jit_code code)
{
	struct ep_bytes name = { (const uint8_t *)code.name, strlen(code.name) };
	uint32_t number = ep_jit_table_add(&log->table, code.start, code.size, code.time, name);
	if (number) {
		log->table.codes.items[number - 1].unwind_table = code.unwind_table;
		log->table.codes.items[number - 1].lines = code.lines;
	}
	return number;
}

/* The specification puts .eh_frame_hdr before .eh_frame, and the runtimes put it after. The length
 * that starts .eh_frame is a multiple of 4, so the first byte tells which. */
static void parse_unwinding_info(struct ep_jit_log *log, struct ep_cursor *body)
{
	uint64_t size = read_u64(log, body), header_size = read_u64(log, body);
	ep_cursor_u64(body); /* How much of it is in memory. */
	struct ep_bytes data = ep_cursor_bytes(body, size);
	log->unwind_table = NULL;
	if (header_size >= data.size || log->swapped)
		return;
	struct ep_jit_unwind_table table = {
		.offset = data.data[0] == EH_FRAME_HDR_VERSION ? (uint32_t)header_size : 0,
		.size = (uint32_t)(size - header_size),
	};
	EP_AUTO_BUFFER ep_buffer stored = { 0 };
	ep_buffer_put(&stored, &table, sizeof(table));
	ep_buffer_put(&stored, data.data + table.offset, table.size);
	uint32_t number = ep_pool_add(&log->table.names, stored.items, stored.count);
	log->unwind_table = (const void *)ep_pool_get(&log->table.names, number).data;
}

static int compare_lines(const void *left, const void *right)
{
	const struct ep_jit_line *a = left, *b = right;
	return a->offset != b->offset ? EP_COMPARE(a->offset, b->offset)
				      : EP_COMPARE(a->line, b->line);
}

/* The script in V8's name for a function, "NAME SCRIPT:LINE:COLUMN". Empty if there is none. */
static struct ep_bytes v8_script_of(const char *name)
{
	const char *start = strstr(name, " /") ?: strstr(name, " file:") ?: strstr(name, " node:");
	const char *end = start ? start + strlen(start) : NULL;
	for (int numbers = 0; numbers < 2 && end; numbers++)
		end = memrchr(start, ':', (size_t)(end - start));
	return end ? (struct ep_bytes){ (const uint8_t *)start + 1, (size_t)(end - start - 1) }
		   : (struct ep_bytes){ (const uint8_t *)"", 0 };
}

/* V8 may free a file's name before it writes it, so that its start is the allocator's data, with
 * zeros in it. The length and the rest then still show whether it is the function's own script. */
static bool read_file_name(const struct ep_jit_log *log, struct ep_cursor *c,
			   struct ep_bytes script, struct ep_bytes *name)
{
	struct ep_cursor retry = *c;
	const char *text = ep_cursor_string(c);
	*name = (struct ep_bytes){ (const uint8_t *)text, strlen(text) };
	if (!log->line_bias || *text == '/' || ep_starts_with(text, "file:") ||
	    ep_starts_with(text, "node:"))
		return true;
	*c = retry;
	*name = script;
	const uint8_t *stored = ep_cursor_take(c, name->size + 1, 1);
	size_t lost = EP_MIN(name->size, V8_OVERWRITTEN);
	return name->size && stored && !stored[name->size] &&
	       memcmp(stored + lost, name->data + lost, name->size - lost) == 0;
}

/* NULL unless the last debug record is whole, and is about this code. */
static const struct ep_jit_lines *parse_lines(struct ep_jit_log *log, uint64_t start,
					      const char *function)
{
	struct ep_pool *pool = &log->table.names;
	struct ep_cursor c = ep_cursor_over(log->debug_info.items, log->debug_info.count);
	if (read_u64(log, &c) != start || c.overrun)
		return NULL;
	struct ep_bytes script = v8_script_of(function);
	struct ep_jit_line line = { 0 };
	EP_AUTO_BUFFER ep_buffer stored = { 0 };
	struct ep_jit_lines lines = { read_u64(log, &c) };
	ep_buffer_put(&stored, &lines, sizeof(lines));
	for (size_t i = 0; i < lines.count && !c.overrun; i++) {
		line.offset = (uint32_t)(read_u64(log, &c) - start - log->line_bias);
		line.line = read_u32(log, &c);
		ep_cursor_u32(&c); /* The column. */
		struct ep_bytes file;
		if (!read_file_name(log, &c, script, &file))
			return NULL;
		size_t scheme =
			ep_starts_with((const char *)file.data, "file://") ? strlen("file://") : 0;
		if (file.size > scheme && file.data[0] != SAME_FILE)
			line.file = ep_pool_string(
				pool, ep_pool_add(pool, file.data + scheme, file.size - scheme));
		ep_buffer_put(&stored, &line, sizeof(line));
	}
	if (c.overrun) {
		blame(log, "has a record that is too short");
		return NULL;
	}
	qsort(stored.items + sizeof(lines), lines.count, sizeof(line), compare_lines);
	return (const void *)ep_pool_get(pool, ep_pool_add(pool, stored.items, stored.count)).data;
}

static void keep_debug_info(struct ep_jit_log *log, const struct ep_cursor *body)
{
	log->debug_info.count = 0;
	ep_buffer_put(&log->debug_info, body->pos, body->left);
}

static void parse_load(struct ep_jit_log *log, struct ep_cursor *body, uint64_t time)
{
	ep_cursor_take(body, 1, 16); /* Process, thread, and the address a first time. */
	uint64_t start = read_u64(log, body), size = read_u64(log, body);
	uint64_t index = read_u64(log, body);
	const char *name = ep_cursor_string(body);
	if (!body->overrun)
		*ep_map_at(&log->loads, index) = add_code(
			log, (struct ep_jit_code){ start, size, time, name, log->unwind_table,
						   parse_lines(log, start, name) });
	log->unwind_table = NULL;
	log->debug_info.count = 0;
}

static void parse_move(struct ep_jit_log *log, struct ep_cursor *body, uint64_t time)
{
	ep_cursor_take(body, 1, 24); /* Process, thread, the new address and the old. */
	uint64_t start = read_u64(log, body), size = read_u64(log, body);
	uint64_t number = ep_map_get(&log->loads, read_u64(log, body));
	if (body->overrun || !number)
		return;
	struct ep_jit_code moved = log->table.codes.items[number - 1];
	add_code(log, (struct ep_jit_code){ start, size, time, moved.name, moved.unwind_table,
					    moved.lines });
}

static size_t parse_record(struct ep_jit_log *log, struct ep_cursor c)
{
	uint32_t type = read_u32(log, &c), size = read_u32(log, &c);
	uint64_t time = read_u64(log, &c);
	if (c.overrun)
		return 0;
	if (size < RECORD_HEADER_SIZE || size > MAX_RECORD) {
		stop(log, "has a record of impossible size");
		return 0;
	}
	struct ep_cursor body = ep_cursor_split(&c, size - RECORD_HEADER_SIZE);
	if (c.overrun)
		return 0;
	if (type == CODE_LOAD)
		parse_load(log, &body, log->untimed ? 0 : time);
	else if (type == CODE_MOVE)
		parse_move(log, &body, log->untimed ? 0 : time);
	else if (type == CODE_DEBUG_INFO)
		keep_debug_info(log, &body);
	else if (type == CODE_UNWINDING_INFO)
		parse_unwinding_info(log, &body);
	if (body.overrun)
		blame(log, "has a record that is too short");
	return size;
}

size_t ep_jitdump_parse(struct ep_jit_log *log, struct ep_bytes piece)
{
	struct ep_cursor c = ep_cursor_over(piece.data, piece.size);
	for (size_t size = 1; size && !log->stopped; ep_cursor_take(&c, size, 1))
		size = log->has_header ? parse_record(log, c) : parse_header(log, c);
	return piece.size - c.left;
}

void ep_jit_log_free(struct ep_jit_log *log)
{
	ep_jit_table_free(&log->table);
	ep_map_free(&log->loads);
	ep_buffer_free(&log->debug_info);
}
