#include "report/diff/wording.h"

#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "report/diff/conditions.h"
#include "report/info/summary.h"

#define NAMED_IN_OUTCOME 3
#define OUTCOME_NAME_WIDTH 48

#define SHOWN(...)                                                       \
	({                                                               \
		struct ep_shown shown_;                                  \
		snprintf(shown_.text, sizeof(shown_.text), __VA_ARGS__); \
		shown_;                                                  \
	})

struct ep_shown ep_diff_show_change(double change)
{
	if (isinf(change))
		return SHOWN("new");
	if (change >= 9)
		return SHOWN("%.*gx", change < 999 ? 3 : 2, change + 1);
	return SHOWN("%+.*f%%", fabs(change) < 1 ? 1 : 0, fabs(change) < 0.0005 ? 0 : 100 * change);
}

struct ep_diff_cells ep_diff_cells(const struct ep_comparison *comparison,
				   const struct ep_diff_event *event, const struct ep_diff_row *row)
{
	double base = row->cost[EP_BASE].mean, new = row->cost[EP_NEW].mean;
	bool is_share = comparison->options.normalize && row->function;
	struct ep_diff_cells cells = { ep_show_cost(&event->measure, base, is_share),
				       ep_show_cost(&event->measure, new, is_share),
				       ep_diff_show_change(row->change) };
	/* That one side has no samples of it may be chance. */
	if (new == 0 && row->verdict == EP_FASTER)
		cells.change = SHOWN("gone");
	if (isinf(row->change) && row->verdict == EP_UNCLEAR)
		cells.change = SHOWN("?");
	struct ep_shown low = ep_diff_show_change(row->interval.low);
	if (ep_diff_is_exact(event))
		cells.interval = SHOWN("exact");
	else if (isfinite(row->interval.high))
		cells.interval = SHOWN("%.12s to %.12s", low.text,
				       ep_diff_show_change(row->interval.high).text);
	else
		cells.interval = ep_diff_has_interval(row) ? SHOWN("%.12s or more", low.text)
							   : SHOWN("unknown");
	return cells;
}

const char *ep_diff_show_verdict(const struct ep_diff_event *event, const struct ep_diff_row *row)
{
	const struct ep_cost_words *words = ep_cost_words(&event->measure);
	if (row->verdict == EP_UNCLEAR)
		return ep_verdict_name(row->verdict);
	return row->verdict == EP_SLOWER ? words->more : words->less;
}

void ep_diff_say_cause(ep_buffer *out, const struct ep_comparison *comparison,
		       const struct ep_diff_event *event, const struct ep_diff_row *row)
{
	if (!row->cause.name)
		return;
	EP_AUTO_FREE char *function = ep_text_safe(row->function),
			  *part = ep_text_safe(row->cause.name);
	struct ep_diff_row costs = { .function = part };
	for (int side = 0; side < EP_SIDES; side++)
		costs.cost[side].mean = row->cause.cost[side];
	struct ep_diff_cells cells = ep_diff_cells(comparison, event, &costs);
	ep_function_shorten(out, function, OUTCOME_NAME_WIDTH);
	ep_buffer_printf(out, " %s", ep_cost_words(&event->measure)->rose);
	ep_buffer_text(out, row->cause.is_inlined ? " mostly in the inlined " : " mostly at ");
	ep_function_shorten(out, part, 2 * (size_t)OUTCOME_NAME_WIDTH);
	ep_buffer_printf(out, ": %s, then %s.", cells.base.text, cells.new.text);
}

void ep_diff_put_name(ep_buffer *out, const char *function, const char *call)
{
	ep_buffer_text(out, function);
	if (call && strcmp(call, "[unknown]") != 0)
		ep_buffer_printf(out, " in %s", call);
}

bool ep_diff_row_is_notable(const struct ep_diff_row *row)
{
	return !row->minor || row->verdict != EP_UNCLEAR;
}

void ep_diff_say_files(ep_buffer *out, const struct ep_comparison *comparison, enum ep_side side)
{
	const struct ep_profile *profile = comparison->profiles[side];
	ep_text_escape(out, ep_input_name(profile->files.items[0].path), "");
	if (profile->files.count > 1)
		ep_buffer_printf(out, " and %zu more", profile->files.count - 1);
}

