/* The views of waiting: by function, one by one, and beside each thread's running time. */
#include "format/json.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/profile/time_of_day.h"
#include "report/views/grid.h"
#include "report/views/view.h"

#define MOST_IN_TEXT 20
#define MOST_IN_JSON 1000
#define STACK_INDENT 4

static const char *text_of(const struct ep_waits *waits, uint32_t number)
{
	return number ? ep_pool_string(&waits->strings, number) : "[unknown]";
}

static int by_total(const void *left, const void *right)
{
	const struct ep_wait_place *a = left, *b = right;
	return a->total != b->total ? EP_COMPARE(b->total, a->total)
				    : EP_COMPARE(a->function, b->function);
}

static void print_runnable(const struct ep_waits *waits, FILE *out)
{
	uint64_t runnable = 0;
	ep_vec_for(thread, &waits->threads)
		runnable = ep_add_saturating(runnable, thread->runnable);
	if (runnable)
		fprintf(out, "Besides, threads were runnable but had no CPU for %s; see --wall.\n",
			ep_show_duration(runnable).text);
}

size_t ep_wait_places_print(const struct ep_waits *waits, const struct ep_view_options *options,
			    struct ep_weight whole, FILE *out)
{
	EP_VEC(struct ep_wait_place) places = { 0 };
	ep_vec_for(place, &waits->places)
		if (ep_percent(place->total, whole.period) >= options->listing.percent_limit)
			ep_vec_push(&places, *place);
	ep_vec_sort(&places, by_total);
	struct ep_grid grid = { .number_columns = 5 };
	ep_grid_add_titles(&grid, "Share|Total ms|Waits|Longest ms|Threads|Command|Blocked in");
	ep_grid_add_titles(&grid, waits->has_wakers ? "Function|Mostly woken by" : "Function");
	ep_vec_for(place, &places) {
		ep_grid_add(&grid, "%.2f%%", ep_percent(place->total, whole.period));
		ep_grid_add_ms(&grid, place->total);
		ep_grid_add(&grid, "%s", ep_show_count(place->count).text);
		ep_grid_add_ms(&grid, place->longest);
		ep_grid_add(&grid, "%s", ep_show_count(place->threads).text);
		ep_grid_add_name(&grid, text_of(waits, place->comm));
		ep_grid_add_name(&grid, text_of(waits, place->call));
		ep_grid_add_name(&grid, text_of(waits, place->function));
		if (waits->has_wakers)
			ep_grid_add_name(&grid, place->waker ? text_of(waits, place->waker) : "");
	}
	ep_grid_print(&grid, &options->terminal, out);
	print_runnable(waits, out);
	size_t left_out = waits->places.count - places.count;
	ep_vec_free(&places);
	return left_out;
}

#define for_each_label(label, stack)                           \
	for (const char *(label) = (const char *)(stack).data; \
	     (label) < (const char *)(stack).data + (stack).size; (label) += strlen(label) + 1)

static void print_stack(const struct ep_waits *waits, const struct ep_view_options *options,
			uint32_t number, FILE *out)
{
	struct ep_bytes stack = ep_pool_get(&waits->strings, number);
	EP_AUTO_BUFFER ep_buffer line = { 0 }, wrapped = { 0 };
	for_each_label(label, stack)
	{
		ep_buffer_text(&line, line.count ? " > " : "");
		ep_text_escape(&line, label, "");
	}
	ep_text_wrap(&wrapped, ep_buffer_string(&line), STACK_INDENT, options->terminal.width);
	fprintf(out, "%*s%s%s%s", STACK_INDENT, "", ep_style(&options->terminal, EP_STYLE_DIM),
		ep_buffer_string(&wrapped), ep_style(&options->terminal, EP_STYLE_PLAIN));
}

static void print_wait(const struct ep_waits *waits, const struct ep_view_options *options,
		       const struct ep_wait *wait, FILE *out)
{
	const struct ep_wait_place *place = &waits->places.items[wait->place];
	EP_AUTO_FREE char *what =
		ep_format("%s in %s, thread %u (%s)", text_of(waits, place->function),
			  text_of(waits, place->call), wait->tid, text_of(waits, wait->comm));
	EP_AUTO_FREE char *safe = ep_text_safe(what);
	EP_AUTO_FREE char *start =
		options->time_of_day
			? ep_strdup(ep_show_instant(wait->instant - wait->instant % EP_NS_PER_MS)
					    .text)
			: ep_format("+%.3fs", (double)wait->start / EP_NS_PER_SECOND);
	fprintf(out, "\n%s%.1f ms%s at %s: %s\n", ep_style(&options->terminal, EP_STYLE_BOLD),
		(double)wait->duration / EP_NS_PER_MS, ep_style(&options->terminal, EP_STYLE_PLAIN),
		start, safe);
	print_stack(waits, options, wait->stack, out);
	if (wait->has_waker) {
		EP_AUTO_FREE char *who =
			ep_format("%s, thread %u (%s)", text_of(waits, wait->waker_function),
				  wait->waker_tid, text_of(waits, wait->waker_comm));
		EP_AUTO_FREE char *safe_who = ep_text_safe(who);
		fprintf(out, "  woken by %s; it then waited %s for a CPU\n", safe_who,
			ep_show_duration(wait->runnable_ns).text);
		print_stack(waits, options, wait->waker_stack, out);
	}
	if (wait->alike)
		fprintf(out, "  and %s shorter with this stack, in %s thread%s\n",
			ep_show_count(wait->alike).text, ep_show_count(wait->alike_threads).text,
			wait->alike_threads == 1 ? "" : "s");
}

