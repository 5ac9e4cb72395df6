#include "report/diff/warn.h"

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/diff/function_costs.h"
#include "report/info/summary.h"

/* A smaller loss hides less than the noise does. */
#define NOTABLE_LOSS_PERCENT 1

static void put_known(ep_buffer *out, const char *text)
{
	ep_buffer_text(out, text ? text : "");
}

static void put_host(ep_buffer *out, const struct ep_recording *recording)
{
	put_known(out, recording->header.hostname);
}

static void put_cpu(ep_buffer *out, const struct ep_recording *recording)
{
	const struct ep_header *header = &recording->header;
	if (header->cpu_model && header->cpus.count)
		ep_buffer_printf(out, "%zu x %s", header->cpus.count, header->cpu_model);
}

static void put_kernel(ep_buffer *out, const struct ep_recording *recording)
{
	put_known(out, recording->header.kernel_release);
}

/* Another tool's file does not tell how it was sampled. */
static bool is_imported(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).losses_unknown;
}

static void put_sampler(ep_buffer *out, const struct ep_recording *recording)
{
	if (!ep_evlist_any(&recording->evlist, is_imported))
		ep_buffer_text(out, ep_header_sampler(&recording->header));
}

/* Two builds of a program lie in two folders. */
static void put_command(ep_buffer *out, const struct ep_recording *recording)
{
	const ep_string_vec *words = &recording->header.command;
	if (recording->header.target)
		ep_summary_subject(out, recording);
	if (recording->header.target || !words->count)
		return;
	ep_text_escape(out, ep_basename(words->items[0]), "");
	ep_buffer_text(out, words->count > 1 ? " " : "");
	EP_AUTO_BUFFER ep_buffer arguments = { 0 };
	ep_text_shell_words(&arguments, words->items + 1, words->count - 1);
	ep_buffer_put(out, arguments.items, arguments.count);
}

static const struct circumstance {
	const char *plural;
	void (*put)(ep_buffer *out, const struct ep_recording *recording); /* Nothing if unknown. */
	bool is_machine;
} circumstances[] = {
	{ "hosts", put_host, true },	    { "CPUs", put_cpu, true },
	{ "kernels", put_kernel, false },   { "samplers", put_sampler, false },
	{ "commands", put_command, false },
};

/* Names the first file that is unlike the base's first. */
static void warn_of_difference(struct ep_comparison *comparison, const struct circumstance *what)
{
	const struct ep_profile_file *first = comparison->profiles[EP_BASE]->files.items;
	EP_AUTO_BUFFER ep_buffer expected = { 0 }, found = { 0 };
	what->put(&expected, first->recording);
	bool shares_help =
		what->is_machine && !comparison->options.normalize && !comparison->of_counts;
	for (int side = 0; side < EP_SIDES && expected.count; side++) {
		ep_vec_for(file, &comparison->profiles[side]->files) {
			found.count = 0;
			what->put(&found, file->recording);
			if (!found.count ||
			    strcmp(ep_buffer_string(&found), ep_buffer_string(&expected)) == 0)
				continue;
			ep_note(&comparison->warnings,
				"the %s differ: '%.200s' in %s, and '%.200s' in %s%s", what->plural,
				ep_buffer_string(&expected), ep_input_name(first->path),
				ep_buffer_string(&found), ep_input_name(file->path),
				shares_help ? "; --normalize compares shares instead of costs"
					    : "");
			return;
		}
	}
}

