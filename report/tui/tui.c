/* The browser's keys. */
#include "report/tui/tui.h"

#if !EP_HAVE_NCURSES
int ep_tui_prepare(struct ep_tui_options *options, struct ep_profile_options *loading,
		   struct ep_error *err)
{
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "install libncurses-dev and build it again",
		       "this evprof was built without the terminal browser");
}

int ep_tui_run(const struct ep_profile *profile, const struct ep_tui_options *options,
	       struct ep_error *err)
{
	return ep_tui_prepare(NULL, NULL, err);
}
#else
#include <inttypes.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/info/facts.h"
#include "report/tui/bookmarks.h"
#include "report/tui/code.h"
#include "report/tui/table.h"
#include "report/tui/threads.h"

static const char help[] = "Enter +       open or close the callers, or the callees\n"
			   "Right         open them\n"
			   "e             open them, and all beyond that matters\n"
			   "E  C          open all rows; close all\n"
			   "r             switch between callers and callees\n"
			   "s             order by Self or by Total\n"
			   "a             annotate the function: its lines and instructions\n"
			   "\n"
			   "/             show only the rows that hold some text\n"
			   "t  T          zoom into the row's heaviest thread; choose a thread\n"
			   "d  k          zoom into the row's object; into the kernel\n"
			   "Left Esc      close, or else undo the search or a zoom\n"
			   "Tab           next event; with Shift the one before\n"
			   "\n"
			   "p  w          while following: pause; save the window as a recording\n"
			   "i             facts about the recording\n"
			   "? h F1        this help\n"
			   "q             quit\n";

struct browser {
	const struct ep_tui_options *options;
	struct ep_screen *screen;
	struct ep_outline outline;
	struct ep_list list;
	const char *message;	 /* In place of the hints, until the next key. */
	struct ep_error outcome; /* Holds the text of some messages. */
	bool is_paused, has_ended;
	uint64_t reload_at_ns;
};

int ep_tui_prepare(struct ep_tui_options *options, struct ep_profile_options *loading,
		   struct ep_error *err)
{
	if (!isatty(STDOUT_FILENO))
		return ep_fail(err, EP_ERR_USAGE, 0, "leave it out to get text",
			       "--tui needs a terminal for its output");
	options->key_count = loading->sort.count;
	loading->lines |= options->view->graph.with_inlined;
	return ep_sort_add(&loading->sort, "tid", err) < 0 ||
			       ep_sort_add(&loading->sort, "comm", err) < 0
		       ? -1
		       : 0;
}

static const struct ep_outline_item *selected(const struct browser *browser)
{
	return browser->outline.items.count ? &browser->outline.items.items[browser->list.cursor]
					    : NULL;
}

static void start_over(struct browser *browser)
{
	ep_outline_rebuild(&browser->outline);
	browser->list.cursor = 0;
}

/* Items come and go around the cursor's row, and it stays on that. */
static void return_to(struct browser *browser, const struct ep_line *line)
{
	browser->list.cursor = 0;
	ep_vec_for(item, &browser->outline.items)
		if (item->line == line && !item->branch)
			browser->list.cursor = (size_t)(item - browser->outline.items.items);
}

static void switch_event(struct browser *browser, size_t step)
{
	struct ep_outline *outline = &browser->outline;
	const struct ep_profile *whole = outline->whole;
	size_t start = outline->event;
	do
		outline->event = (outline->event + step) % whole->events.count;
	while (outline->event != start && !whole->events.items[outline->event].weight.samples);
	if (outline->event == start)
		browser->message = "No other event has samples.";
	ep_outline_close_all(outline);
	browser->list.cursor = 0;
}

static void zoom_into_thread(struct browser *browser, bool ask)
{
	struct ep_outline *outline = &browser->outline;
	ep_thread_costs threads = { 0 };
	ep_threads_list(&threads, outline,
			ask || !selected(browser) ? NULL : selected(browser)->line);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(thread, &threads) {
		ep_buffer_printf(
			&text, "%6.2f%%  %8" PRId64 "  ",
			ep_weight_percent(thread->weight,
					  outline->whole->events.items[outline->event].whole),
			(int64_t)thread->tid);
		ep_text_escape(&text,
			       ep_catalog_string(&outline->whole->catalog, (uint32_t)thread->comm),
			       "");
		ep_buffer_u8(&text, '\n');
	}
	size_t choice = 0;
	if (threads.count && (!ask || ep_page_choose(browser->screen, "Threads",
						     ep_buffer_string(&text), &choice))) {
		outline->zoom.by_thread = ask || !outline->zoom.by_thread;
		outline->zoom.tid = threads.items[choice].tid;
		start_over(browser);
	}
	ep_vec_free(&threads);
}

