/* The terminal, and the few things that are drawn on it. Only screen.c knows ncurses. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/error.h"

/* Any other key is its ASCII code. */
enum ep_key {
	EP_KEY_ESCAPE = 27,
	EP_KEY_OTHER = 256, /* Also a change of size. */
	EP_KEY_UP,
	EP_KEY_DOWN,
	EP_KEY_LEFT,
	EP_KEY_RIGHT,
	EP_KEY_PAGE_UP,
	EP_KEY_PAGE_DOWN,
	EP_KEY_HOME,
	EP_KEY_END,
	EP_KEY_BACK_TAB,
	EP_KEY_GONE, /* There is no terminal any more. */
};

enum ep_ink {
	EP_INK_PLAIN,
	EP_INK_HOT,
	EP_INK_WARM,
	EP_INK_ACCENT,
	EP_INK_DIM,
	EP_INK_BOLD,
};

struct ep_screen;

/* Until it is closed, any end of the process restores the terminal. NULL on failure. */
struct ep_screen *ep_screen_open(bool color, struct ep_error *err);
void ep_screen_close(struct ep_screen *screen);

size_t ep_screen_width(const struct ep_screen *screen);
size_t ep_screen_height(const struct ep_screen *screen);
void ep_screen_clear(struct ep_screen *screen);
/* Starts a line, which is drawn in reverse if it is selected. */
void ep_screen_line(struct ep_screen *screen, size_t y, bool selected);
/* Adds safe text to the line, as far as it fits. */
void ep_screen_put(struct ep_screen *screen, enum ep_ink ink, const char *format, ...) EP_PRINTF(3);
/* The columns that the line has left. */
size_t ep_screen_room(const struct ep_screen *screen);
/* Shows what was drawn, and waits. Enter is '\n'. */
int ep_screen_key(struct ep_screen *screen);
/* The same, but it gives up at this ep_now_ns(), with EP_KEY_OTHER. */
int ep_screen_key_until(struct ep_screen *screen, uint64_t deadline_ns);
/* Lets the user edit the text on the last line. False if they gave up. */
bool ep_screen_ask(struct ep_screen *screen, const char *question, ep_buffer *text);

static inline enum ep_ink ep_ink_of_share(double percent)
{
	return percent >= 5 ? EP_INK_HOT : percent >= 0.5 ? EP_INK_WARM : EP_INK_DIM;
}
