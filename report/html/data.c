#include "report/html/data.h"

#include <zlib.h>

#include "lib/base/clock.h"

/* A page grows with its cells. Past this many, it gives up detail that nobody can see. */
#define MANY_CELLS 300000
#define MOST_BUCKETS 600
#define MOST_BUCKETS_OF_MANY 150
#define MOST_IDLE_RATIO 20
#define STEPS_PER_SAMPLE 8

enum column {
	NODE_CLIMB,
	NODE_FUNCTION,
	LINE_FUNCTION,
	LINE_FILE,
	LINE_NUMBER,
	STACK_NODE,
	STACK_LINE,
	SLICE_EVENT,
	SLICE_SIDE,
	SLICE_THREAD,
	SLICE_BUCKET,
	SLICE_CELLS,
	SLICE_UNIT,
	SLICE_STEP,
	CELL_STACK,
	CELL_SAMPLES,
	CELL_WEIGHT,
	COLUMNS,
};

struct columns {
	ep_buffer bytes[COLUMNS];
	size_t counts[COLUMNS];
	bool may_round, has_rounded;
};

static void put(struct columns *columns, enum column column, uint64_t value)
{
	ep_buffer_varint(&columns->bytes[column], value);
	columns->counts[column]++;
}

static void put_tree(struct columns *columns, const struct ep_flame *flame)
{
	const struct ep_flame_node *nodes = flame->nodes.items;
	for (uint32_t node = 0; node < flame->nodes.count; node++) {
		uint64_t climb = 0;
		for (uint32_t above = node - 1; node && above != nodes[node].parent;
		     above = nodes[above].parent)
			climb++;
		put(columns, NODE_CLIMB, climb);
		put(columns, NODE_FUNCTION, nodes[node].function);
	}
	ep_vec_for(line, &flame->lines) {
		put(columns, LINE_FUNCTION, line->function);
		put(columns, LINE_FILE, line->file);
		put(columns, LINE_NUMBER, line->line);
	}
}

static uint64_t stack_key(const struct ep_flame_cell *cell)
{
	return ep_map_key(cell->node, cell->line);
}

static int compare_keys(const void *a, const void *b)
{
	return EP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Numbers the pairs of node and line that have samples, from 1. */
static void put_stacks(struct columns *columns, const struct ep_flame *flame,
		       struct ep_map *numbers)
{
	ep_u64_vec keys = { 0 };
	ep_vec_for(cell, &flame->cells)
		if (!(*ep_map_at(numbers, stack_key(cell)))++)
			ep_vec_push(&keys, stack_key(cell));
	ep_vec_sort(&keys, compare_keys);
	for (size_t i = 0; i < keys.count; i++) {
		*ep_map_at(numbers, keys.items[i]) = i + 1;
		put(columns, STACK_NODE, (keys.items[i] >> 32) - (i ? keys.items[i - 1] >> 32 : 0));
		put(columns, STACK_LINE, (uint32_t)keys.items[i]);
	}
	ep_vec_free(&keys);
}

static int compare_slices(const struct ep_flame_cell *a, const struct ep_flame_cell *b)
{
	int order = EP_COMPARE(ep_map_key(a->event, a->side), ep_map_key(b->event, b->side));
	order = order ? order : EP_COMPARE(a->thread, b->thread);
	return order ? order : EP_COMPARE(a->time, b->time);
}

static int compare_cells(const void *a, const void *b)
{
	int order = compare_slices(a, b);
	return order ? order : EP_COMPARE(stack_key(a), stack_key(b));
}

/* Replaces each cell's time with its bucket, and merges the cells that then agree. */
static void bucket_cells(struct ep_flame *flame, uint64_t quantum_ns, json_t *facts)
{
	uint64_t first = UINT64_MAX, last = 0;
	ep_vec_for(cell, &flame->cells) {
		first = EP_MIN(first, cell->time);
		last = EP_MAX(last, cell->time);
	}
	/* A short idle time at either end belongs on the timeline. A long one would crowd out the
	 * rest. */
	uint64_t most_idle = first <= last ? (last - first + quantum_ns) * MOST_IDLE_RATIO : 0;
	if (flame->axis_first <= first && first - flame->axis_first <= most_idle)
		first = flame->axis_first - flame->axis_first % quantum_ns;
	if (flame->axis_last >= last && flame->axis_last - last <= most_idle)
		last = flame->axis_last;
	uint64_t quanta = last > first ? (last - first) / quantum_ns : 0;
	uint64_t per_bucket =
		quanta / (flame->cells.count > MANY_CELLS ? MOST_BUCKETS_OF_MANY : MOST_BUCKETS) +
		1;
	json_object_set_new(facts, "buckets", ep_json_count(quanta / per_bucket + 1));
	json_object_set_new(facts, "startSeconds",
			    json_real(first <= last ? (double)first / EP_NS_PER_SECOND : 0));
	json_object_set_new(facts, "bucketSeconds",
			    json_real((double)per_bucket * (double)quantum_ns / EP_NS_PER_SECOND));

	ep_vec_for(cell, &flame->cells)
		cell->time = (cell->time - first) / quantum_ns / per_bucket;
	ep_vec_sort(&flame->cells, compare_cells);
	size_t kept = 0;
	ep_vec_for(cell, &flame->cells) {
		if (kept && compare_cells(cell, &flame->cells.items[kept - 1]) == 0)
			ep_weight_add(&flame->cells.items[kept - 1].weight, cell->weight);
		else
			flame->cells.items[kept++] = *cell;
	}
	flame->cells.count = kept;
}

/* A weight is its samples times the slice's usual period, plus some steps. For a clock, or any
 * fixed period, that is no steps at all. */
static void put_slice(struct columns *columns, const struct ep_flame_cell *cells, size_t count,
		      const struct ep_map *stacks)
{
	uint64_t unit = 0;
	for (size_t i = 0, votes = 0; i < count; i++) { /* The majority's, if there is one. */
		uint64_t period =
			ep_magnitude(cells[i].weight.period) / (cells[i].weight.samples ?: 1);
		unit = votes ? unit : period;
		votes = period == unit ? votes + 1 : votes - 1;
	}
	/* Never past the lightest cell, so that rounding cannot make one vanish. */
	uint64_t lightest = unit;
	for (size_t i = 0; i < count; i++)
		lightest = EP_MIN(lightest, ep_magnitude(cells[i].weight.period));
	/* Changes, which have no samples, must cancel exactly. */
	int64_t step = columns->may_round && cells->weight.samples
			       ? (int64_t)EP_MAX(lightest / STEPS_PER_SAMPLE, 1)
			       : 1;

	const uint64_t head[] = { cells->event, cells->side, cells->thread, cells->time,
				  count,	unit,	     (uint64_t)step };
	for (size_t i = 0; i < EP_ARRAY_LEN(head); i++)
		put(columns, SLICE_EVENT + i, head[i]);
	uint64_t stack = 1, carried = 0; /* What rounding left over goes to the next cell. */
	for (const struct ep_flame_cell *cell = cells; cell < cells + count; cell++) {
		int64_t excess =
			(int64_t)(cell->weight.period - cell->weight.samples * unit + carried);
		carried = (uint64_t)(excess % step);
		columns->has_rounded |= carried >= STEPS_PER_SAMPLE;
		put(columns, CELL_STACK, ep_map_get(stacks, stack_key(cell)) - stack);
		put(columns, CELL_SAMPLES, cell->weight.samples);
		put(columns, CELL_WEIGHT, ep_zigzag((uint64_t)(excess / step)));
		stack = ep_map_get(stacks, stack_key(cell));
	}
}

static void put_cells(struct columns *columns, const struct ep_flame *flame)
{
	struct ep_map stacks = { 0 };
	put_stacks(columns, flame, &stacks);
	const struct ep_flame_cell *cells = flame->cells.items;
	for (size_t start = 0, end = 0; start < flame->cells.count; start = end) {
		while (end < flame->cells.count && compare_slices(&cells[start], &cells[end]) == 0)
			end++;
		put_slice(columns, cells + start, end - start, &stacks);
	}
	ep_map_free(&stacks);
}

static void put_base64(ep_buffer *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < size; at += 3) {
		size_t present = EP_MIN(size - at, 3);
		uint32_t bits = __builtin_bswap32((uint32_t)ep_load(bytes + at, present));
		for (size_t i = 0; i < 4; i++)
			ep_buffer_u8(out, i <= present ? digits[bits >> (26 - 6 * i) & 63] : '=');
	}
}

