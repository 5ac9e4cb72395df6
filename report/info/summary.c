#include "report/info/summary.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "lib/profile/time_of_day.h"

#define MOST_WINDOWS 3
#define NOTABLE_CPU_NS (200 * EP_NS_PER_MS)
#define WELL_SAMPLED_PERCENT 85

/* Starts the next item of a list that began at `start`. */
static void separate(ep_buffer *out, size_t start)
{
	ep_buffer_text(out, out->count > start ? ", " : "");
}

void ep_summary_subject(ep_buffer *out, const struct ep_recording *recording)
{
	const struct ep_header *header = &recording->header;
	if (header->target) {
		ep_text_escape(out, header->target, "");
		ep_buffer_text(out, header->command.count ? ", during " : "");
	}
	const ep_string_vec *recorder = &header->recorder_command;
	if (header->command.count || header->target)
		ep_header_show_command(out, header);
	else if (recorder->count)
		ep_text_shell_words(out, recorder->items, recorder->count);
	else
		ep_buffer_text(out, "(command not recorded)");
}

void ep_summary_labels(ep_buffer *out, const struct ep_header *header)
{
	EP_AUTO_BUFFER ep_buffer labels = { 0 };
	ep_labels_show(&labels, &header->labels);
	ep_text_escape(out, ep_buffer_string(&labels), "");
}

static void put_origin(ep_buffer *out, const struct ep_header *origin)
{
	size_t start = out->count;
	ep_summary_labels(out, origin);
	separate(out, start);
	ep_summary_host(out, origin);
	ep_buffer_text(out, out->count > start ? ": " : "");
}

void ep_summary_run(ep_buffer *out, const struct ep_run *run)
{
	if (run->origin)
		put_origin(out, run->origin);
	if (!run->ended || !run->wall_ns) {
		ep_buffer_text(out, run->ended ? "times not recorded" : "end not recorded");
		return;
	}
	ep_buffer_printf(out, "%s wall", ep_show_duration(run->wall_ns).text);
	if (run->user_ns || run->system_ns)
		ep_buffer_printf(out, ", %s user, %s system", ep_show_duration(run->user_ns).text,
				 ep_show_duration(run->system_ns).text);
	if (run->peak_memory_bytes)
		ep_buffer_printf(out, ", %s peak", ep_show_size(run->peak_memory_bytes).text);
	if (run->has_status)
		ep_buffer_printf(out, ", exit status %d", run->exit_status);
}

void ep_summary_runs(ep_buffer *out, const struct ep_recording *recording)
{
	size_t start = out->count;
	if (recording->runs.count > 1)
		ep_buffer_printf(out, "%zu runs", recording->runs.count);
	else if (recording->runs.items[0].wall_ns)
		ep_summary_run(out, &recording->runs.items[0]);
	if (recording->files)
		ep_buffer_printf(out, "%s%s files", out->count > start ? "; " : "",
				 ep_show_count(recording->files).text);
	if (recording->files_read < recording->files)
		ep_buffer_printf(out, ", of which %s had to be read",
				 ep_show_count(recording->files_read).text);
	struct ep_run cpu = ep_recording_cpu_time(recording);
	if (cpu.used_ns > NOTABLE_CPU_NS &&
	    ep_percent(cpu.sampled_ns, cpu.used_ns) < WELL_SAMPLED_PERCENT)
		ep_buffer_printf(out, "; only %s of the CPU time was sampled",
				 ep_show_share(cpu.sampled_ns, cpu.used_ns).text);
}

void ep_summary_times(ep_buffer *out, const struct ep_recording *recording)
{
	size_t shown = 0;
	ep_vec_for(window, &recording->windows) {
		if (!window->is_time_of_day || window->first > window->last ||
		    shown++ >= MOST_WINDOWS)
			continue;
		const struct ep_header *header = ep_run_header(recording, window->first_run);
		ep_buffer_printf(
			out, "%s %s to %s", shown > 1 ? ", and from" : "From",
			window->first
				? ep_show_local_time(ep_instant_of(header, window->first)).text
				: "the start",
			window->last < UINT64_MAX
				? ep_show_local_time(ep_instant_of(header, window->last + 1)).text
				: "the end");
	}
	if (shown > MOST_WINDOWS)
		ep_buffer_printf(out, ", and %zu more times", shown - MOST_WINDOWS);
}

void ep_summary_host(ep_buffer *out, const struct ep_header *header)
{
	size_t start = out->count;
	const char *parts[][2] = { { "", header->hostname },
				   { "Linux ", header->kernel_release },
				   { "", header->machine } };
	for (size_t i = 0; i < EP_ARRAY_LEN(parts); i++) {
		if (!parts[i][1] || !*parts[i][1])
			continue;
		separate(out, start);
		ep_buffer_text(out, parts[i][0]);
		ep_text_escape(out, parts[i][1], "");
	}
	char date[32];
	struct tm utc;
	time_t seconds =
		(time_t)(ep_instant_of(header, header->started_clock_ns) / EP_NS_PER_SECOND);
	if (seconds && gmtime_r(&seconds, &utc) &&
	    strftime(date, sizeof(date), "%F %T UTC", &utc)) {
		separate(out, start);
		ep_buffer_text(out, date);
	}
}

