/* The figures and sentences that the views of a comparison share. Each appends safe text. */
#pragma once
#include "lib/base/number.h"
#include "report/diff/comparison.h"

/* "+25.0%" */
struct ep_shown ep_diff_show_change(double change);

struct ep_diff_cells {
	struct ep_shown base, new, change, interval;
};

struct ep_diff_cells ep_diff_cells(const struct ep_comparison *comparison,
				   const struct ep_diff_event *event,
				   const struct ep_diff_row *row);
const char *ep_diff_show_verdict(const struct ep_diff_event *event, const struct ep_diff_row *row);
/* "parse is slower mostly in the inlined hash: 10 ms, then 27 ms.", or nothing. */
void ep_diff_say_cause(ep_buffer *out, const struct ep_comparison *comparison,
		       const struct ep_diff_event *event, const struct ep_diff_row *row);
/* The name in a table: "flush", or "flush in fsync" for a wait. It is not escaped. */
void ep_diff_put_name(ep_buffer *out, const char *function, const char *call);
/* Whether a short table has the row: it is not minor, or it has changed. */
bool ep_diff_row_is_notable(const struct ep_diff_row *row);

/* "old.evp and 2 more" */
void ep_diff_say_files(ep_buffer *out, const struct ep_comparison *comparison, enum ep_side side);
/* "old.evp, 10 runs of ./app" */
void ep_diff_say_side(ep_buffer *out, const struct ep_comparison *comparison, enum ep_side side);
/* "self cost per run, from 5,012 and 5,390 samples" */
void ep_diff_say_measure(ep_buffer *out, const struct ep_comparison *comparison,
			 const struct ep_diff_event *event);
/* What the intervals take in, and what they cannot. */
void ep_diff_say_method(ep_buffer *out, const struct ep_comparison *comparison);
/* Appends nothing unless the event's intervals were widened noticeably for drift. */
void ep_diff_say_drift(ep_buffer *out, const struct ep_diff_event *event);
/* "Slower: parse +25.0%, the total +7.4%.", or what the gate found. */
void ep_diff_say_outcome(ep_buffer *out, const struct ep_comparison *comparison);

/* Whether some event has just one run on each side. */
bool ep_diff_has_lone_runs(const struct ep_comparison *comparison);
