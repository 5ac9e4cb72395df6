#include "report/cli/request.h"

#include <ctype.h>
#include <strings.h>

#include "format/export/folded.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/cli/extension.h"
#include "report/html/html.h"
#include "report/views/call_graphs.h"

#define USUAL_SORT "comm,dso,symbol"
#define BRANCH_SORT "comm,dso_from,symbol_from,symbol_to"
#define MEMORY_SORT "mem,dso,symbol,daddr"
#define USUAL_GRAPH_LIMIT 0.5
#define USUAL_GRAPH_DEPTH 32
#define FORMATS "text|json|csv|markdown|folded|html|svg"

static void view_folded(const struct ep_profile *profile, const struct ep_view_options *options,
			FILE *out)
{
	ep_folded_print(profile, options->weighing, options->notes, out);
}

enum trait {
	OWN_COLUMNS = 1 << 0, /* No option may shape its rows. */
	DRAWS_GRAPHS = 1 << 1,
	HAS_STACKS = 1 << 2,
	NEEDS_WAITS = 1 << 3,
	NEEDS_PROCESSES = 1 << 4,
	NEEDS_TIMES = 1 << 5,
	NEEDS_HEAP = 1 << 6,
	NEEDS_HEAP_CHANGES = 1 << 7,
};

/* The first that fits the request is taken. */
static const struct view {
	const char *subject;
	ep_view *print;
	enum ep_report_format format;
	unsigned traits;
	const char *sort; /* If the view decides it. */
	uint64_t most_buckets;
} views[] = {
	{ "", ep_view_text, EP_REPORT_TEXT, OWN_COLUMNS | NEEDS_WAITS | NEEDS_HEAP },
	{ "", ep_view_text, EP_REPORT_TEXT, DRAWS_GRAPHS },
	{ "", ep_view_json, EP_REPORT_JSON, DRAWS_GRAPHS | NEEDS_HEAP },
	{ "", ep_view_csv, EP_REPORT_CSV },
	{ "", ep_view_markdown, EP_REPORT_MARKDOWN },
	{ "", view_folded, EP_REPORT_FOLDED, HAS_STACKS },
	{ "", ep_view_html, EP_REPORT_HTML,
	  HAS_STACKS | NEEDS_PROCESSES | NEEDS_HEAP | NEEDS_HEAP_CHANGES, EP_HTML_SORT,
	  EP_HTML_BUCKETS },
	{ "", ep_view_svg, EP_REPORT_SVG, HAS_STACKS, EP_SVG_SORT },
	{ "waits", ep_view_waits, EP_REPORT_TEXT, OWN_COLUMNS | NEEDS_WAITS | NEEDS_TIMES },
	{ "waits", ep_view_waits_json, EP_REPORT_JSON, OWN_COLUMNS | NEEDS_WAITS | NEEDS_TIMES },
	{ "wall", ep_view_wall, EP_REPORT_TEXT, OWN_COLUMNS | NEEDS_WAITS },
	{ "wall", ep_view_wall_json, EP_REPORT_JSON, OWN_COLUMNS | NEEDS_WAITS },
	{ "processes", ep_view_processes, EP_REPORT_TEXT, OWN_COLUMNS | NEEDS_PROCESSES },
	{ "processes", ep_view_processes_json, EP_REPORT_JSON, OWN_COLUMNS | NEEDS_PROCESSES },
};

static int set_format(void *field, const char *text, const struct ep_option *option,
		      struct ep_error *err)
{
	struct ep_request *request = field;
	request->format_name = text;
	return ep_set_choice(&request->format, text, option, err);
}

static int set_subject(void *field, const char *text, const struct ep_option *option,
		       struct ep_error *err)
{
	const char **subject = field;
	if (*subject && strcmp(*subject, option->name) != 0)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "cannot go with --%s", *subject);
	*subject = option->name;
	return 0;
}

/* For a text or a flag that says what the rows are to be. */
static int set_shape(void *field, const char *text, const struct ep_option *option,
		     struct ep_error *err)
{
	struct ep_request *request = (void *)((char *)field - option->offset);
	request->shaped_by = option->name;
	return (option->value ? ep_set_string : ep_set_true)(field, text, option, err);
}

#define AT(member) offsetof(struct ep_request, member)

const struct ep_option ep_request_output_option_table[] = {
	{ 0, "format", FORMATS, set_format, 0,
	  "how to print (default: by the output's extension, else text)" },
	{ 0, "waits", NULL, set_subject, AT(subject),
	  "list the longest waits, with their starts, threads and stacks" },
	{ 0, "wall", NULL, set_subject, AT(subject),
	  "split each thread's time into running, runnable and blocked" },
	{ 0, "processes", NULL, set_subject, AT(subject),
	  "show the tree of processes, and their sums by command" },
	{ 'o', "output", "FILE", ep_set_string, AT(output), "write to this file" },
	{ 't', "field-separator", "SEP", set_shape, AT(view.separator),
	  "put this between the columns of text, and no padding" },
	{ 0 },
};

