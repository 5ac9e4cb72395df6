#include "report/diff/conditions.h"

#include <math.h>
#include <signal.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/diff/function_costs.h"

/* A smaller loss hides less than the noise does. */
#define NOTABLE_LOSS 0.01
/* Windows that a timer ends differ by this factor, as it may be late. */
#define WINDOW_SLACK 1.05
#define OBSTACLES_SAID 3
#define STATUS_OF_SIGNALS 128

/* Imported files do not say what ended them, or how long that took. */
static uint64_t window_of(const struct ep_run *run, const struct ep_header *header)
{
	if (!run->ended || run->has_status || !(header->command.count || header->target))
		return 0;
	return run->duration_ns && !run->lacks_start ? run->duration_ns : run->wall_ns;
}

struct ep_run_conditions ep_run_conditions_of(const struct ep_recording *recording, size_t run,
					      const struct ep_filter_options *filter,
					      struct ep_pool *names)
{
	const struct ep_header *header = ep_run_header(recording, run);
	const struct ep_run *own = &recording->runs.items[run];
	enum ep_file_state state = EP_MAX(recording->state, recording->source_state);
	EP_AUTO_FREE char *cpu =
		header->cpu_model ? ep_format("%zu x %s", header->cpus.count, header->cpu_model)
				  : NULL;
	struct ep_run_conditions conditions = {
		{ [EP_SETUP_SAMPLER] = ep_pool_add_string(names, ep_header_sampler(header)),
		  [EP_SETUP_CPU] = ep_pool_add_string(names, cpu),
		  [EP_SETUP_HOST] = ep_pool_add_string(names, header->hostname) },
		own->has_status ? own->exit_status : 0,
		state == EP_FILE_DAMAGED || (state == EP_FILE_TRUNCATED && !own->ended),
		.window_ns = window_of(own, header),
	};
	conditions.is_partial |= own->has_gap || (own->lacks_start && !conditions.window_ns);
	conditions.is_unfinished = conditions.window_ns && header->command.count;
	for (uint32_t i = 0; i < recording->totals.count; i++) {
		const struct ep_evsel *evsel = recording->evlist.evsels.items[i];
		const struct ep_event_totals *totals = &recording->totals.items[i];
		if (evsel->flags & EP_EVSEL_TRACKING || !ep_run_has_event(own, i) ||
		    !ep_diff_counts_event(filter, evsel))
			continue;
		double taken = (double)totals->samples + (double)totals->unread;
		if (ep_measure(evsel).losses_unknown) /* It was imported, from a tool unknown. */
			conditions.setup[EP_SETUP_SAMPLER] = 0;
		conditions.is_partial |= evsel->attr.write_backward;
		conditions.lost =
			fmax(conditions.lost,
			     (double)totals->lost / fmax(taken + (double)totals->lost, 1));
	}
	return conditions;
}

void ep_conditions_add(struct ep_conditions *conditions, const struct ep_run_conditions *run,
		       bool is_used)
{
	conditions->runs++;
	conditions->failed_runs += run->status != 0;
	conditions->status = conditions->status ?: run->status;
	if (!is_used)
		return;
	for (enum ep_setup_part part = 0; part < EP_SETUP_PARTS; part++)
		if (run->setup[part])
			*ep_map_at(&conditions->setup[part], run->setup[part]) = true;
	conditions->is_partial |= run->is_partial;
	conditions->unfinished_runs += run->is_unfinished;
	if (run->window_ns) {
		conditions->shortest_window_ns =
			conditions->windows++
				? EP_MIN(conditions->shortest_window_ns, run->window_ns)
				: run->window_ns;
		conditions->longest_window_ns =
			EP_MAX(conditions->longest_window_ns, run->window_ns);
	}
	conditions->lost += (run->lost - conditions->lost) / (double)++conditions->used_runs;
}

void ep_conditions_free(struct ep_conditions *conditions)
{
	for (enum ep_setup_part part = 0; part < EP_SETUP_PARTS; part++)
		ep_map_free(&conditions->setup[part]);
}

/* The first string of a set that another set lacks, or 0. */
static uint32_t first_missing(const struct ep_map *of, const struct ep_map *from)
{
	uint32_t first = 0;
	struct ep_map_slot slot;
	for (size_t at = 0; ep_map_next(of, &at, &slot);)
		if (!ep_map_get(from, slot.key) && (!first || slot.key < first))
			first = (uint32_t)slot.key;
	return first;
}

/* Sets are compared, as both may come from one fleet of machines. */
enum ep_setup_part ep_conditions_differ(const struct ep_conditions *a,
					const struct ep_conditions *b, enum ep_setup_part last)
{
	for (enum ep_setup_part part = 0; part <= last; part++) {
		const struct ep_map *left = &a->setup[part], *right = &b->setup[part];
		if (left->used && right->used &&
		    (left->used != right->used || first_missing(left, right)))
			return part;
	}
	return EP_SETUP_PARTS;
}

void ep_conditions_put_failures(ep_buffer *out, const struct ep_conditions *conditions,
				const char *subject)
{
	int status = conditions->status;
	bool is_signal = status > STATUS_OF_SIGNALS && status - STATUS_OF_SIGNALS < NSIG;
	ep_buffer_printf(out, "the command failed in %zu of %zu run%s of %.200s (%s %d)",
			 conditions->failed_runs, conditions->runs,
			 conditions->runs == 1 ? "" : "s", subject,
			 is_signal ? "signal" : "exit status",
			 is_signal ? status - STATUS_OF_SIGNALS : status);
}

