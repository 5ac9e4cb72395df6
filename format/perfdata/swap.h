/* Turns what a big-endian machine wrote into the little-endian layout, in place. */
#pragma once
#include "lib/event/record.h"

void ep_perf_swap_header(uint8_t record[EP_RECORD_HEADER_SIZE]);
void ep_perf_swap_attr(uint8_t attr[EP_MAX_ATTR_SIZE]);
/* The body of a kernel record whose header is swapped already. Tracepoint data and stack dumps
 * keep their order, since only their reader knows their fields. */
void ep_perf_swap_body(const struct ep_evlist *evlist, const struct ep_record *record,
		       uint8_t *bytes);