const struct ep_option ep_request_row_option_table[] = {
	{ 's', "sort", "KEYS", set_shape, AT(sort),
	  "tell rows apart by these: comm, pid, tid, cpu, run, label.KEY, time, tod, cgroup, dso, "
	  "symbol, inline, blocked_in, waker, "
	  "srcfile, srcline, daddr, dcacheline, phys_daddr, data_page_size, code_page_size, "
	  "weight, "
	  "mem, dso_from, dso_to, symbol_from, symbol_to, mispredict, or a tracepoint's field "
	  "(default: " USUAL_SORT ")" },
	{ 'F', "fields", "COLUMNS", set_shape, AT(fields),
	  "show these columns: overhead, overhead_children, sample, period, heap_bytes, "
	  "heap_error, heap_blocks, or a sort key" },
	{ 'n', "show-nr-samples", NULL, ep_set_true, AT(show_samples),
	  "show the number of samples" },
	{ 0, "show-total-period", NULL, set_shape, AT(show_period), "show the sum of the periods" },
	{ 0, "weight", EP_WEIGHINGS, ep_set_choice, AT(view.weighing),
	  "what a sample weighs: 1, or its period (default: its period, but folded stacks count "
	  "the samples of clocks and of fixed periods)" },
	{ 0, "children", NULL, set_shape, AT(children), "order by Total" },
	{ 0, "no-children", NULL, ep_set_true, AT(no_children), "leave out Total" },
	{ 0, "percent-limit", "PERCENT", ep_set_percent, AT(view.listing.percent_limit),
	  "leave out rows with a smaller share" },
	{ 0, "hierarchy", NULL, set_shape, AT(view.listing.hierarchy),
	  "nest the rows, one level for each sort key" },
	{ 0, "group", NULL, set_shape, AT(view.listing.group),
	  "put a group's events side by side; without groups, all events" },
	{ 0, "time-quantum", "TIME", ep_set_seconds, AT(loading.time_quantum_ns),
	  "the length of the buckets of --sort time (default: for about 20 of them)" },
	{ 0, "tod", NULL, ep_set_true, AT(view.time_of_day),
	  "show times as the local time of day, in --sort time, --waits and --processes" },
	{ 'b', "branch-stack", NULL, set_shape, AT(branch_mode), "sort by " BRANCH_SORT },
	{ 0, "mem-mode", NULL, set_shape, AT(memory_mode), "sort by " MEMORY_SORT },
	{ 0 },
};

const struct ep_option ep_request_graph_option_table[] = {
	{ 'g', "call-graph", "[ORDER,PERCENT]", set_shape, AT(call_graph),
	  "show a graph under each row, callee or caller first, down to this share (default: "
	  "callee, or with --children caller; 0.5)" },
	{ 0, "callers", "FUNCTION", set_shape, AT(view.graph.callers_of),
	  "show only what calls this function" },
	{ 0, "callees", "FUNCTION", set_shape, AT(view.graph.callees_of),
	  "show only what this function calls" },
	{ 0, "max-stack", "N", ep_set_positive, AT(view.graph.max_depth),
	  "stop graphs at this depth (default: 32)" },
	{ 0, "no-inline", NULL, ep_set_true, AT(no_inline), "leave inlined calls out of graphs" },
	{ 0, "inline", NULL, ep_set_false, AT(no_inline) },
	{ 0 },
};

bool ep_request_is_graph_value(const char *word)
{
	static const char *const starts[] = { "caller", "callee",  "none",  "graph",
					      "flat",	"fractal", "folded" };
	size_t length = strcspn(word, ",");
	for (size_t i = 0; i < EP_ARRAY_LEN(starts); i++)
		if (length == strlen(starts[i]) && strncasecmp(word, starts[i], length) == 0)
			return true;
	return length && strspn(word, "0123456789.%") == length;
}

static int parse_graph_word(struct ep_graph_options *graph, const char *word, bool *caller_first,
			    struct ep_error *err)
{
	if (isdigit((unsigned char)*word) || *word == '.')
		return ep_parse_percent(word, &graph->percent_limit, err);
	if (strcasecmp(word, "none") == 0)
		graph->wanted = false;
	else if (strcasecmp(word, "caller") == 0 || strcasecmp(word, "callee") == 0)
		*caller_first = strcasecmp(word, "caller") == 0;
	else if (strcasecmp(word, "graph") != 0 && strcasecmp(word, "function") != 0 &&
		 strcasecmp(word, "percent") != 0)
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "give caller, callee or none, and a share; for folded stacks use "
			       "--format folded",
			       "-g/--call-graph: '%s' is not understood", word);
	return 0;
}

