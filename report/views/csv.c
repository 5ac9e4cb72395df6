/* One table for all events, with the names that JSON has. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/views/view.h"

static bool has_blocks(const struct ep_profile *profile)
{
	ep_vec_for(event, &profile->events)
		if (ep_evsel_has_blocks(event->evsel))
			return true;
	return false;
}

static void put_line(ep_buffer *out, const struct ep_listing *listing, const struct ep_line *line)
{
	const struct ep_profile *profile = line->histogram->profile;
	const struct ep_profile_event *event = &profile->events.items[listing->events.items[0]];
	EP_AUTO_BUFFER ep_buffer cell = { 0 };
	ep_text_csv(out, event->evsel->name);
	for (uint32_t key = 0; key < profile->sort.count; key++) {
		struct ep_table_column column = { EP_SHOW_KEY, key };
		const char *text = ep_column_text(&cell, &column, listing, line);
		ep_buffer_u8(out, ',');
		(ep_column_is_numeric(&column, &profile->sort) ? ep_buffer_text
							       : ep_text_csv)(out, text);
	}
	const struct ep_row_weights *costs = line->costs;
	ep_buffer_printf(out, ",%.4f,%" PRIu64 ",%" PRId64 ",%.4f,%" PRIu64 ",%" PRId64,
			 ep_weight_percent(costs->self, event->whole), costs->self.samples,
			 costs->self.period, ep_weight_percent(costs->total, event->whole),
			 costs->total.samples, costs->total.period);
	const struct ep_weight both[] = { costs->self, costs->total };
	for (size_t i = 0; i < EP_ARRAY_LEN(both) && ep_evsel_has_blocks(event->evsel); i++)
		ep_buffer_printf(out, ",%" PRIu64 ",%" PRIu64, ep_weight_blocks(both[i]),
				 ep_weight_error(both[i]));
	if (!ep_evsel_has_blocks(event->evsel) && has_blocks(profile))
		ep_buffer_text(out, ",,,,");
}

void ep_view_csv(const struct ep_profile *profile, const struct ep_view_options *options, FILE *out)
{
	struct ep_listing_options by_event = options->listing;
	by_event.group = false;
	EP_CLEANUP(ep_listings_free) struct ep_listings all;
	ep_listings_build(&all, profile, &by_event);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	for (size_t key = 0; key < profile->sort.count; key++) {
		ep_text_csv(&text, ep_sort_name(&profile->sort, key));
		ep_buffer_u8(&text, ',');
	}
	fprintf(out, "event,%spercent,samples,period,total_percent,total_samples,total_period%s\n",
		ep_buffer_string(&text),
		has_blocks(profile) ? ",blocks,error,total_blocks,total_error" : "");
	ep_vec_for(listing, &all.listings) {
		ep_vec_for(line, &listing->lines) {
			text.count = 0;
			put_line(&text, listing, line);
			fprintf(out, "%s\n", ep_buffer_string(&text));
		}
	}
}
