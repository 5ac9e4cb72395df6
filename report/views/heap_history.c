#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "report/views/grid.h"
#include "report/views/heap.h"

#define ROWS 10
#define BAR_WIDTH 40
#define MOST_FINDINGS 5
#define MOST_REMARKS 10
/* Less than this may be stacks, the program's data and evprof's own tables. */
#define LEAST_UNEXPLAINED (32 * EP_MIB)

static void print_wrapped(const struct ep_view_options *options, enum ep_style style,
			  const char *text, FILE *out)
{
	EP_AUTO_FREE char *safe = ep_text_safe(text);
	EP_AUTO_BUFFER ep_buffer wrapped = { 0 };
	ep_text_wrap(&wrapped, safe, 0, options->separator ? SIZE_MAX : options->terminal.width);
	wrapped.count--;
	fprintf(out, "%s%s%s%s\n", ep_style(&options->terminal, style),
		options->separator ? "# " : "", ep_buffer_string(&wrapped),
		ep_style(&options->terminal, EP_STYLE_PLAIN));
}

void ep_heap_remarks_print(const struct ep_profile *profile, const struct ep_view_options *options,
			   FILE *out)
{
	const struct ep_heap *heap = &profile->heap;
	for (size_t i = 0; i < EP_MIN(heap->unseen.count, MOST_REMARKS); i++)
		print_wrapped(options, EP_STYLE_YELLOW,
			      ep_pool_string(&heap->strings, heap->unseen.items[i]), out);
	bool has_blocks = false;
	ep_vec_for(event, &profile->events)
		has_blocks |= ep_evsel_has_blocks(event->evsel) && event->weight.samples;
	if (heap->unseen.count && has_blocks)
		print_wrapped(
			options, EP_STYLE_YELLOW,
			"The figures below are only what was asked of the C library: malloc's "
			"blocks, and whole regions that a runtime mapped, however little of "
			"them its objects fill.",
			out);
	if (heap->has_lost_frees)
		print_wrapped(options, EP_STYLE_YELLOW, EP_LOST_FREES, out);
}

struct finding {
	const struct ep_heap_site *site;
	double rank;
	struct ep_growth growth;
};

typedef EP_VEC(struct finding) finding_vec;

static int by_rank(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	return EP_COMPARE(b->rank, a->rank) ?: EP_COMPARE(a->site, b->site);
}

static void find(const struct ep_heap *heap, finding_vec *growing, finding_vec *brief)
{
	struct ep_growth growth;
	ep_vec_for(site, &heap->sites) {
		if (ep_heap_site_grows(heap, site, &growth))
			ep_vec_push(growing, { site, growth.bytes_per_second, growth });
		if (ep_heap_site_is_brief(heap, site))
			ep_vec_push(brief, { site, site->brief_blocks });
	}
	ep_vec_sort(growing, by_rank);
	ep_vec_sort(brief, by_rank);
}

static uint64_t whole(double value)
{
	return (uint64_t)EP_MIN(EP_MAX(value, 0) + 0.5, 9e18);
}

static void print_findings(const struct ep_heap *heap, const finding_vec *findings, bool is_growth,
			   const struct ep_view_options *options, FILE *out)
{
	if (!findings->count)
		return;
	fputc('\n', out);
	print_wrapped(options, EP_STYLE_BOLD,
		      is_growth ? "Growing steadily, as a leak does:"
				: "Short-lived, as their blocks are freed within 1 ms:",
		      out);
	struct ep_grid grid = { .number_columns = 2 };
	ep_grid_add_titles(&grid, is_growth ? "Per second|Up to" : "Bytes|Blocks");
	ep_grid_add_titles(&grid, "Function|Line");
	for (size_t i = 0; i < EP_MIN(findings->count, MOST_FINDINGS); i++) {
		const struct finding *f = &findings->items[i];
		ep_grid_add(&grid, "%s",
			    ep_show_size(whole(is_growth ? f->rank : f->site->brief_bytes)).text);
		ep_grid_add(
			&grid, "%s",
			(is_growth ? ep_show_size(f->growth.bytes) : ep_show_count(whole(f->rank)))
				.text);
		ep_grid_add_name(&grid, ep_pool_string(&heap->strings, f->site->function));
		ep_grid_add_name(&grid, ep_pool_string(&heap->strings, f->site->place));
	}
	ep_grid_print(&grid, &options->terminal, out);
}

static uint64_t heap_bytes(struct ep_heap_step step)
{
	return (uint64_t)EP_MAX(step.heap.bytes, 0);
}

static void add_bar(struct ep_grid *grid, struct ep_heap_step step, uint64_t most)
{
	char bar[BAR_WIDTH + 1] = "";
	for (size_t i = 0; i < BAR_WIDTH; i++) {
		double level = ((double)i + 0.5) * (double)most / BAR_WIDTH;
		bar[i] = (char)((double)heap_bytes(step) > level ? '#'
				: (double)step.resident > level	 ? '.'
								 : '\0');
	}
	ep_grid_add(grid, "%s", bar);
}

