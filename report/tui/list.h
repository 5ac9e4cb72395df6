/* A list that scrolls, and the pages that are nothing but one. */
#pragma once
#include "report/tui/screen.h"

struct ep_list {
	size_t count, cursor, top;
};

/* Moves the cursor if the key is one for that, and returns whether it is. */
bool ep_list_move(struct ep_list *list, int key, size_t height);
/* Scrolls until the cursor is in sight. Returns the end of the items that are. */
size_t ep_list_clamp(struct ep_list *list, size_t height);

/* The lines between a title of this many and the line of hints. */
size_t ep_list_height(const struct ep_screen *screen, size_t title_lines);
/* Draws the last line from "KEY meaning|KEY meaning". */
void ep_hints_draw(struct ep_screen *screen, const char *hints);

/* Shows lines of safe text until the user leaves. */
void ep_page_show(struct ep_screen *screen, const char *title, const char *text);
/* The same, for one line to be chosen. *line is where the cursor starts, and then the choice. */
bool ep_page_choose(struct ep_screen *screen, const char *title, const char *text, size_t *line);

/* Shows a screen's keys, after those that move. */
void ep_help_show(struct ep_screen *screen, const char *keys);

static inline bool ep_key_leaves(int key)
{
	return key == 'q' || key == EP_KEY_ESCAPE || key == EP_KEY_LEFT || key == EP_KEY_GONE;
}