void ep_diff_say_side(ep_buffer *out, const struct ep_comparison *comparison, enum ep_side side)
{
	size_t runs = 0;
	ep_vec_for(event, &comparison->events)
		runs = EP_MAX(runs, event->total.cost[side].runs);
	ep_vec_for(event, &comparison->resources)
		runs = EP_MAX(runs, event->total.cost[side].runs);
	ep_diff_say_files(out, comparison, side);
	ep_buffer_printf(out, ", %zu run%s of ", runs, runs == 1 ? "" : "s");
	ep_summary_subject(out, comparison->profiles[side]->files.items[0].recording);
}

void ep_diff_say_measure(ep_buffer *out, const struct ep_comparison *comparison,
			 const struct ep_diff_event *event)
{
	ep_buffer_printf(out, "%s %s", comparison->options.children ? "total" : "self",
			 comparison->options.normalize ? "share of a run" : "cost per run");
	if (*event->measure.own_unit) {
		ep_buffer_text(out, " in ");
		ep_text_escape(out, event->measure.own_unit, "");
	}
	if (event->measure.precision == EP_PRECISION_UNKNOWN)
		ep_buffer_text(out, ", of unknown precision");
	else if (event->measure.precision == EP_PRECISION_EXACT && !event->has_calls)
		ep_buffer_text(out, ", not sampled");
	else
		ep_buffer_printf(out, ", from %s and %s %s",
				 ep_show_count(event->samples[EP_BASE]).text,
				 ep_show_count(event->samples[EP_NEW]).text,
				 event->has_calls ? "waits" : "samples");
}

static bool has_runs(const struct ep_comparison *comparison, int sides_with_one_run)
{
	ep_vec_for(event, &comparison->events)
		if ((event->total.cost[EP_BASE].runs == 1) +
			    (event->total.cost[EP_NEW].runs == 1) ==
		    sides_with_one_run)
			return true;
	return false;
}

bool ep_diff_has_lone_runs(const struct ep_comparison *comparison)
{
	return has_runs(comparison, 2);
}

void ep_diff_say_method(ep_buffer *out, const struct ep_comparison *comparison)
{
	size_t rows = comparison->resources.count;
	ep_vec_for(event, &comparison->events)
		rows += event->rows.count + !comparison->options.normalize;
	ep_buffer_printf(out, "Intervals have %g%% confidence", comparison->options.confidence);
	if (rows > 1)
		ep_buffer_printf(out, ", for all %s rows at once", ep_show_count(rows).text);
	ep_buffer_text(out, comparison->options.sequential
				    ? " and however often they were looked at."
				    : ".");
	if (ep_diff_has_lone_runs(comparison))
		ep_buffer_text(
			out,
			comparison->of_counts
				? " With one run a side, only the sampling error of a count is "
				  "known, and times get no verdict: use 'stat record -r 10'."
				: " With one run a side, only sampling error is known, not "
				  "how runs vary: use 'record --repeat 10'.");
	else if (has_runs(comparison, 1))
		ep_buffer_text(out,
			       " One side has one run, and is taken to vary as the other does.");
	ep_vec_for(event, &comparison->events) {
		double noise = ep_diff_unseen_noise(&comparison->options, event);
		if (noise > 0 && event->measure.precision != EP_PRECISION_SAMPLED) {
			ep_buffer_printf(
				out, " Values without a sampling error are allowed %g%% for noise.",
				100 * noise);
			break;
		}
	}
}

void ep_diff_say_drift(ep_buffer *out, const struct ep_diff_event *event)
{
	if (fabs(event->drift) >= 0.01)
		ep_buffer_printf(
			out, "The intervals allow for a change of %s that may be the machine's.",
			ep_diff_show_change(event->drift).text);
}

struct listing {
	const struct ep_comparison *comparison;
	ep_buffer *out;
	const char *opening;
	bool (*wanted)(const struct ep_diff_row *row);
	const struct ep_cost_words *words; /* Only the measures that have these; NULL for all. */
	size_t count;
};

static void list_row(struct listing *list, const struct ep_diff_event *event,
		     const struct ep_diff_row *row)
{
	if (list->words && list->words != ep_cost_words(&event->measure))
		return;
	if (!list->wanted(row) || ++list->count > NAMED_IN_OUTCOME)
		return;
	ep_buffer_text(list->out, list->count > 1 ? ", " : list->opening);
	EP_AUTO_FREE char *name = ep_text_safe(row->function ? row->function : event->name);
	ep_buffer_text(list->out, row->function || list->comparison->of_counts || event->is_resource
					  ? ""
					  : "total ");
	ep_function_shorten(list->out, name, OUTCOME_NAME_WIDTH);
	ep_buffer_printf(list->out, " (%s",
			 ep_diff_cells(list->comparison, event, row).change.text);
	if (row->function && list->comparison->events.count > 1) {
		ep_buffer_text(list->out, " ");
		ep_text_escape(list->out, event->name, "");
	}
	ep_buffer_text(list->out, ")");
}

