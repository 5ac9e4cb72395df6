/* perf_event_attr's fields by name, from a table of the kernel's layout: a recording may hold a
 * newer attr than the header that evprof was built with. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/event/evlist.h"

struct ep_attr_field {
	const char *name;
	uint16_t bit; /* From the attr's start. */
	uint8_t width;
	enum {
		EP_ATTR_DECIMAL,
		EP_ATTR_HEX,
		EP_ATTR_SAMPLE_BITS,
		EP_ATTR_READ_BITS
	} style;
};

/* Ends with a zeroed row. */
extern const struct ep_attr_field ep_attr_fields[];

/* False for a field past the attr's size, and for the name that a union does not have in this attr.
 */
bool ep_attr_has(const struct perf_event_attr *attr, const struct ep_attr_field *field);
uint64_t ep_attr_get(const uint8_t attr[EP_MAX_ATTR_SIZE], const struct ep_attr_field *field);
/* Appends "type=1 size=128 sample_type=IP|TID", without the fields that are 0. */
void ep_attr_show(ep_buffer *out, const uint8_t attr[EP_MAX_ATTR_SIZE]);
