#include "lib/profile/recording.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/profile/labels.h"

void ep_header_show_command(ep_buffer *out, const struct ep_header *header)
{
	if (header->typed_command)
		ep_text_shell_line(out, header->typed_command);
	else
		ep_text_shell_words(out, header->command.items, header->command.count);
}

void ep_header_free(struct ep_header *header)
{
	char *strings[] = { header->recorder,	    header->target,  header->hostname,
			    header->kernel_release, header->machine, header->cpu_model,
			    header->aggregation,    header->sampler, header->typed_command };
	for (size_t i = 0; i < EP_ARRAY_LEN(strings); i++)
		free(strings[i]);
	ep_string_vec_free(&header->recorder_command);
	ep_string_vec_free(&header->command);
	ep_string_vec_free(&header->notes);
	ep_string_vec_free(&header->labels);
	ep_vec_free(&header->cpus);
	ep_vec_free(&header->clock_steps);
	*header = (struct ep_header){ 0 };
}

uint64_t ep_instant_of(const struct ep_header *header, uint64_t time)
{
	size_t step = header->clock_steps.count;
	while (step && header->clock_steps.items[step - 1].time > time)
		step--;
	return time - header->started_clock_ns + header->started_wall_ns +
	       (step ? (uint64_t)header->clock_steps.items[step - 1].offset_ns : 0);
}

const char *ep_file_state_name(enum ep_file_state state)
{
	static const char *const names[] = {
		[EP_FILE_COMPLETE] = "complete",
		[EP_FILE_TRUNCATED] = "truncated",
		[EP_FILE_DAMAGED] = "damaged",
	};
	return names[state];
}

void ep_recording_add_damage(struct ep_recording *recording, enum ep_file_state state,
			     struct ep_damage damage, const char *what_format, ...)
{
	va_list arguments;
	va_start(arguments, what_format);
	vsnprintf(damage.what, sizeof(damage.what), what_format, arguments);
	va_end(arguments);
	ep_vec_push(&recording->damage, damage);
	recording->state = EP_MAX(recording->state, state);
}

bool ep_run_has_event(const struct ep_run *run, uint32_t evsel)
{
	ep_vec_for(event, &run->events)
		if (*event == evsel)
			return true;
	return !run->events.count;
}

void ep_run_free(struct ep_run *run)
{
	if (run->origin)
		ep_header_free(run->origin);
	free(run->origin);
	ep_vec_free(&run->events);
}

bool ep_windows_contain(const ep_windows *windows, uint64_t time, uint32_t run)
{
	ep_vec_for(window, windows)
		if (time >= window->first && time <= window->last && ep_window_has_run(window, run))
			return true;
	return !windows->count;
}

uint64_t ep_windows_length(const ep_windows *windows, uint64_t start, uint64_t end, uint32_t run)
{
	uint64_t length = 0;
	while (start < end) { /* They may overlap, and are in no order. */
		uint64_t from = windows->count ? end : start, to = end;
		ep_vec_for(window, windows) {
			if (window->last < start || EP_MAX(window->first, start) >= from ||
			    window->first > window->last || !ep_window_has_run(window, run))
				continue;
			from = EP_MAX(window->first, start);
			to = EP_MIN(end - 1, window->last) + 1;
		}
		length += to - from;
		start = to;
	}
	return length;
}

bool ep_windows_overlap(const ep_windows *windows, uint64_t first, uint64_t last)
{
	ep_vec_for(window, windows)
		if (EP_MAX(first, window->first) <= EP_MIN(last, window->last))
			return true;
	return !windows->count;
}

bool ep_recording_ends_at(const struct ep_recording *recording, uint64_t time)
{
	const struct ep_run *run = recording->runs.items;
	return recording->runs.count == 1 && run->ended && !run->origin &&
	       recording->header.started_clock_ns + run->wall_ns == time;
}

struct ep_window ep_recording_narrow(const struct ep_recording *recording, uint64_t first,
				     uint64_t last)
{
	struct ep_window span = { UINT64_MAX, 0 };
	ep_vec_for(window, &recording->windows) {
		span.first = EP_MIN(span.first, EP_MAX(window->first, first));
		span.last = EP_MAX(span.last, EP_MIN(window->last, last));
	}
	return span.first <= span.last ? span : (struct ep_window){ first, EP_MAX(first, last) };
}

bool ep_recording_has_labels(const struct ep_recording *recording)
{
	for (size_t run = 0; run < recording->runs.count; run++)
		if (ep_run_header(recording, run)->labels.count)
			return true;
	return false;
}

void ep_recording_add_labels(struct ep_recording *recording, const ep_string_vec *labels)
{
	ep_labels_update(&recording->header.labels, labels);
	ep_vec_for(run, &recording->runs)
		if (run->origin)
			ep_labels_update(&run->origin->labels, labels);
}

struct ep_run ep_recording_cpu_time(const struct ep_recording *recording)
{
	struct ep_run sum = { 0 };
	ep_vec_for(run, &recording->runs) {
		sum.used_ns = ep_add_saturating(sum.used_ns, run->used_ns);
		sum.sampled_ns = ep_add_saturating(sum.sampled_ns, run->sampled_ns);
	}
	return sum;
}

void ep_recording_free(struct ep_recording *recording)
{
	ep_header_free(&recording->header);
	ep_evlist_free(&recording->evlist);
	ep_vec_for(run, &recording->runs)
		ep_run_free(run);
	ep_vec_free(&recording->runs);
	ep_vec_free(&recording->totals);
	ep_vec_free(&recording->damage);
	ep_vec_free(&recording->windows);
}
