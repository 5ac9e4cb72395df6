/* A plain table of safe text: numbers first, to the right of their columns, then words. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/terminal.h"

#define EP_GRID_WIDEST 48 /* A longer name widens only its own line. */

/* Set the first two, and zero the rest. The first row has the titles. */
struct ep_grid {
	size_t columns, number_columns;
	ep_string_vec cells;
};

void ep_grid_add(struct ep_grid *grid, const char *format, ...) EP_PRINTF(2);
/* Escapes it. */
void ep_grid_add_name(struct ep_grid *grid, const char *name);
void ep_grid_add_ms(struct ep_grid *grid, uint64_t ns);
/* From "A|B|C". Sets the number of columns. */
void ep_grid_add_titles(struct ep_grid *grid, const char *titles);
/* Frees the cells too. */
void ep_grid_print(struct ep_grid *grid, const struct ep_terminal *terminal, FILE *out);
