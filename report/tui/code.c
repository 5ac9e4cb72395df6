#include "report/tui/code.h"

#if EP_HAVE_NCURSES
#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/profile/function_name.h"

#define TITLE_LINES 3

struct page {
	struct ep_screen *screen;
	struct ep_annotation annotation;
	struct ep_weight whole;
	bool shows_code;
	struct ep_list list;
	size_t hot; /* Which of the hottest rows was last jumped to. */
};

static const ep_annotation_rows *rows_of(const struct page *page)
{
	return page->shows_code ? &page->annotation.code : &page->annotation.source;
}

static void draw_share(const struct page *page, struct ep_weight weight)
{
	double share = ep_weight_percent(weight, page->whole);
	if (weight.samples)
		ep_screen_put(page->screen, ep_ink_of_share(share), " %6.2f%%", share);
	else
		ep_screen_put(page->screen, EP_INK_PLAIN, "%8s", "");
}

static void draw_row(const struct page *page, const struct ep_annotation_row *row)
{
	struct ep_screen *screen = page->screen;
	draw_share(page, row->cost.self);
	draw_share(page, row->cost.called);
	if (row->kind == EP_ROW_FILE || row->kind == EP_ROW_GAP) {
		ep_screen_put(screen, EP_INK_ACCENT, "  %s",
			      row->kind == EP_ROW_FILE ? row->text : "    \u2026");
	} else if (row->kind == EP_ROW_INSTRUCTION) {
		ep_screen_put(screen, EP_INK_DIM, "  %6" PRIx64 "%c ", row->address,
			      row->is_jumped_to ? '>' : ' ');
		ep_screen_put(screen, EP_INK_PLAIN, "%s", row->text);
		ep_screen_put(screen, EP_INK_ACCENT, "  %s", row->target);
	} else if (page->shows_code) {
		ep_screen_put(screen, EP_INK_ACCENT, "  %s:%u  %s", ep_basename(row->file),
			      row->line, row->text + strspn(row->text, " "));
	} else {
		ep_screen_put(screen, EP_INK_DIM, "  %5u  ", row->line);
		ep_screen_put(screen, EP_INK_PLAIN, "%s", row->text);
	}
}

static void draw(struct page *page)
{
	struct ep_screen *screen = page->screen;
	const struct ep_annotation *annotation = &page->annotation;
	EP_AUTO_BUFFER ep_buffer name = { 0 };
	ep_screen_clear(screen);
	ep_screen_line(screen, 0, true);
	ep_function_shorten(&name, annotation->name, ep_screen_width(screen) * 3 / 4);
	ep_screen_put(screen, EP_INK_BOLD, " %s", ep_buffer_string(&name));
	ep_screen_put(screen, EP_INK_PLAIN, "  %s", annotation->object);
	ep_screen_line(screen, 1, false);
	ep_vec_for(note, &annotation->notes)
		ep_screen_put(screen, EP_INK_WARM, " %s", *note);
	ep_screen_line(screen, 2, false);
	ep_screen_put(screen, EP_INK_DIM, "%8s%8s  (of this function's Total)", "Self", "Called");
	page->list.count = rows_of(page)->count;
	size_t end = ep_list_clamp(&page->list, ep_list_height(screen, TITLE_LINES));
	for (size_t i = page->list.top; i < end; i++) {
		ep_screen_line(screen, TITLE_LINES + i - page->list.top, i == page->list.cursor);
		draw_row(page, &rows_of(page)->items[i]);
	}
	ep_hints_draw(screen, page->shows_code
				      ? "? help|q back|s source|H hottest|Tab next hottest"
				      : "? help|q back|s instructions|H hottest|Tab next hottest");
}

static void jump(struct page *page, bool restart, int step)
{
	const ep_u32_vec *hottest =
		page->shows_code ? &page->annotation.hot_instructions : &page->annotation.hot_lines;
	page->hot = restart || !hottest->count
			    ? 0
			    : (page->hot + hottest->count + (size_t)step) % hottest->count;
	page->list.cursor = hottest->count ? hottest->items[page->hot] : 0;
	size_t above = ep_list_height(page->screen, TITLE_LINES) / 2;
	page->list.top = page->list.cursor - EP_MIN(page->list.cursor, above);
}

static bool annotate(struct page *page, const struct ep_profile *profile, uint32_t event,
		     const struct ep_callable *function, const struct ep_annotate_options *options)
{
	const struct ep_catalog *catalog = &profile->catalog;
	struct ep_annotator *annotator = ep_annotator_new(profile, options);
	ep_function_costs found = { 0 };
	ep_annotator_find(annotator, event, ep_catalog_string(catalog, function->label), &found);
	ep_vec_for(candidate, &found) {
		uint32_t object = catalog->functions.items[candidate->function].object;
		if (!page->annotation.name &&
		    catalog->objects.items[object].label == function->object)
			ep_annotate(annotator, event, candidate->function, &page->annotation);
	}
	ep_vec_free(&found);
	ep_annotator_free(annotator);
	return page->annotation.name;
}

void ep_code_browse(struct ep_screen *screen, const struct ep_profile *profile, uint32_t event,
		    const struct ep_callable *function, const struct ep_annotate_options *options)
{
	struct page page = { screen };
	if (!annotate(&page, profile, event, function, options))
		return;
	page.whole = page.annotation.cost.self;
	ep_weight_add(&page.whole, page.annotation.cost.called);
	bool has_source = false;
	ep_vec_for(row, &page.annotation.source)
		has_source |= row->kind == EP_ROW_LINE &&
			      (*row->text || !page.annotation.is_disassembled);
	page.shows_code = !has_source;
	for (int key = 'H'; !ep_key_leaves(key); key = ep_screen_key(screen)) {
		page.shows_code ^= key == 's';
		if (key == 's' || key == 'H' || key == '\t' || key == EP_KEY_BACK_TAB)
			jump(&page, key == 's' || key == 'H', key == '\t' ? 1 : -1);
		else if (key == '?')
			ep_help_show(screen,
				     "s             switch between source and instructions\n"
				     "H             go to the hottest\n"
				     "Tab           the next hottest; with Shift the one before\n"
				     "q Left Esc    back\n");
		else
			ep_list_move(&page.list, key, ep_list_height(screen, TITLE_LINES));
		draw(&page);
	}
	ep_annotation_free(&page.annotation);
}
#endif
