/* The page and the picture for a comparison: both sides in one flame. */
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/diff/views.h"
#include "report/diff/wording.h"
#include "report/html/html.h"

static enum ep_flame_side flame_side(enum ep_side side)
{
	return side == EP_BASE ? EP_FLAME_BASE : EP_FLAME_NEW;
}

/* Adds the first few compared events. */
static void add_side(struct ep_flame *flame, const struct ep_comparison *comparison,
		     enum ep_side side, size_t event_count)
{
	const struct ep_profile *profile = comparison->profiles[side];
	EP_AUTO_FREE uint32_t *events = ep_alloc_zeroed(profile->events.count, sizeof(*events));
	for (size_t i = 0; i < profile->events.count; i++)
		events[i] = EP_FLAME_NO_EVENT;
	for (uint32_t i = 0; i < event_count; i++)
		events[comparison->events.items[i].in_profile[side]] = i;

	ep_flame_add(flame, &(struct ep_flame_source){ profile, flame_side(side), events,
						       .whole_functions = true });
}

static void build_flame(struct ep_flame *flame, const struct ep_comparison *comparison,
			size_t event_count)
{
	for (int side = 0; side < EP_SIDES; side++)
		add_side(flame, comparison, side, event_count);
	ep_flame_finish(flame);
}

/* Weights become costs per run. To compare shares, the base is brought to the new side's total. */
static struct ep_flame_scaling scaling_of(const struct ep_comparison *comparison,
					  const struct ep_diff_event *event)
{
	struct ep_flame_scaling scaling;
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_run_cost *total = &event->total.cost[side];
		double mean = event->total.cost[comparison->options.normalize ? EP_NEW : side].mean;
		bool empty = !event->samples[side];
		scaling.scales[flame_side(side)] =
			empty ? 0 : mean / total->mean / (double)total->runs;
		scaling.steps[flame_side(side)] = empty ? 0 : mean / (double)event->samples[side];
	}
	return scaling;
}

static void say_event(ep_buffer *out, const struct ep_comparison *comparison,
		      const struct ep_diff_event *event)
{
	struct ep_diff_cells cells = ep_diff_cells(comparison, event, &event->total);
	if (comparison->options.normalize)
		ep_buffer_text(out,
			       "Shares are compared: the base is scaled to the new side's total. ");
	else
		ep_buffer_printf(out, "Per run %s, then %s: %s (%s), %s. ", cells.base.text,
				 cells.new.text, cells.change.text, cells.interval.text,
				 ep_diff_show_verdict(event, &event->total));
	ep_diff_say_method(out, comparison);
}

static void say_title(ep_buffer *out, const struct ep_comparison *comparison)
{
	for (int side = 0; side < EP_SIDES; side++) {
		ep_buffer_text(out, side == EP_NEW ? " \u2192 " : "");
		ep_diff_say_files(out, comparison, side);
	}
}

static json_t *event_json(const struct ep_comparison *comparison, const struct ep_diff_event *event)
{
	EP_AUTO_BUFFER ep_buffer summary = { 0 };
	say_event(&summary, comparison, event);
	struct ep_flame_scaling scaling = scaling_of(comparison, event);
	return json_pack("{s:o, s:s, s:o, s:[f, f], s:[f, f]}", "name", ep_json_text(event->name),
			 "summary", ep_buffer_string(&summary), "unit",
			 ep_json_text(ep_cost_unit_name(&event->measure)), "scales",
			 scaling.scales[0], scaling.scales[1], "steps", scaling.steps[0],
			 scaling.steps[1]);
}

void ep_diff_html(const struct ep_comparison *comparison,
		  const struct ep_diff_view_options *options, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer title = { 0 };
	say_title(&title, comparison);
	json_t *facts = ep_page_facts(ep_buffer_string(&title));
	for (int side = 0; side < EP_SIDES; side++) {
		ep_vec_for(file, &comparison->profiles[side]->files)
			ep_page_describe(facts, side == EP_BASE ? "Base" : "New", file);
		ep_page_add_quality(
			facts, side == EP_BASE ? "Base: " : "New: ", comparison->profiles[side]);
	}
	json_t *compared = ep_comparison_json(comparison);
	json_object_set(facts, "warnings", json_object_get(compared, "warnings"));
	json_object_set_new(facts, "comparison", compared);
	ep_vec_for(event, &comparison->events)
		json_array_append_new(json_object_get(facts, "events"),
				      event_json(comparison, event));

	EP_CLEANUP(ep_flame_free) struct ep_flame flame = { 0 };
	build_flame(&flame, comparison, comparison->events.count);
	ep_page_write(&flame, 1, facts, out);
}

void ep_diff_svg(const struct ep_comparison *comparison, const struct ep_diff_view_options *options,
		 FILE *out)
{
	const struct ep_diff_event *event = &comparison->events.items[0];
	uint64_t others = 0;
	for (const struct ep_diff_event *other = event + 1;
	     other <= ep_vec_last(&comparison->events); other++)
		others += other->samples[EP_BASE] + other->samples[EP_NEW];
	if (others)
		ep_note(options->notes,
			"a picture holds one event, here %s; choose another with --event for the "
			"%s samples left out",
			event->name, ep_show_count(others).text);
	EP_AUTO_BUFFER ep_buffer title = { 0 }, summary = { 0 };
	say_title(&title, comparison);
	ep_buffer_text(&title, ". ");
	ep_diff_say_outcome(&title, comparison);
	ep_text_escape(&summary, event->name, "");
	ep_buffer_text(&summary,
		       ": red costs more, blue less, and grey is within sampling error. Width is "
		       "both sides together.");

	EP_CLEANUP(ep_flame_free) struct ep_flame flame = { 0 };
	build_flame(&flame, comparison, 1);
	struct ep_flame_scaling scaling = scaling_of(comparison, event);
	ep_picture_write(&(struct ep_picture){ &flame, ep_buffer_string(&title),
					       ep_buffer_string(&summary), &scaling },
			 out);
}
