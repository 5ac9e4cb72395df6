#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "lib/profile/own.h"
#include "lib/runtime/runtime.h"
#include "report/info/summary.h"
#include "report/views/grid.h"
#include "report/views/heap.h"

#define MOST_SITES 10
#define MOST_CALLERS 4
/* A site with less than this share gets no callers, and a caller with less is not shown. */
#define LEAST_SPLIT_PERCENT 10
#define LEAST_CALLER_PERCENT 2
/* A lone caller with more than this share of a site tells nothing new, so the next is looked at. */
#define NEARLY_ALL_PERCENT 90

/* A cell, on its way from its site outwards. */
struct walker {
	uint32_t node; /* 0 past the outermost. */
	uint32_t row;
	struct ep_weight weight;
};

typedef EP_VEC(struct walker) walker_vec;

struct row {
	uint32_t number;
	struct ep_stack_entry entry;
	struct ep_weight weight;
};

typedef EP_VEC(struct row) row_vec;

struct table {
	const struct ep_catalog *catalog;
	const struct ep_profile_event *event;
	struct ep_grid grid;
	ep_stack_entries entries;
	bool shows_error, shows_samples;
};

static int heavier_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return ep_heavier_first(a->weight, b->weight) ?: EP_COMPARE(a->number, b->number);
}

/* Replaces the rows with the lines that the walkers are at, the heaviest first. */
static void gather(struct table *t, walker_vec *walkers, row_vec *rows)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool keys = { 0 };
	rows->count = 0;
	ep_vec_for(walker, walkers) {
		walker->row = 0;
		if (!walker->node)
			continue;
		struct ep_stack_entry entry = ep_own_entry(
			t->catalog, t->catalog->nodes.items[walker->node].frame, &t->entries);
		uint64_t key[] = { ep_function_identity(t->catalog, &entry),
				   ep_map_key(entry.file, entry.line) };
		walker->row = ep_pool_add(&keys, key, sizeof(key));
		struct row *row = ep_vec_at(rows, walker->row - 1);
		row->number = walker->row;
		row->entry = entry;
		ep_weight_add(&row->weight, walker->weight);
	}
	ep_vec_sort(rows, heavier_first);
}

static void add_row(struct table *t, const struct row *row, bool is_caller)
{
	struct ep_grid *grid = &t->grid;
	ep_grid_add(grid, "%.2f%%", ep_weight_percent(row->weight, t->event->whole));
	ep_grid_add(grid, "%s", ep_show_value(t->event->evsel, row->weight.period).text);
	if (t->shows_error)
		ep_grid_add(grid, "%s", ep_show_error(row->weight).text);
	ep_grid_add(grid, "%s", ep_show_count(ep_weight_blocks(row->weight)).text);
	if (t->shows_samples)
		ep_grid_add(grid, "%s", ep_show_count(row->weight.samples).text);
	EP_AUTO_FREE char *name = ep_text_safe(ep_catalog_string(t->catalog, row->entry.label));
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_function_shorten(&text, name, is_caller ? EP_GRID_WIDEST - 7 : EP_GRID_WIDEST);
	ep_grid_add(grid, "%s%s", is_caller ? "  from " : "", ep_buffer_string(&text));
	text.count = 0;
	ep_entry_show_place(&text, t->catalog, &row->entry);
	ep_grid_add_name(grid, ep_buffer_string(&text));
}

/* The innermost line of a script that is not part of an installed package; 0 if there is none. */
static uint32_t script_node(const struct ep_catalog *catalog, uint32_t node)
{
	for (; !ep_node_is_root(node); node = catalog->nodes.items[node].parent) {
		const struct ep_frame *frame = ep_node_frame(catalog, node);
		const struct ep_object *object = ep_frame_object(catalog, frame);
		if (object->kind == EP_OBJECT_INTERPRETED && !ep_frame_is_system(catalog, frame) &&
		    !ep_runtime_is_package_source(ep_catalog_string(catalog, object->path)))
			return node;
	}
	return 0;
}

static uint32_t own_caller(const struct ep_catalog *catalog, uint32_t node)
{
	uint32_t caller = node ? ep_own_node(catalog, catalog->nodes.items[node].parent) : 0;
	return caller && !ep_frame_is_system(catalog, ep_node_frame(catalog, caller)) ? caller : 0;
}

/* A site is often a wrapper that everything goes through. So it is split by the lines of the user's
 * script, or else by the first callers in which its stacks differ. */
