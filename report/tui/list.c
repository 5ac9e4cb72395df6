#include "report/tui/list.h"

#if EP_HAVE_NCURSES
#include "lib/base/text.h"

#define HELP_TITLE "Keys"

bool ep_list_move(struct ep_list *list, int key, size_t height)
{
	size_t step = key == EP_KEY_UP || key == EP_KEY_DOWN	? 1
		      : key == EP_KEY_HOME || key == EP_KEY_END ? list->count
								: height;
	if (key == EP_KEY_UP || key == EP_KEY_PAGE_UP || key == EP_KEY_HOME)
		list->cursor -= EP_MIN(list->cursor, step);
	else if (key == EP_KEY_DOWN || key == EP_KEY_PAGE_DOWN || key == ' ' || key == EP_KEY_END)
		list->cursor += step;
	else
		return false;
	return true;
}

size_t ep_list_clamp(struct ep_list *list, size_t height)
{
	list->cursor = EP_MIN(list->cursor, list->count ? list->count - 1 : 0);
	list->top = EP_MIN(list->top, list->count - EP_MIN(list->count, height));
	list->top = EP_MIN(list->top, list->cursor);
	if (list->cursor >= list->top + height)
		list->top = list->cursor + 1 - height;
	return EP_MIN(list->count, list->top + height);
}

size_t ep_list_height(const struct ep_screen *screen, size_t title_lines)
{
	size_t height = ep_screen_height(screen);
	return height > title_lines + 1 ? height - title_lines - 1 : 1;
}

void ep_hints_draw(struct ep_screen *screen, const char *hints)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec parts = { 0 };
	ep_text_split(&parts, hints, '|');
	ep_screen_line(screen, ep_screen_height(screen) - 1, false);
	ep_vec_for(part, &parts) {
		int key_length = (int)strcspn(*part, " ");
		if (ep_text_width(*part) >= ep_screen_room(screen))
			break;
		ep_screen_put(screen, EP_INK_ACCENT, " %.*s", key_length, *part);
		ep_screen_put(screen, EP_INK_DIM, "%s ", *part + key_length);
	}
}

static bool run_page(struct ep_screen *screen, const char *title, const char *text, size_t *choice)
{
	bool is_help = strcmp(title, HELP_TITLE) == 0;
	EP_VEC(const char *) lines = { 0 };
	for (const char *at = text; *at; at += *at == '\n') {
		ep_vec_push(&lines, at);
		at = strchrnul(at, '\n');
	}
	struct ep_list list = { lines.count, choice ? *choice : 0 };
	int key = 0;
	while (!ep_key_leaves(key) && key != '\n' && !(choice && key == EP_KEY_RIGHT)) {
		size_t height = ep_list_height(screen, 2);
		ep_screen_clear(screen);
		ep_screen_line(screen, 0, true);
		ep_screen_put(screen, EP_INK_BOLD, " %s", title);
		if (!choice) /* With nothing to choose, every move scrolls. */
			list.top = list.cursor =
				EP_MIN(list.cursor, lines.count - EP_MIN(lines.count, height));
		for (size_t end = ep_list_clamp(&list, height), i = list.top; i < end; i++) {
			ep_screen_line(screen, 2 + i - list.top, choice && i == list.cursor);
			const char *line = *ep_vec_at(&lines, i);
			ep_screen_put(screen, EP_INK_PLAIN, " %.*s", (int)strcspn(line, "\n"),
				      line);
		}
		ep_hints_draw(screen, choice	? "? help|Enter choose|q back"
				      : is_help ? "q back"
						: "? help|q back");
		key = ep_screen_key(screen);
		if (key == '?' && !is_help)
			ep_help_show(screen, choice ? "Enter Right   choose this line\nq Left Esc  "
						      "  back, with no choice\n"
						    : "q Left Esc    back\n");
		ep_list_move(&list, key, height);
	}
	ep_vec_free(&lines);
	if (choice)
		*choice = list.cursor;
	return list.count && !ep_key_leaves(key);
}

void ep_page_show(struct ep_screen *screen, const char *title, const char *text)
{
	run_page(screen, title, text, NULL);
}

void ep_help_show(struct ep_screen *screen, const char *keys)
{
	EP_AUTO_FREE char *text = ep_format("Up Down PgUp PgDn Home End   move\n\n%s", keys);
	run_page(screen, HELP_TITLE, text, NULL);
}

bool ep_page_choose(struct ep_screen *screen, const char *title, const char *text, size_t *line)
{
	return run_page(screen, title, text, line);
}
#endif
