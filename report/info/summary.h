/* The sentences with which views say what was recorded, and how well. Each appends safe text. */
#pragma once
#include "lib/profile/profile.h"

/* "./cmd arg", or what was attached to. */
void ep_summary_subject(ep_buffer *out, const struct ep_recording *recording);
/* "3.01 s wall, 2.90 s user, 40.00 ms system, 12.0 MiB peak, exit status 0", and in a merged
 * file where it came from. */
void ep_summary_run(ep_buffer *out, const struct ep_run *run);
/* The one run, or how many there are; nothing if that is all unknown. */
void ep_summary_runs(ep_buffer *out, const struct ep_recording *recording);
/* "From 2026-01-02 14:03:00 UTC to 2026-01-02 14:05:00 UTC", if --time named times of day. */
void ep_summary_times(ep_buffer *out, const struct ep_recording *recording);
/* "host, Linux 6.1.0 x86_64, 2026-01-02 03:04:05 UTC" */
void ep_summary_host(ep_buffer *out, const struct ep_header *header);
/* "commit=4f2a, os=debian" */
void ep_summary_labels(ep_buffer *out, const struct ep_header *header);
/* "2,990 samples (2.99 s)" */
void ep_summary_weight(ep_buffer *out, const struct ep_evsel *evsel, struct ep_weight weight);
/* The same, and what the filters left out. */
void ep_summary_event(ep_buffer *out, const struct ep_profile *profile,
		      const struct ep_profile_event *event);
/* "none lost; stacks 99.8% whole, 3 truncated, 2 broken; 4 unnamed" */
void ep_summary_quality(ep_buffer *out, const struct ep_quality *quality, uint64_t samples);
/* Appends nothing for a sound file. */
void ep_summary_state(ep_buffer *out, const struct ep_recording *recording);
/* For an event that has blocks: "±2.1%", for a 95% interval. Nothing for no weight. */
struct ep_shown ep_show_error(struct ep_weight weight);
