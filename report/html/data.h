/* A flame as the page loads it (page/data.js): names as JSON, and numbers as deflated columns. */
#pragma once
#include "format/json.h"
#include "report/html/flame.h"

/* Adds the flame's names and the measures of its timeline to `facts`, whose "run" it may add
 * to, and appends the columns in base 64. The cells' times are multiples of quantum_ns apart.
 * Rearranges the cells. */
void ep_page_data(struct ep_flame *flame, uint64_t quantum_ns, json_t *facts, ep_buffer *columns);