struct ep_shown ep_show_error(struct ep_weight weight)
{
	struct ep_shown shown = { "" };
	double percent = ep_percent(ep_weight_error(weight), ep_magnitude(weight.period));
	if (weight.period)
		snprintf(shown.text, sizeof(shown.text), "±%.*f%%", percent < 9.95, percent);
	return shown;
}

static void summarize_blocks(ep_buffer *out, const struct ep_evsel *evsel, struct ep_weight weight)
{
	uint64_t blocks = ep_weight_blocks(weight);
	bool is_sampled = ep_measure(evsel).precision != EP_PRECISION_EXACT;
	if (!weight.samples) {
		ep_buffer_text(out, "no blocks seen");
		return;
	}
	ep_buffer_printf(out, "%s%s%s in %s block%s", ep_show_value(evsel, weight.period).text,
			 is_sampled ? " " : "", is_sampled ? ep_show_error(weight).text : "",
			 ep_show_count(blocks).text, blocks == 1 ? "" : "s");
	if (is_sampled)
		ep_buffer_printf(out, ", from %s sample%s", ep_show_count(weight.samples).text,
				 weight.samples == 1 ? "" : "s");
}

void ep_summary_weight(ep_buffer *out, const struct ep_evsel *evsel, struct ep_weight weight)
{
	struct ep_shown value = ep_show_value(evsel, weight.period);
	if (ep_evsel_has_blocks(evsel)) {
		summarize_blocks(out, evsel, weight);
		return;
	}
	if (ep_measure(evsel).precision == EP_PRECISION_UNKNOWN) { /* Its samples are only sums. */
		ep_text_escape(out, value.text, "");
		return;
	}
	ep_buffer_printf(out, "%s sample%s", ep_show_count(weight.samples).text,
			 weight.samples == 1 ? "" : "s");
	bool is_count = strcmp(ep_unit_name(evsel), "count") == 0;
	if (!weight.samples || (is_count && (uint64_t)weight.period == weight.samples))
		return;
	ep_buffer_text(out, " (");
	ep_text_escape(out, value.text, "");
	ep_buffer_text(out, is_count ? " events)" : ")");
}

void ep_summary_event(ep_buffer *out, const struct ep_profile *profile,
		      const struct ep_profile_event *event)
{
	struct ep_shown recorded = ep_show_count(event->quality.recorded);
	if (profile->by_branch) {
		ep_buffer_printf(out, "%s branches, of %s samples recorded",
				 ep_show_count(event->weight.samples).text, recorded.text);
		return;
	}
	ep_summary_weight(out, event->evsel, event->weight);
	if (event->weight.samples < event->quality.recorded)
		ep_buffer_printf(out, ", chosen from %s", recorded.text);
}

void ep_summary_quality(ep_buffer *out, const struct ep_quality *quality, uint64_t samples)
{
	if (quality->lost)
		ep_buffer_printf(out, "%s lost (%s)", ep_show_count(quality->lost).text,
				 ep_show_share(quality->lost,
					       ep_add_saturating(quality->lost, quality->recorded))
					 .text);
	else
		ep_buffer_text(out, quality->losses_unknown ? "losses unknown" : "none lost");
	if (quality->throttles)
		ep_buffer_printf(out, "; throttled by the kernel %s times",
				 ep_show_count(quality->throttles).text);
	if (!samples)
		return;

	static const char *const faults[EP_STACK_STATES] = { [EP_STACK_TRUNCATED] = "truncated",
							     [EP_STACK_BROKEN] = "broken",
							     [EP_STACK_DAMAGED] = "damaged" };
	uint64_t stacks = ep_quality_stacks(quality);
	if (stacks && quality->losses_unknown)
		ep_buffer_text(out, "; stacks may be cut");
	else if (stacks)
		ep_buffer_printf(out, "; stacks %s whole",
				 ep_show_share(quality->stacks[EP_STACK_COMPLETE], stacks).text);
	else
		ep_buffer_text(out, "; no stacks recorded");
	for (size_t state = 0; state < EP_STACK_STATES; state++)
		if (faults[state] && quality->stacks[state])
			ep_buffer_printf(out, ", %s %s", ep_show_count(quality->stacks[state]).text,
					 faults[state]);
	if (quality->unnamed)
		ep_buffer_printf(out, "; %s unnamed (%s)", ep_show_count(quality->unnamed).text,
				 ep_show_share(quality->unnamed, samples).text);
	else
		ep_buffer_text(out, "; none unnamed");
}

void ep_summary_state(ep_buffer *out, const struct ep_recording *recording)
{
	if (recording->state != EP_FILE_COMPLETE)
		ep_buffer_printf(out, "The file is %s: this is what could be recovered.",
				 ep_file_state_name(recording->state));
	else if (recording->source_state != EP_FILE_COMPLETE)
		ep_buffer_printf(out, "The file was salvaged from a %s one.",
				 ep_file_state_name(recording->source_state));
	if (recording->missing_samples)
		ep_buffer_printf(out, " %s samples are missing.",
				 ep_show_count(recording->missing_samples).text);
}
