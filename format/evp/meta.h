/* The payloads that describe a recording, and its counts. Each parser returns false if the payload
 * is malformed; what it filled in must be freed either way. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/event/counts.h"
#include "lib/profile/recording.h"

struct ep_ending {
	enum ep_file_state source_state;
	EP_VEC(struct ep_event_totals)
	totals; /* By event. Samples and periods are the packed ones. */
};

void ep_put_header(ep_buffer *out, const struct ep_header *header);
void ep_put_events(ep_buffer *out, const struct ep_evlist *evlist);
void ep_put_run(ep_buffer *out, const struct ep_run *run);
void ep_put_ending(ep_buffer *out, const struct ep_ending *ending);
void ep_put_counts(ep_buffer *out, const struct ep_counts *counts);

bool ep_parse_header(struct ep_cursor c, struct ep_header *header);
bool ep_parse_events(struct ep_cursor c, struct ep_evlist *evlist);
bool ep_parse_run(struct ep_cursor c, struct ep_run *run);
bool ep_parse_ending(struct ep_cursor c, struct ep_ending *ending);
bool ep_parse_counts(struct ep_cursor c, size_t event_count, struct ep_counts *counts);

/* Into a zeroed header. */
void ep_header_copy(struct ep_header *to, const struct ep_header *from);
