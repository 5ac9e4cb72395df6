#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/info/summary.h"
#include "report/views/view.h"

/* Empties the safe text, after appending it as a paragraph. */
static void put_paragraph(ep_buffer *out, ep_buffer *safe)
{
	if (safe->count) {
		ep_text_markdown(out, ep_buffer_string(safe));
		ep_buffer_text(out, "\n\n");
	}
	safe->count = 0;
}

static void put_file(ep_buffer *out, const struct ep_recording *recording)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_buffer_text(out, "## ");
	ep_summary_subject(&text, recording);
	put_paragraph(out, &text);
	ep_summary_host(&text, &recording->header);
	put_paragraph(out, &text);
	ep_summary_runs(&text, recording);
	put_paragraph(out, &text);
	ep_summary_times(&text, recording);
	put_paragraph(out, &text);
	ep_summary_state(&text, recording);
	put_paragraph(out, &text);
}

static void put_titles(ep_buffer *out, const struct ep_profile *profile,
		       const struct ep_listing *listing, const ep_table_columns *columns)
{
	ep_vec_for(column, columns) {
		ep_buffer_text(out, "| ");
		ep_text_markdown(out, ep_column_title(column, &profile->sort));
		if (column->kind != EP_SHOW_KEY && listing->events.count > 1) {
			ep_buffer_u8(out, ' ');
			ep_text_markdown(out,
					 profile->events.items[listing->events.items[column->index]]
						 .evsel->name);
		}
		ep_buffer_u8(out, ' ');
	}
	ep_buffer_text(out, "|\n");
	ep_vec_for(column, columns)
		ep_buffer_text(out, ep_column_is_numeric(column, &profile->sort) ? "|--:" : "|---");
	ep_buffer_text(out, "|\n");
}

static void put_listing(ep_buffer *out, const struct ep_profile *profile,
			const struct ep_listing *listing, const struct ep_view_options *options)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(index, &listing->events) {
		const struct ep_profile_event *event = &profile->events.items[*index];
		if (!ep_event_is_shown(event))
			return;
		ep_buffer_text(out, "### ");
		ep_text_escape(&text, event->evsel->name, "");
		ep_buffer_text(&text, ": ");
		ep_summary_event(&text, profile, event);
		put_paragraph(out, &text);
		ep_summary_quality(&text, &event->quality, event->weight.samples);
		put_paragraph(out, &text);
	}
	if (!listing->lines.count && !listing->left_out)
		return;
	ep_table_columns columns = { 0 };
	ep_columns_spread(&columns, &options->columns, profile, listing);
	put_titles(out, profile, listing, &columns);
	ep_vec_for(line, &listing->lines) {
		ep_vec_for(column, &columns) {
			ep_buffer_text(out, "| ");
			if (column->kind != EP_SHOW_KEY || column->index >= line->first_key)
				ep_text_markdown(
					out, ep_column_readable_text(&text, column, listing, line));
			ep_buffer_u8(out, ' ');
		}
		ep_buffer_text(out, "|\n");
	}
	if (listing->left_out)
		ep_buffer_printf(out, "\nRows below %g%%, not shown: %s\n",
				 options->listing.percent_limit,
				 ep_show_count(listing->left_out).text);
	ep_buffer_u8(out, '\n');
	ep_vec_free(&columns);
}

void ep_view_markdown(const struct ep_profile *profile, const struct ep_view_options *options,
		      FILE *out)
{
	EP_CLEANUP(ep_listings_free) struct ep_listings all;
	ep_listings_build(&all, profile, &options->listing);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(file, &profile->files)
		put_file(&text, file->recording);
	ep_vec_for(listing, &all.listings)
		put_listing(&text, profile, listing, options);
	fwrite(text.items, 1, text.count - 1, out);
}