static void zoom_into_object(struct browser *browser)
{
	struct ep_zoom *zoom = &browser->outline.zoom;
	uint32_t object =
		selected(browser)
			? ep_outline_callable(&browser->outline, browser->list.cursor).object
			: 0;
	if (!object && !zoom->object) {
		browser->message = "This row has no object.";
		return;
	}
	zoom->object = zoom->object ? 0 : object;
	zoom->by_kernel = false;
	start_over(browser);
}

static void search(struct browser *browser)
{
	struct ep_outline *outline = &browser->outline;
	outline->search.count = 0;
	if (!ep_screen_ask(browser->screen, "Show rows with: ", &outline->search))
		outline->search.count = 0;
	ep_outline_relist(outline);
	browser->list.cursor = 0;
}

static void go_back(struct browser *browser)
{
	struct ep_outline *outline = &browser->outline;
	const struct ep_outline_item *item = selected(browser);
	const struct ep_line *line = item ? item->line : NULL;
	if (item && ep_outline_is_open(outline, item) &&
	    (!item->branch || item->branch->branches.count)) {
		ep_outline_close(outline, browser->list.cursor);
	} else if (item && item->branch) {
		return_to(browser, line);
	} else if (outline->search.count) {
		outline->search.count = 0;
		ep_outline_relist(outline);
		return_to(browser, line);
	} else if (outline->zoom.object || outline->zoom.by_kernel) {
		outline->zoom =
			(struct ep_zoom){ outline->zoom.by_thread, .tid = outline->zoom.tid };
		start_over(browser);
	} else if (outline->zoom.by_thread) {
		outline->zoom.by_thread = false;
		start_over(browser);
	}
}

static void show_facts(struct browser *browser)
{
	EP_AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		ep_out_of_memory();
	ep_facts_print(browser->outline.whole,
		       &(struct ep_terminal){ .width = ep_screen_width(browser->screen) - 1 },
		       stream);
	fclose(stream);
	ep_page_show(browser->screen, "The recording", text);
}

static void annotate(struct browser *browser)
{
	struct ep_outline *outline = &browser->outline;
	struct ep_callable callable = ep_outline_callable(outline, browser->list.cursor);
	if (callable.label)
		ep_code_browse(browser->screen, &outline->part, (uint32_t)outline->event, &callable,
			       browser->options->annotating);
	else
		browser->message = "This row is no function.";
}

static void handle_row_key(struct browser *browser, int key)
{
	struct ep_outline *outline = &browser->outline;
	const struct ep_line *line = selected(browser)->line;
	double limit = browser->options->view->graph.percent_limit;
	if ((key == '\n' || key == '+') && ep_outline_is_open(outline, selected(browser))) {
		ep_outline_close(outline, browser->list.cursor);
	} else if (key == '\n' || key == '+' || key == EP_KEY_RIGHT || key == 'e') {
		ep_outline_open(outline, browser->list.cursor, key == 'e' ? limit : 0);
	} else if (key == 'E' || key == 'C') {
		key == 'E' ? ep_outline_open_all(outline, limit) : ep_outline_close_all(outline);
		return_to(browser, line);
	} else if (key == 'r') {
		outline->shows_callees = !outline->shows_callees;
		ep_outline_close_all(outline);
		return_to(browser, line);
		ep_outline_open(outline, browser->list.cursor, 0);
	} else if (key == 'a') {
		annotate(browser);
	}
}

static void save(struct browser *browser)
{
	const struct ep_tui_live *live = browser->options->live;
	struct ep_error *outcome = &browser->outcome;
	EP_AUTO_BUFFER ep_buffer path = { 0 };
	if (!ep_screen_ask(browser->screen, "Save as (default: top.evp): ", &path))
		return;
	const char *name = path.count ? ep_buffer_string(&path) : "top.evp";
	if (live->save(live->context, name, outcome) == 0)
		snprintf(outcome->cause, sizeof(outcome->cause), "Saved as %s.", name);
	browser->message = outcome->cause;
}