static void pack(struct columns *columns, ep_buffer *out)
{
	EP_AUTO_BUFFER ep_buffer plain = { 0 };
	for (size_t i = 0; i < COLUMNS; i++) {
		ep_buffer_varint(&plain, columns->counts[i]);
		ep_buffer_put(&plain, columns->bytes[i].items, columns->bytes[i].count);
		ep_buffer_free(&columns->bytes[i]);
	}
	uLongf size = compressBound(plain.count);
	EP_AUTO_FREE uint8_t *packed = ep_alloc(size);
	if (compress(packed, &size, plain.items, plain.count) != Z_OK)
		ep_out_of_memory();
	put_base64(out, packed, size);
}

static json_t *pool_json(const struct ep_pool *pool)
{
	json_t *texts = json_array();
	for (uint32_t i = 0; i < ep_pool_count(pool); i++)
		json_array_append_new(texts, ep_json_text(ep_pool_string(pool, i)));
	return texts;
}

static void add_names(const struct ep_flame *flame, json_t *facts)
{
	json_t *functions = json_array(), *threads = json_array();
	ep_vec_for(function, &flame->functions)
		json_array_append_new(
			functions,
			json_pack("[o, i, i]",
				  ep_json_text(ep_pool_string(&flame->names, function->name)),
				  (int)function->object, (int)function->kind));
	ep_vec_for(thread, &flame->threads)
		json_array_append_new(threads, json_pack("{s:o, s:i, s:i}", "name",
							 ep_json_text(ep_pool_string(&flame->names,
										     thread->name)),
							 "pid", thread->pid, "tid", thread->tid));
	json_object_set_new(facts, "functions", functions);
	json_object_set_new(facts, "threads", threads);
	json_object_set_new(facts, "objects", pool_json(&flame->objects));
	json_object_set_new(facts, "files", pool_json(&flame->files));
}

void ep_page_data(struct ep_flame *flame, uint64_t quantum_ns, json_t *facts, ep_buffer *out)
{
	add_names(flame, facts);
	bucket_cells(flame, quantum_ns ? quantum_ns : 1, facts);
	struct columns columns = { .may_round = flame->cells.count > MANY_CELLS };
	put_tree(&columns, flame);
	put_cells(&columns, flame);
	pack(&columns, out);
	if (columns.has_rounded)
		json_array_append_new(json_object_get(facts, "run"),
				      json_pack("[s, s]", "Precision",
						"To keep this page small, weights are rounded to "
						"an eighth of one sample's."));
}