void ep_check_failures(struct ep_notes *obstacles, const struct ep_conditions *conditions,
		       const char *subject)
{
	if (conditions->unfinished_runs)
		ep_note(obstacles,
			"the recording of %.200s stopped before the command did, which may then "
			"have failed; record it to its end, or pass --ignore-failure",
			subject);
	if (!conditions->failed_runs)
		return;
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_conditions_put_failures(&text, conditions, subject);
	ep_note(obstacles, "%s; if it is meant to, pass --ignore-failure", ep_buffer_string(&text));
}

void ep_check_wholeness(struct ep_notes *obstacles, const struct ep_conditions *conditions,
			const char *subject, double threshold, bool of_shares)
{
	if (conditions->is_partial && !of_shares)
		ep_note(obstacles, "%.200s has only a part of a run; --normalize compares shares",
			subject);
	if (conditions->lost > fmax(threshold, NOTABLE_LOSS))
		ep_note(obstacles, "%.200s lost %.0f%% of its samples; record at a lower rate",
			subject, 100 * conditions->lost);
}

static void put_extent(ep_buffer *out, const struct ep_conditions *conditions)
{
	if (conditions->windows < conditions->used_runs)
		ep_buffer_text(out, conditions->windows ? "whole runs and " : "whole runs");
	if (!conditions->windows)
		return;
	ep_buffer_printf(out, "a part of a run (%s",
			 ep_show_duration(conditions->shortest_window_ns).text);
	if (conditions->longest_window_ns > conditions->shortest_window_ns)
		ep_buffer_printf(out, " to %s",
				 ep_show_duration(conditions->longest_window_ns).text);
	ep_buffer_text(out, ")");
}

void ep_check_windows(struct ep_notes *obstacles, const struct ep_conditions *before,
		      const struct ep_conditions *after, const char *const subjects[2],
		      bool of_shares)
{
	size_t windows = before->windows + after->windows;
	uint64_t shortest = EP_MIN(before->shortest_window_ns, after->shortest_window_ns),
		 longest = EP_MAX(before->longest_window_ns, after->longest_window_ns);
	if (of_shares || !windows ||
	    (windows == before->used_runs + after->used_runs &&
	     (double)longest <= WINDOW_SLACK * (double)shortest))
		return;
	EP_AUTO_BUFFER ep_buffer old = { 0 }, new = { 0 };
	put_extent(&old, before);
	put_extent(&new, after);
	ep_note(obstacles,
		"%.200s has %s, and %.200s has %s; record whole runs or all with one "
		"--duration, or compare shares with --normalize",
		subjects[0], ep_buffer_string(&old), subjects[1], ep_buffer_string(&new));
}

void ep_check_setup(struct ep_notes *obstacles, const struct ep_conditions *before,
		    const struct ep_conditions *after, enum ep_setup_part last, const char *subject,
		    const struct ep_pool *names)
{
	static const struct {
		const char *name, *remedy;
	} parts[] = {
		[EP_SETUP_SAMPLER] = { "another sampler", "record all with one --sampler" },
		[EP_SETUP_CPU] = { "a new host with other CPUs", "--normalize compares shares" },
		[EP_SETUP_HOST] = { "a new host", "--normalize compares shares, and --drift says "
						  "how far hosts of one kind may differ" },
	};
	enum ep_setup_part part = ep_conditions_differ(before, after, last);
	if (part == EP_SETUP_PARTS)
		return;
	const struct ep_map *old = &before->setup[part], *new = &after->setup[part], none = { 0 };
	uint32_t added = first_missing(new, old) ?: first_missing(new, &none),
		 removed = first_missing(old, new) ?: first_missing(old, &none);
	ep_note(obstacles, "%.200s is from %s ('%.200s', not '%.200s'); %s", subject,
		parts[part].name, ep_pool_string(names, added), ep_pool_string(names, removed),
		parts[part].remedy);
}

void ep_check_rows(struct ep_notes *obstacles, size_t judged)
{
	if (!judged)
		ep_note(obstacles,
			"no function reaches --min-share, and --normalize leaves out totals");
}

enum ep_gate_outcome ep_gate_outcome_of(double change, struct ep_range interval, double threshold,
					const double lost[2])
{
	/* The margin keeps rounding from failing a change of exactly the threshold. */
	double limit = (1 + threshold) * (1 + 1e-9), kept = 1 - lost[0];
	if ((1 + interval.low) * kept > 1 && (1 + change) * kept > limit)
		return EP_GATE_FAILED;
	return 1 + interval.high <= limit * (1 - lost[1]) ? EP_GATE_PASSED : EP_GATE_UNDECIDED;
}

void ep_obstacles_say(ep_buffer *out, const struct ep_notes *obstacles, double percent)
{
	ep_buffer_printf(out, "Cannot judge the %g%% gate: ", percent);
	for (size_t i = 0; i < EP_MIN(obstacles->lines.count, OBSTACLES_SAID); i++) {
		ep_buffer_text(out, i ? " Also, " : "");
		ep_text_escape(out, obstacles->lines.items[i], "");
		ep_buffer_text(out, ".");
	}
}