static void find_callers(struct table *t, const struct row *site, walker_vec *walkers,
			 row_vec *rows)
{
	bool has_script = false, is_script = false;
	ep_vec_for(walker, walkers) {
		uint32_t script = script_node(t->catalog, walker->node);
		has_script |= script != 0;
		is_script |= script == walker->node;
	}
	if (has_script && !is_script) {
		ep_vec_for(walker, walkers)
			walker->node = script_node(t->catalog, walker->node)
					       ?: own_caller(t->catalog, walker->node);
		gather(t, walkers, rows);
		return;
	}
	/* `rows` keeps the first difference, however slight, in case no clear one follows. */
	row_vec callers = { 0 };
	for (bool is_clear = false; !is_clear;) {
		struct ep_weight ended = { 0 };
		ep_vec_for(walker, walkers)
			if (walker->node && !(walker->node = own_caller(t->catalog, walker->node)))
				ep_weight_add(&ended, walker->weight);
		gather(t, walkers, &callers);
		if (!callers.count || ended.period > callers.items[0].weight.period)
			break;
		const struct row *first = &callers.items[0];
		is_clear = ep_weight_percent(first->weight, site->weight) <= NEARLY_ALL_PERCENT ||
			   (callers.count > 1 && ep_weight_reaches(first[1].weight, t->event->whole,
								   LEAST_CALLER_PERCENT));
		if (is_clear || (callers.count > 1 && !rows->count)) {
			rows->count = 0;
			ep_vec_for(caller, &callers)
				ep_vec_push(rows, *caller);
		}
		ep_vec_for(walker, walkers)
			if (walker->row != first->number)
				walker->node = 0;
	}
	ep_vec_free(&callers);
}

static void add_callers(struct table *t, const struct row *site, const walker_vec *all)
{
	walker_vec walkers = { 0 };
	row_vec rows = { 0 };
	ep_vec_for(walker, all)
		if (walker->row == site->number)
			ep_vec_push(&walkers, *walker);
	find_callers(t, site, &walkers, &rows);
	for (size_t i = 0; i < EP_MIN(rows.count, MOST_CALLERS); i++)
		if (ep_weight_reaches(rows.items[i].weight, t->event->whole, LEAST_CALLER_PERCENT))
			add_row(t, &rows.items[i], true);
	ep_vec_free(&walkers);
	ep_vec_free(&rows);
}

static void add_titles(struct table *t, const struct ep_view_options *options)
{
	t->shows_error = ep_measure(t->event->evsel).precision != EP_PRECISION_EXACT;
	ep_vec_for(column, &options->columns)
		t->shows_samples |= column->kind == EP_SHOW_SAMPLES;
	ep_grid_add_titles(&t->grid, t->shows_error ? "Share|Bytes|Error" : "Share|Bytes");
	ep_grid_add_titles(&t->grid, t->shows_samples ? "Blocks|Samples" : "Blocks");
	t->grid.number_columns = t->grid.columns;
	ep_grid_add_titles(&t->grid, "Function|Line");
}

void ep_heap_sites_print(const struct ep_profile *profile, size_t event,
			 const struct ep_view_options *options, FILE *out)
{
	struct table t = { &profile->catalog, &profile->events.items[event] };
	walker_vec walkers = { 0 };
	row_vec sites = { 0 };
	ep_vec_for(cell, &profile->cells)
		if (profile->contexts.items[cell->context].event == event)
			ep_vec_push(&walkers, { ep_own_node(t.catalog, cell->node) ?: cell->node, 0,
						cell->weight });
	gather(&t, &walkers, &sites);
	add_titles(&t, options);
	double limit = options->listing.percent_limit;
	size_t shown = 0;
	struct ep_weight rest = { 0 };
	ep_vec_for(site, &sites) {
		if (limit > 0 ? !ep_weight_reaches(site->weight, t.event->whole, limit)
			      : shown == MOST_SITES) {
			ep_weight_add(&rest, site->weight);
			continue;
		}
		shown++;
		add_row(&t, site, false);
		if (ep_weight_reaches(site->weight, t.event->whole, LEAST_SPLIT_PERCENT))
			add_callers(&t, site, &walkers);
	}
	ep_grid_print(&t.grid, &options->terminal, out);
	if (shown < sites.count)
		fprintf(out, "%s%s more %s %s; --percent-limit says how far to list%s\n",
			ep_style(&options->terminal, EP_STYLE_DIM),
			ep_show_count(sites.count - shown).text,
			sites.count - shown == 1 ? "site has" : "sites have",
			ep_show_value(t.event->evsel, rest.period).text,
			ep_style(&options->terminal, EP_STYLE_PLAIN));
	ep_vec_free(&walkers);
	ep_vec_free(&sites);
	ep_vec_free(&t.entries);
}
