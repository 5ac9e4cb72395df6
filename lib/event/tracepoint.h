/* The fields of a tracepoint: where its format says they are in a sample's raw data, and their
 * values. Neither format nor data is trusted. For the event's own wording, see trace_text.h. */
#pragma once
#include "lib/base/arena.h"
#include "lib/base/buffer.h"

#define EP_MAX_TRACE_FIELDS 256

struct ep_trace_field {
	const char *name;
	enum ep_trace_field_kind {
		EP_TRACE_SIGNED,
		EP_TRACE_UNSIGNED,
		EP_TRACE_ADDRESS, /* A pointer or an unsigned long: shown in hexadecimal. */
		EP_TRACE_STRING,
		EP_TRACE_BYTES,
	} kind;
	enum ep_trace_field_place {
		EP_TRACE_IN_PLACE,
		EP_TRACE_DATA_LOC, /* The field holds an offset and a length. */
		EP_TRACE_REL_LOC,  /* The same, counted from the field's end. */
	} place;
	uint32_t offset, size;
	bool big_endian;
};

struct ep_tracepoint {
	const char *format; /* Borrowed; NULL if none was stored. */
	bool big_endian;
	unsigned long_size; /* As far as the fields tell; else 8. */
	EP_VEC(struct ep_trace_field) fields;
	struct ep_arena names;
};

/* From an evsel's tracepoint_format, which may be NULL, and the header's big_endian. Lines that
 * make no sense are left out. */
void ep_tracepoint_init(struct ep_tracepoint *tracepoint, const char *format, bool big_endian);
void ep_tracepoint_free(struct ep_tracepoint *tracepoint); /* Accepts a zeroed one. */

/* In any letter case; NULL if there is none. */
const struct ep_trace_field *ep_tracepoint_find(const struct ep_tracepoint *tracepoint,
						const char *name);
/* Whether every field lies inside the data. */
bool ep_tracepoint_fits(const struct ep_tracepoint *tracepoint, struct ep_bytes raw);
/* Appends "name=value name=value" as safe text, without the common_ fields. */
void ep_tracepoint_show_fields(ep_buffer *out, const struct ep_tracepoint *tracepoint,
			       struct ep_bytes raw);

/* Sign-extended if it is signed. False if it is no number, or lies outside the data. */
bool ep_trace_field_number(const struct ep_trace_field *field, struct ep_bytes raw,
			   uint64_t *value);
/* Appends the value as safe text; "?" if it lies outside the data. */
void ep_trace_field_show(ep_buffer *out, const struct ep_trace_field *field, struct ep_bytes raw);