void ep_view_waits(const struct ep_profile *profile, const struct ep_view_options *options,
		   FILE *out)
{
	ep_wait_vec longest = { 0 };
	ep_waits_longest(&profile->waits, MOST_IN_TEXT, &longest);
	ep_view_heading(profile, options, out);
	ep_vec_for(wait, &longest)
		print_wait(&profile->waits, options, wait, out);
	fputs(longest.count ? "" : "\nThere are no waits.\n", out);
	ep_vec_free(&longest);
}

static json_t *stack_json(const struct ep_waits *waits, uint32_t number)
{
	struct ep_bytes stack = ep_pool_get(&waits->strings, number);
	json_t *labels = json_array();
	for_each_label(label, stack) json_array_append_new(labels, ep_json_text(label));
	return labels;
}

static json_t *waker_json(const struct ep_waits *waits, const struct ep_wait *wait)
{
	if (!wait->has_waker)
		return json_null();
	return json_pack("{s:o, s:i, s:o, s:o, s:o}", "comm",
			 ep_json_text(text_of(waits, wait->waker_comm)), "tid", wait->waker_tid,
			 "function", ep_json_text(text_of(waits, wait->waker_function)), "stack",
			 stack_json(waits, wait->waker_stack), "runnable",
			 ep_json_count(wait->runnable_ns));
}

void ep_view_waits_json(const struct ep_profile *profile, const struct ep_view_options *options,
			FILE *out)
{
	const struct ep_waits *waits = &profile->waits;
	ep_wait_vec longest = { 0 };
	ep_waits_longest(waits, MOST_IN_JSON, &longest);
	json_t *list = json_array();
	ep_vec_for(wait, &longest) {
		const struct ep_wait_place *place = &waits->places.items[wait->place];
		json_array_append_new(
			list,
			json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "comm",
				  ep_json_text(text_of(waits, wait->comm)), "tid", wait->tid,
				  "start", ep_json_count(wait->start), "start_unix_ns",
				  wait->instant ? ep_json_count(wait->instant) : json_null(),
				  "duration", ep_json_count(wait->duration), "function",
				  ep_json_text(text_of(waits, place->function)), "blocked_in",
				  ep_json_text(text_of(waits, place->call)), "stack",
				  stack_json(waits, wait->stack), "waker", waker_json(waits, wait),
				  "alike", ep_json_count(wait->alike)));
	}
	ep_vec_free(&longest);
	ep_json_print(json_pack("{s:o}", "waits", list), out);
}

static uint64_t running_time(const struct ep_thread_time *thread)
{
	return thread->is_timed ? thread->running : thread->sampled;
}

static uint64_t wall_time(const struct ep_thread_time *thread)
{
	return ep_add_saturating(ep_add_saturating(running_time(thread), thread->runnable),
				 thread->blocked);
}

void ep_view_wall(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out)
{
	struct ep_grid grid = { .number_columns = 6 };
	ep_grid_add_titles(&grid, "Wall ms|Running ms|Runnable ms|Blocked ms|Pid|Tid|Command");
	ep_vec_for(thread, &profile->waits.threads) {
		if (!thread->comm) /* It has no samples, or none that passed the filters. */
			continue;
		ep_grid_add_ms(&grid, wall_time(thread));
		ep_grid_add_ms(&grid, running_time(thread));
		thread->is_timed ? ep_grid_add_ms(&grid, thread->runnable)
				 : ep_grid_add(&grid, "?");
		ep_grid_add_ms(&grid, thread->blocked);
		ep_grid_add(&grid, "%d", (int32_t)thread->pid);
		ep_grid_add(&grid, "%d", (int32_t)thread->tid);
		ep_grid_add_name(&grid, text_of(&profile->waits, thread->comm));
	}
	ep_view_heading(profile, options, out);
	fputc('\n', out);
	ep_grid_print(&grid, &options->terminal, out);
}

void ep_view_wall_json(const struct ep_profile *profile, const struct ep_view_options *options,
		       FILE *out)
{
	json_t *threads = json_array();
	ep_vec_for(thread, &profile->waits.threads)
		if (thread->comm)
			json_array_append_new(
				threads,
				json_pack("{s:o, s:i, s:i, s:o, s:o, s:o, s:o}", "comm",
					  ep_json_text(text_of(&profile->waits, thread->comm)),
					  "pid", thread->pid, "tid", thread->tid, "wall",
					  ep_json_count(wall_time(thread)), "running",
					  ep_json_count(running_time(thread)), "runnable",
					  thread->is_timed ? ep_json_count(thread->runnable)
							   : json_null(),
					  "blocked", ep_json_count(thread->blocked)));
	ep_json_print(json_pack("{s:o}", "threads", threads), out);
}