static int reload(struct browser *browser, struct ep_error *err)
{
	const struct ep_tui_live *live = browser->options->live;
	struct ep_bookmarks marks = { 0 };
	ep_bookmarks_take(&marks, &browser->outline, browser->list.cursor);
	browser->outline.whole = live->reload(live->context, &browser->has_ended, err);
	if (!browser->outline.whole)
		return -1;
	browser->list.cursor =
		ep_bookmarks_restore(&marks, &browser->outline, browser->list.cursor);
	browser->reload_at_ns = ep_now_ns() + live->interval_ns;
	return 0;
}

static void handle_key(struct browser *browser, int key)
{
	struct ep_outline *outline = &browser->outline;
	switch (key) {
	case '\t':
	case EP_KEY_BACK_TAB:
		switch_event(browser, key == '\t' ? 1 : outline->whole->events.count - 1);
		break;
	case 's':
		outline->order.by_total = !outline->order.by_total;
		start_over(browser);
		break;
	case 't':
	case 'T':
		zoom_into_thread(browser, key == 'T');
		break;
	case 'd':
		zoom_into_object(browser);
		break;
	case 'k':
		outline->zoom.by_kernel = !outline->zoom.by_kernel;
		outline->zoom.object = 0;
		start_over(browser);
		break;
	case '/':
		search(browser);
		break;
	case EP_KEY_LEFT:
	case EP_KEY_ESCAPE:
		go_back(browser);
		break;
	case 'p':
		browser->is_paused = !browser->is_paused;
		break;
	case 'w':
		if (browser->options->live)
			save(browser);
		break;
	case 'i':
		show_facts(browser);
		break;
	case '?':
	case 'h':
		ep_help_show(browser->screen, help);
		break;
	default:
		if (!ep_list_move(&browser->list, key,
				  ep_list_height(browser->screen, EP_TABLE_TITLE_LINES)) &&
		    selected(browser))
			handle_row_key(browser, key);
	}
}

static void draw(struct browser *browser)
{
	ep_table_columns columns = { 0 };
	ep_vec_for(column, &browser->options->view->columns)
		if (ep_column_applies(column, ep_outline_event(&browser->outline)->evsel))
			ep_vec_push(&columns, *column);
	ep_table_draw(browser->screen, &browser->outline, &columns, &browser->list);
	ep_vec_free(&columns);
	const char *sides[] = { "callers", "callees" };
	bool callees = browser->outline.shows_callees;
	const struct ep_tui_live *live = browser->options->live;
	EP_AUTO_FREE char *state = live ? ep_format("%s last %s|p %s|w save|",
						    browser->has_ended	 ? "ENDED"
						    : browser->is_paused ? "PAUSED"
									 : "LIVE",
						    ep_show_duration(live->window_ns).text,
						    browser->is_paused ? "go on" : "pause")
					: ep_strdup("");
	EP_AUTO_FREE char *hints = ep_format("%s? help|q quit|Enter %s|r %s|a annotate|/ search|t "
					     "thread|d object|s order|Tab event",
					     state, sides[callees], sides[!callees]);
	ep_hints_draw(browser->screen, hints);
	if (browser->message) {
		ep_screen_line(browser->screen, ep_screen_height(browser->screen) - 1, false);
		ep_screen_put(browser->screen, EP_INK_WARM, " %s", browser->message);
	}
	browser->message = NULL;
}

int ep_tui_run(const struct ep_profile *profile, const struct ep_tui_options *options,
	       struct ep_error *err)
{
	const struct ep_view_options *view = options->view;
	struct browser browser = { options, ep_screen_open(ep_terminal_of(stdout).color, err) };
	if (!browser.screen)
		return -1;
	browser.outline = (struct ep_outline){ profile, options->key_count, view->listing,
					       view->graph.with_inlined,
					       view->graph.kind >= EP_GRAPH_CALLEES };
	browser.outline.order.hierarchy = browser.outline.order.group = false;
	browser.outline.event = options->live ? 0 : ep_profile_main_event(profile);
	start_over(&browser);
	int status = 0;
	while (status == 0) {
		draw(&browser);
		bool is_live = options->live && !browser.is_paused && !browser.has_ended;
		int key = is_live ? ep_screen_key_until(browser.screen, browser.reload_at_ns)
				  : ep_screen_key(browser.screen);
		if (key == 'q' || key == EP_KEY_GONE)
			break;
		handle_key(&browser, key);
		if (is_live && !browser.is_paused && !browser.message &&
		    ep_now_ns() >= browser.reload_at_ns)
			status = reload(&browser, err);
	}
	ep_outline_free(&browser.outline);
	ep_screen_close(browser.screen);
	return status;
}
#endif
