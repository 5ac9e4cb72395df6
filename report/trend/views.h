/* The ways to print a trend, and the sentences that they share. */
#pragma once
#include "lib/base/number.h"
#include "lib/base/terminal.h"
#include "report/trend/trend.h"

typedef void ep_trend_view(const struct ep_trend *trend, FILE *out);

ep_trend_view ep_trend_text, ep_trend_json, ep_trend_markdown, ep_trend_page;

struct ep_shown ep_trend_show_cost(const struct ep_trend *trend, const struct ep_trend_event *event,
				   const struct ep_trend_row *row, double cost);
/* Each of these appends safe text. */
void ep_trend_say_event(ep_buffer *out,
			const struct ep_trend_event *event); /* With its own unit. */
void ep_trend_say_name(ep_buffer *out, const struct ep_trend_row *row, size_t width);
/* "40 points by commit, from 4f2a to 9c1e; 120 runs." */
void ep_trend_say_points(ep_buffer *out, const struct ep_trend *trend);
/* Where the host or the sampler changed, and which runs failed; or nothing. */
void ep_trend_say_conditions(ep_buffer *out, const struct ep_trend *trend);
/* "+25.0% at 9c1e (+16.0% to +35.0%), from 1.20 ms to 1.50 ms" */
void ep_trend_say_change(ep_buffer *out, const struct ep_trend *trend,
			 const struct ep_trend_event *event, const struct ep_trend_row *row,
			 const struct ep_change *change);
void ep_trend_say_minor_rows(ep_buffer *out, const struct ep_trend *trend,
			     const struct ep_trend_event *event);
void ep_trend_say_outcome(ep_buffer *out, const struct ep_trend *trend);
/* At most `width` bars, from zero to the highest cost. Returns how many. */
size_t ep_trend_sparkline(ep_buffer *out, const struct ep_trend_event *event,
			  const struct ep_trend_row *row, size_t width);