/* A sentence that names the first few of the wanted rows. False, and nothing, if there are none. */
static bool list_rows(ep_buffer *out, const struct ep_comparison *comparison, const char *opening,
		      bool (*wanted)(const struct ep_diff_row *row),
		      const struct ep_cost_words *words)
{
	struct listing list = { comparison, out, opening, wanted, words };
	ep_vec_for(event, &comparison->resources)
		if (event == comparison->resources.items || event->total.fails_gate)
			list_row(&list, event, &event->total);
	ep_vec_for(event, &comparison->events) {
		list_row(&list, event, &event->total);
		ep_vec_for(row, &event->rows)
			list_row(&list, event, row);
	}
	if (list.count > NAMED_IN_OUTCOME)
		ep_buffer_printf(out, " and %zu more", list.count - NAMED_IN_OUTCOME);
	ep_buffer_text(out, list.count ? "." : "");
	return list.count;
}

static bool fails_gate(const struct ep_diff_row *row)
{
	return row->fails_gate;
}

static bool is_slower(const struct ep_diff_row *row)
{
	return row->verdict == EP_SLOWER;
}

static bool is_faster(const struct ep_diff_row *row)
{
	return row->verdict == EP_FASTER;
}

/* A sentence for each verdict that rows have, those of more cost first. False if there is none. */
static bool list_verdicts(ep_buffer *out, const struct ep_comparison *comparison)
{
	static const struct ep_cost_measure kinds[] = { { EP_UNIT_NANOSECONDS },
							{ EP_UNIT_BYTES } };
	bool has_any = false;
	for (int rises = 1; rises >= 0; rises--) {
		for (size_t i = 0; i < EP_ARRAY_LEN(kinds); i++) {
			const struct ep_cost_words *words = ep_cost_words(&kinds[i]);
			EP_AUTO_FREE char *opening =
				ep_format("%s%s", has_any ? " " : "",
					  rises ? words->list_of_more : words->list_of_less);
			has_any |= list_rows(out, comparison, opening,
					     rises ? is_slower : is_faster, words);
		}
	}
	return has_any;
}

static void say_inconclusive(ep_buffer *out, const struct ep_comparison *comparison)
{
	const struct ep_gate *gate = &comparison->gate;
	EP_AUTO_FREE char *name = ep_text_safe(gate->advice.row);
	ep_buffer_printf(out, "Inconclusive at the %g%% gate: a larger %s is still possible in ",
			 comparison->options.fail_above, ep_cost_words(gate->advice.measure)->rise);
	ep_function_shorten(out, name, OUTCOME_NAME_WIDTH);
	if (gate->undecided > 1)
		ep_buffer_printf(out, " and %zu more", gate->undecided - 1);
	ep_buffer_printf(
		out, ". About %s runs a side would decide%s%s. ",
		ep_show_count(gate->advice.runs).text, gate->undecided > 1 ? " the first" : "",
		gate->is_held_by_drift ? ", if they alternate as in 'evprof compare'" : "");
}

void ep_diff_say_outcome(ep_buffer *out, const struct ep_comparison *comparison)
{
	double threshold = comparison->options.fail_above;
	EP_AUTO_FREE char *failed = ep_format("Failed the %g%% gate: ", threshold);
	if (list_rows(out, comparison, failed, fails_gate, NULL))
		return;
	if (ep_diff_cannot_judge(comparison)) {
		ep_obstacles_say(out, &comparison->gate.obstacles, threshold);
		return;
	}
	if (comparison->ended_unalike) {
		ep_buffer_text(out,
			       "No verdicts: the command failed in some of these runs, so they "
			       "did not do the same work; --ignore-failure compares them anyway.");
		return;
	}
	if (comparison->gate.undecided)
		say_inconclusive(out, comparison);
	else if (threshold >= 0)
		ep_buffer_printf(out, "Passed the %g%% gate. ", threshold);
	if (!list_verdicts(out, comparison))
		ep_buffer_text(out, "No change stands out from the noise.");
}
