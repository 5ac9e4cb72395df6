/* Says which filters were given. */
#include <inttypes.h>

#include "lib/profile/filter.h"

static void begin_item(ep_buffer *out, const char *option, bool is_first)
{
	if (is_first)
		ep_buffer_printf(out, "%s--%s", out->count ? " " : "", option);
	ep_buffer_text(out, is_first ? " " : ",");
}

static void put_names(ep_buffer *out, const char *option, const ep_string_vec *names)
{
	ep_vec_for(name, names) {
		begin_item(out, option, name == names->items);
		ep_buffer_text(out, *name);
	}
}

static void put_numbers(ep_buffer *out, const char *option, const ep_intervals *intervals)
{
	ep_vec_for(interval, intervals) {
		begin_item(out, option, interval == intervals->items);
		ep_buffer_printf(out, "%" PRIu64, interval->first);
		if (interval->last != interval->first)
			ep_buffer_printf(out, "-%" PRIu64, interval->last);
	}
}

static void put_patterns(ep_buffer *out, const char *option, const ep_patterns *patterns)
{
	ep_vec_for(pattern, patterns) {
		begin_item(out, option, true);
		ep_buffer_text(out, pattern->text);
	}
}

char *ep_filter_describe(const struct ep_filter_options *options)
{
	ep_buffer out = { 0 };
	put_names(&out, "event", &options->events);
	put_names(&out, "comms", &options->comms);
	put_names(&out, "dsos", &options->dsos);
	put_names(&out, "symbols", &options->symbols);
	put_names(&out, "labels", &options->labels);
	put_numbers(&out, "pid", &options->pids);
	put_numbers(&out, "tid", &options->tids);
	put_numbers(&out, "cpu", &options->cpus);
	put_patterns(&out, "focus", &options->focus);
	put_patterns(&out, "ignore", &options->ignore);
	ep_vec_for(range, &options->times) {
		begin_item(&out, "time", true);
		ep_buffer_text(&out, range->text);
	}
	return out.count ? ep_buffer_string(&out) : NULL;
}