static void warn_of_runs(struct ep_comparison *comparison, const struct ep_profile_file *file)
{
	const struct ep_recording *recording = file->recording;
	const char *name = ep_input_name(file->path);
	size_t failed = 0, unfinished = 0;
	bool leaves_out = false;
	for (size_t i = 0; i < recording->runs.count; i++) {
		const struct ep_run *run = &recording->runs.items[i];
		failed += ep_run_has_failed(run) && !run->filtered_out;
		leaves_out |= run->is_left_out;
		unfinished += !ep_diff_sees_run(recording, i) && !run->filtered_out;
	}
	if (failed && !comparison->options.ignore_failure)
		ep_note(&comparison->warnings, "%s: the command failed in %zu of %zu run%s%s", name,
			failed, recording->runs.count, recording->runs.count == 1 ? "" : "s",
			leaves_out ? "; only the others are compared" : "");
	if (unfinished)
		ep_note(&comparison->warnings, "%s: %zu unfinished run%s left out", name,
			unfinished, unfinished == 1 ? " is" : "s are");
	enum ep_file_state state = EP_MAX(recording->state, recording->source_state);
	if (state != EP_FILE_COMPLETE)
		ep_note(&comparison->warnings, "%s: its costs may be too low, as it was %s", name,
			ep_file_state_name(state));
}

static void warn_of_quality(struct ep_comparison *comparison, const struct ep_diff_event *compared,
			    enum ep_side side)
{
	const struct ep_profile_event *event =
		&comparison->profiles[side]->events.items[compared->in_profile[side]];
	const struct ep_quality *quality = &event->quality;
	uint64_t taken = ep_add_saturating(event->weight.samples, quality->lost);
	if (ep_percent(quality->lost, taken) >= NOTABLE_LOSS_PERCENT)
		ep_note(&comparison->warnings,
			"%s: the %s side lost %s of its samples, so its costs are too low",
			compared->name, ep_side_name(side),
			ep_show_share(quality->lost, taken).text);
	if (quality->throttles)
		ep_note(&comparison->warnings,
			"%s: the kernel throttled the %s side, so its costs may be too low",
			compared->name, ep_side_name(side));
	uint64_t whole = quality->stacks[EP_STACK_COMPLETE];
	if (comparison->options.children && event->weight.samples &&
	    ep_percent(whole, event->weight.samples) < 95)
		ep_note(&comparison->warnings,
			"%s: %s of the %s side's stacks are whole, so callers' totals are too low",
			compared->name, ep_show_share(whole, event->weight.samples).text,
			ep_side_name(side));
}

static void warn_of_settings(struct ep_comparison *comparison, const struct ep_diff_event *event)
{
	const struct perf_event_attr *attrs[EP_SIDES];
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_evsel *evsel =
			comparison->profiles[side]->events.items[event->in_profile[side]].evsel;
		if (is_imported(evsel))
			return;
		attrs[side] = &evsel->attr;
	}
	const struct perf_event_attr *base = attrs[EP_BASE], *new = attrs[EP_NEW];
	if (base->exclude_kernel != new->exclude_kernel || base->exclude_user != new->exclude_user)
		ep_diff_leave_out(
			comparison, "the events differ: %s covers %s code on one side only",
			event->name, base->exclude_user != new->exclude_user ? "user" : "kernel");
	if (base->freq != new->freq || base->sample_period != new->sample_period)
		ep_note(&comparison->warnings,
			"the events differ: %s was sampled at another rate on each side; costs "
			"allow "
			"for that, but not for the overhead of sampling",
			event->name);
}

void ep_diff_warn_of_lone_event(struct ep_comparison *comparison, const char *name,
				enum ep_side side)
{
	ep_diff_leave_out(comparison,
			  "the events differ: only the %s side has %s, so it is not compared; "
			  "choose others with -e",
			  ep_side_name(side), name);
}

void ep_diff_warn(struct ep_comparison *comparison)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(circumstances); i++)
		if (!comparison->options.sequential || circumstances[i].put != put_command)
			warn_of_difference(comparison, &circumstances[i]);
	for (int side = 0; side < EP_SIDES; side++)
		ep_vec_for(file, &comparison->profiles[side]->files)
			warn_of_runs(comparison, file);
	ep_vec_for(event, &comparison->events) {
		warn_of_settings(comparison, event);
		for (int side = 0; side < EP_SIDES; side++)
			warn_of_quality(comparison, event, side);
	}
}