static void print_unexplained(const struct ep_heap *heap, const struct ep_view_options *options,
			      FILE *out)
{
	struct ep_heap_step highest = ep_heap_highest(heap, 0, SIZE_MAX);
	uint64_t gap = highest.anonymous - EP_MIN(highest.anonymous, heap_bytes(highest));
	if (options->filters || heap->unseen.count || gap < LEAST_UNEXPLAINED ||
	    gap < heap_bytes(highest) * 3 / 4)
		return;
	EP_AUTO_FREE char *text = ep_format(
		"%s of resident memory is in no block that evprof sees. It may be an allocator's "
		"overhead, static data, stacks, pages that forked processes share, or the heap of "
		"an "
		"allocator that is linked into the program. 'evprof record -e page-faults -g' "
		"shows "
		"what first touches it.",
		ep_show_size(gap).text);
	print_wrapped(options, EP_STYLE_YELLOW, text, out);
}

static void print_steps(const struct ep_heap *heap, const struct ep_view_options *options,
			FILE *out)
{
	struct ep_heap_step highest = ep_heap_highest(heap, 0, SIZE_MAX);
	uint64_t most = EP_MAX(heap_bytes(highest), highest.resident);
	if (!most)
		return;
	fputc('\n', out);
	print_wrapped(options, EP_STYLE_BOLD,
		      "The heap (#) and the resident size (.), at their highest:", out);
	struct ep_grid grid = { .number_columns = 3 };
	ep_grid_add_titles(&grid, "Until|Heap|Resident");
	ep_grid_add(&grid, "%s", "");
	grid.columns++;
	const size_t steps = EP_HEAP_STEPS / ROWS;
	for (size_t end = steps; end <= EP_HEAP_STEPS; end += steps) {
		struct ep_heap_step step = ep_heap_highest(heap, end - steps, end);
		ep_grid_add(&grid, "+%.3fs",
			    (double)(heap->first + end * heap->step_ns) / EP_NS_PER_SECOND);
		ep_grid_add(&grid, "%s",
			    heap->unseen.count && !highest.heap.bytes
				    ? "unseen"
				    : ep_show_size(heap_bytes(step)).text);
		ep_grid_add(&grid, "%s", step.resident ? ep_show_size(step.resident).text : "-");
		add_bar(&grid, step, most);
	}
	ep_grid_print(&grid, &options->terminal, out);
	print_unexplained(heap, options, out);
}

void ep_heap_history_print(const struct ep_profile *profile, const struct ep_view_options *options,
			   FILE *out)
{
	finding_vec growing = { 0 }, brief = { 0 };
	find(&profile->heap, &growing, &brief);
	print_findings(&profile->heap, &growing, true, options, out);
	print_findings(&profile->heap, &brief, false, options, out);
	print_steps(&profile->heap, options, out);
	ep_vec_free(&growing);
	ep_vec_free(&brief);
}

static json_t *findings_json(const struct ep_heap *heap, const finding_vec *findings,
			     bool is_growth)
{
	json_t *list = json_array();
	ep_vec_for(f, findings)
		json_array_append_new(
			list,
			json_pack("{s:o, s:o, s:o, s:o}", "function",
				  ep_json_text(ep_pool_string(&heap->strings, f->site->function)),
				  "line",
				  ep_json_text(ep_pool_string(&heap->strings, f->site->place)),
				  "bytes",
				  ep_json_count(is_growth ? f->growth.bytes
							  : whole(f->site->brief_bytes)),
				  is_growth ? "bytes_per_second" : "blocks",
				  ep_json_count(whole(f->rank))));
	return list;
}

json_t *ep_heap_history_json(const struct ep_heap *heap)
{
	finding_vec growing = { 0 }, brief = { 0 };
	find(heap, &growing, &brief);
	json_t *unseen = json_array(), *sizes = json_array(), *resident = json_array();
	ep_vec_for(remark, &heap->unseen)
		json_array_append_new(unseen,
				      ep_json_text(ep_pool_string(&heap->strings, *remark)));
	ep_vec_for(step, &heap->steps) {
		json_array_append_new(sizes, ep_json_count(heap_bytes(*step)));
		json_array_append_new(resident, ep_json_count(step->resident));
	}
	json_t *object = json_pack("{s:o, s:b, s:o, s:o, s:{s:o, s:o, s:o, s:o}}", "unseen", unseen,
				   "lost_frees", heap->has_lost_frees, "growing",
				   findings_json(heap, &growing, true), "short_lived",
				   findings_json(heap, &brief, false), "over_time", "start",
				   ep_json_count(heap->first), "step", ep_json_count(heap->step_ns),
				   "heap", sizes, "resident", resident);
	ep_vec_free(&growing);
	ep_vec_free(&brief);
	return object;
}
