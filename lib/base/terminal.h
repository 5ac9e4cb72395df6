/* What a stream can show. Colour, width and the pager apply only to a terminal. */
#pragma once
#include <stdio.h>
#include <sys/types.h>

#include "lib/base/util.h"

struct ep_terminal {
	bool present;
	bool color;
	size_t width; /* COLUMNS, else the terminal's; SIZE_MAX if there is neither. */
};

struct ep_terminal ep_terminal_of(FILE *stream);

enum ep_style {
	EP_STYLE_PLAIN,
	EP_STYLE_BOLD,
	EP_STYLE_DIM,
	EP_STYLE_RED,
	EP_STYLE_GREEN,
	EP_STYLE_YELLOW,
	EP_STYLE_CYAN
};

/* The escape sequence that selects the style, or "" without colour. */
const char *ep_style(const struct ep_terminal *terminal, enum ep_style style);

/* If stdout is a terminal, sends it through $EVPROF_PAGER, $PAGER or less. Ask ep_terminal_of()
 * first. Returns the pager's process, or 0. */
pid_t ep_pager_start(void);
/* Ends stdout and waits until the user has left the pager. Accepts 0. */
void ep_pager_wait(pid_t pager);
