/* Draws the outline as a table. */
#pragma once
#include "report/tui/list.h"
#include "report/tui/outline.h"

#define EP_TABLE_TITLE_LINES 3

/* All but the last line of the screen. */
void ep_table_draw(struct ep_screen *screen, struct ep_outline *outline,
		   const ep_table_columns *columns, struct ep_list *list);
