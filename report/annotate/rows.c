#include "report/annotate/rows.h"

#include "lib/base/text.h"
#include "lib/profile/histogram.h"

#define CONTEXT_LINES 3

static const char *keep_scratch(struct ep_row_maker *maker)
{
	struct ep_pool *strings = &maker->annotation->strings;
	uint32_t number = ep_pool_add_string(strings, ep_buffer_string(&maker->scratch));
	maker->scratch.count = 0;
	return ep_pool_string(strings, number);
}

const char *ep_rows_keep(struct ep_row_maker *maker, const char *text)
{
	ep_text_escape(&maker->scratch, text, "");
	return keep_scratch(maker);
}

static const char *raw_string(const struct ep_row_maker *maker, uint32_t number)
{
	return ep_pool_string(&maker->annotation->strings, number);
}

const struct ep_srcfile *ep_rows_source_file(struct ep_row_maker *maker, uint32_t file)
{
	return ep_srcfiles_find(maker->sources, raw_string(maker, file),
				ep_map_get(&maker->trusted_files, file));
}

static void set_place(struct ep_row_maker *maker, struct ep_annotation_row *row,
		      struct ep_file_line place)
{
	row->file = ep_rows_keep(maker, raw_string(maker, place.file));
	row->inlined = ep_rows_keep(maker, raw_string(maker, place.inlined));
	row->line = place.line;
}

static struct ep_annotation_row *add_row(struct ep_row_maker *maker, ep_annotation_rows *rows,
					 enum ep_annotation_kind kind, struct ep_file_line place)
{
	struct ep_annotation_row row = { kind, .text = "", .target = "" };
	set_place(maker, &row, place);
	if (kind == EP_ROW_FILE) {
		row.text = row.file;
	} else if (kind == EP_ROW_LINE) {
		ep_srcfile_show_line(&maker->scratch, ep_rows_source_file(maker, place.file),
				     place.line);
		row.text = keep_scratch(maker);
	}
	return ep_vec_push(rows, row);
}

struct costly_line {
	struct ep_file_line place;
	struct ep_cost cost;
	size_t file_rank;
};

typedef EP_VEC(struct costly_line) costly_lines;

static int compare_lines(const void *left, const void *right)
{
	const struct costly_line *a = left, *b = right;
	return a->file_rank != b->file_rank ? EP_COMPARE(a->file_rank, b->file_rank)
					    : EP_COMPARE(a->place.line, b->place.line);
}

/* Files come in the order of the code, which puts the function's own first as a rule. */
static void sum_lines(const struct ep_row_maker *maker, costly_lines *lines)
{
	EP_CLEANUP(ep_map_free) struct ep_map ranks = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map known = { 0 };
	ep_vec_for(listed, &maker->instructions) {
		if (!listed->place.file)
			continue;
		uint64_t *rank = ep_map_at(&ranks, listed->place.file);
		if (!*rank)
			*rank = ranks.used;
		if (ep_cost_is_zero(listed->row.cost))
			continue;
		uint64_t *place =
			ep_map_at(&known, ep_map_key(listed->place.file, listed->place.line));
		if (!*place) {
			ep_vec_push(lines, { listed->place, .file_rank = *rank });
			*place = lines->count;
		}
		ep_cost_add(&ep_vec_at(lines, *place - 1)->cost, listed->row.cost);
	}
	ep_vec_sort(lines, compare_lines);
}

/* Adds the lines from `next` up to `last` that the file has, and returns the one after them. */
static uint64_t add_context(struct ep_row_maker *maker, uint32_t file, uint64_t next, uint64_t last)
{
	last = EP_MIN(last, ep_srcfile_line_count(ep_rows_source_file(maker, file)));
	for (; next <= last; next++)
		add_row(maker, &maker->annotation->source, EP_ROW_LINE,
			(struct ep_file_line){ file, (uint32_t)next });
	return next;
}

static void add_file(struct ep_row_maker *maker, const struct costly_line *lines, size_t count)
{
	ep_annotation_rows *rows = &maker->annotation->source;
	uint32_t file = lines[0].place.file;
	bool has_text = ep_rows_source_file(maker, file)->origin != EP_SRCFILE_MISSING;
	add_row(maker, rows, EP_ROW_FILE, (struct ep_file_line){ file });
	uint64_t next = 1;
	for (size_t i = 0; i < count; i++) {
		uint64_t line = lines[i].place.line;
		if (line > next + CONTEXT_LINES + 1) {
			if (i && has_text)
				add_row(maker, rows, EP_ROW_GAP, (struct ep_file_line){ file });
			next = line - CONTEXT_LINES;
		}
		if (line)
			add_context(maker, file, next, line - 1);
		add_row(maker, rows, EP_ROW_LINE, lines[i].place)->cost = lines[i].cost;
		uint64_t last = line ? line + CONTEXT_LINES : 0;
		next = add_context(maker, file, line + 1,
				   i + 1 < count ? EP_MIN(last, lines[i + 1].place.line - 1)
						 : last);
	}
}

static int hotter_first(const void *left, const void *right, void *rows)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct ep_annotation_row *items = rows;
	int order = ep_heavier_first(items[a].cost.self, items[b].cost.self);
	return order ? order : EP_COMPARE(a, b);
}

static void rank_rows(const ep_annotation_rows *rows, ep_u32_vec *hot)
{
	for (uint32_t i = 0; i < rows->count; i++)
		if (rows->items[i].cost.self.samples)
			ep_vec_push(hot, i);
	if (hot->count)
		qsort_r(hot->items, hot->count, sizeof(*hot->items), hotter_first, rows->items);
}

void ep_rows_add_source(struct ep_row_maker *maker)
{
	costly_lines lines = { 0 };
	sum_lines(maker, &lines);
	for (size_t start = 0, end = 0; start < lines.count; start = end) {
		while (end < lines.count &&
		       lines.items[end].place.file == lines.items[start].place.file)
			end++;
		add_file(maker, lines.items + start, end - start);
	}
	ep_vec_free(&lines);
	rank_rows(&maker->annotation->source, &maker->annotation->hot_lines);
}

void ep_rows_add_code(struct ep_row_maker *maker)
{
	ep_annotation_rows *rows = &maker->annotation->code;
	struct ep_file_line last = { 0 };
	ep_vec_for(listed, &maker->instructions) {
		if (listed->place.file &&
		    (listed->place.file != last.file || listed->place.line != last.line)) {
			add_row(maker, rows, EP_ROW_LINE, listed->place);
			last = listed->place;
		}
		set_place(maker, ep_vec_push(rows, listed->row), listed->place);
	}
	rank_rows(rows, &maker->annotation->hot_instructions);
}