static int choose_graph(struct ep_request *request, const struct view *view, struct ep_error *err)
{
	struct ep_graph_options *graph = &request->view.graph;
	double row_limit = request->view.listing.percent_limit;
	graph->wanted = request->call_graph;
	graph->with_inlined = !request->no_inline;
	graph->percent_limit = row_limit > 0 ? row_limit : USUAL_GRAPH_LIMIT;
	graph->max_depth =
		EP_MIN(graph->max_depth ? graph->max_depth : USUAL_GRAPH_DEPTH, EP_MAX_GRAPH_DEPTH);
	bool caller_first = request->children;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_text_split(&words, request->call_graph ? request->call_graph : "", ',');
	ep_vec_for(word, &words)
		if (parse_graph_word(graph, *word, &caller_first, err) < 0)
			return -1;
	graph->kind = request->children
			      ? (caller_first ? EP_GRAPH_CALLEES : EP_GRAPH_CALLERS)
			      : (caller_first ? EP_GRAPH_PATHS : EP_GRAPH_CALLERS_OF_SELF);
	bool has_stacks = view->traits & HAS_STACKS;
	bool has_graphs = graph->wanted || ep_graph_replaces_rows(graph);
	request->loading.lines = has_stacks || (has_graphs && graph->with_inlined);
	if (has_graphs && !(view->traits & DRAWS_GRAPHS) &&
	    (!has_stacks || ep_graph_replaces_rows(graph)))
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "use --format text or json, or filter with --focus",
			       "this format cannot show -g, --callers or --callees");
	return 0;
}

static int choose_columns(struct ep_request *request, const struct view *view, struct ep_error *err)
{
	struct ep_sort *sort = &request->loading.sort;
	ep_table_columns *columns = &request->view.columns;
	const char *keys = view->sort		  ? view->sort
			   : request->sort	  ? request->sort
			   : request->branch_mode ? BRANCH_SORT
			   : request->memory_mode ? MEMORY_SORT
						  : NULL;
	if ((keys && ep_sort_parse(sort, keys, err) < 0) ||
	    (request->fields && ep_columns_parse(columns, request->fields, sort, err) < 0) ||
	    (!sort->count && ep_sort_parse(sort, USUAL_SORT, err) < 0))
		return -1;
	request->loading.sort_is_implied = view->sort != NULL;
	if (request->view.time_of_day && !view->sort)
		ep_sort_replace(sort, "time", "tod");
	bool has_totals = false;
	for (size_t key = 0; key < sort->count; key++)
		has_totals |= sort->keys[key]->of_entry != NULL;
	const bool wanted[] = {
		[EP_SHOW_SELF] = !request->fields,
		[EP_SHOW_TOTAL] = !request->fields && !request->no_children && has_totals,
		[EP_SHOW_SAMPLES] = request->show_samples,
		[EP_SHOW_PERIOD] = request->show_period,
		[EP_SHOW_BYTES] = !request->fields && !request->show_period,
		[EP_SHOW_ERROR] = !request->fields,
		[EP_SHOW_BLOCKS] = !request->fields,
	};
	for (enum ep_column_kind kind = 0; kind < EP_SHOW_KEY; kind++)
		if (wanted[kind])
			ep_columns_add(columns, (struct ep_table_column){ kind });
	for (uint32_t key = 0; key < sort->count; key++)
		ep_columns_add(columns, (struct ep_table_column){ EP_SHOW_KEY, key });
	return 0;
}

static const struct view *choose_view(struct ep_request *request, struct ep_error *err)
{
	if (request->view.weighing == EP_WEIGH_SAMPLES)
		request->shaped_by = "weight";
	for (const struct view *view = views; view < views + EP_ARRAY_LEN(views); view++)
		if (strcmp(view->subject, request->subject ?: "") == 0 &&
		    view->format == request->format &&
		    !(view->traits & OWN_COLUMNS && request->shaped_by))
			return view;
	ep_error_set(err, EP_ERR_USAGE, 0, "choose samples with the filters",
		     "--%s has its own columns, as text or JSON%s%s", request->subject,
		     request->shaped_by ? ", and takes no --" : "", request->shaped_by ?: "");
	return NULL;
}

int ep_request_complete(struct ep_request *request, struct ep_error *err)
{
	if (request->children && request->no_children)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "give --children or --no-children, not both");
	if (request->view.separator && !*request->view.separator)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "-t/--field-separator: the separator is empty");
	if (request->view.separator && strcmp(request->view.separator, "\\t") == 0)
		request->view.separator = "\t";
	int format = request->format_name ? (int)request->format : EP_FORMAT_UNSET;
	if (ep_format_by_extension(&format, request->output, FORMATS, err) < 0)
		return -1;
	request->format = (enum ep_report_format)format;
	request->loading.weighing = request->view.weighing;
	request->view.listing.by_total = request->children;
	request->view.listing.without_callers = request->no_children;
	const struct view *view = choose_view(request, err);
	if (!view)
		return -1;
	request->print = view->print;
	request->loading.time_of_day = request->view.time_of_day;
	request->loading.most_buckets = view->most_buckets;
	request->loading.waits = view->traits & NEEDS_WAITS;
	request->loading.processes = view->traits & NEEDS_PROCESSES;
	request->loading.heap = view->traits & NEEDS_HEAP;
	request->loading.heap_changes = view->traits & NEEDS_HEAP_CHANGES;
	request->loading.span |= view->traits & NEEDS_TIMES;
	return choose_graph(request, view, err) < 0 ? -1 : choose_columns(request, view, err);
}

void ep_request_free(struct ep_request *request)
{
	ep_vec_free(&request->view.columns);
}
