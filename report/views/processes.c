/* The tree of processes, and their sums by command. */
#include "format/json.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/profile/time_of_day.h"
#include "report/views/grid.h"
#include "report/views/view.h"

#define DEEPEST_INDENT 32

struct command_sum {
	uint32_t comm;
	uint64_t count;
	int64_t period;
	uint64_t longest;
};

static bool counts_time(const struct ep_processes *processes)
{
	return processes->event && ep_evsel_counts_time(processes->event);
}

static double percent_of(int64_t period, uint64_t whole)
{
	return (period < 0 ? -1 : 1) * ep_percent(ep_magnitude(period), whole);
}

static void add_cost(struct ep_grid *grid, const struct ep_processes *processes, int64_t period)
{
	if (counts_time(processes))
		ep_grid_add(grid, "%.1f", (double)period / EP_NS_PER_MS);
	else
		ep_grid_add_name(grid, processes->event
					       ? ep_show_value(processes->event, period).text
					       : "0");
}

static int costlier_first(const void *left, const void *right)
{
	const struct command_sum *a = left, *b = right;
	return a->period != b->period ? EP_COMPARE(b->period, a->period)
				      : EP_COMPARE(a->comm, b->comm);
}

static void print_commands(const struct ep_processes *processes,
			   const struct ep_view_options *options, uint64_t whole, FILE *out)
{
	EP_VEC(struct command_sum) sums = { 0 };
	ep_vec_for(process, &processes->all) {
		struct command_sum *sum = ep_vec_at(&sums, process->comm);
		*sum = (struct command_sum){ process->comm, sum->count + 1,
					     ep_add_signed(sum->period, process->own.period),
					     EP_MAX(sum->longest, process->end - process->start) };
	}
	ep_vec_sort(&sums, costlier_first);
	struct ep_grid grid = { .number_columns = 4 };
	ep_grid_add_titles(&grid, counts_time(processes) ? "Share|Own ms" : "Share|Own");
	ep_grid_add_titles(&grid, "Processes|Longest ms|Command");
	ep_vec_for(sum, &sums) {
		if (!sum->count ||
		    ep_percent(ep_magnitude(sum->period), whole) < options->listing.percent_limit)
			continue;
		ep_grid_add(&grid, "%.2f%%", percent_of(sum->period, whole));
		add_cost(&grid, processes, sum->period);
		ep_grid_add(&grid, "%s", ep_show_count(sum->count).text);
		ep_grid_add_ms(&grid, sum->longest);
		ep_grid_add_name(&grid, sum->comm ? ep_pool_string(&processes->strings, sum->comm)
						  : "[unknown]");
	}
	ep_vec_free(&sums);
	ep_grid_print(&grid, &options->terminal, out);
}

static void add_process(struct ep_grid *grid, const struct ep_processes *processes,
			const struct ep_process_life *process, size_t depth, bool has_argv,
			bool time_of_day)
{
	EP_AUTO_BUFFER ep_buffer command = { 0 };
	ep_process_show(&command, processes, process);
	if (time_of_day)
		ep_grid_add(
			grid, "%s",
			ep_show_instant(process->instant - process->instant % EP_NS_PER_MS).text);
	else
		ep_grid_add_ms(grid, process->start);
	ep_grid_add(grid, "%s%.1f", process->has_ended ? "" : ">",
		    (double)(process->end - process->start) / EP_NS_PER_MS);
	add_cost(grid, processes, process->own.period);
	add_cost(grid, processes, process->total_period);
	ep_grid_add(grid, "%d", (int32_t)process->pid);
	ep_grid_add(grid, "%*s%s%s", (int)EP_MIN(2 * depth, DEEPEST_INDENT), "",
		    ep_buffer_string(&command),
		    has_argv && !process->argv ? " [arguments unknown]" : "");
}

/* Numbers count from 1 here, and 0 is the parent of all roots. */
static void print_tree(const struct ep_processes *processes, const struct ep_view_options *options,
		       uint64_t whole, FILE *out)
{
	const struct ep_process_life *all = processes->all.items;
	size_t count = processes->all.count, left_out = 0;
	EP_AUTO_FREE uint32_t *first_child = ep_alloc_zeroed(count + 1, sizeof(uint32_t));
	EP_AUTO_FREE uint32_t *next_sibling = ep_alloc_zeroed(count + 1, sizeof(uint32_t));
	bool has_argv = false;
	for (uint32_t number = (uint32_t)count; number; number--) {
		const struct ep_process_life *process = &all[number - 1];
		has_argv |= process->argv != 0;
		if (ep_percent(ep_magnitude(process->total_period), whole) <
		    options->listing.percent_limit) {
			left_out++;
			continue;
		}
		next_sibling[number] = first_child[process->parent];
		first_child[process->parent] = number;
	}
	struct ep_grid grid = { .number_columns = 5 };
	ep_grid_add_titles(&grid, options->time_of_day ? "Start" : "Start ms");
	ep_grid_add_titles(&grid, counts_time(processes) ? "Duration ms|Own ms|Total ms|Pid|Command"
							 : "Duration ms|Own|Total|Pid|Command");
	for (uint32_t number = first_child[0], depth = 0; number;) {
		add_process(&grid, processes, &all[number - 1], depth, has_argv,
			    options->time_of_day);
		if (first_child[number]) {
			number = first_child[number];
			depth++;
			continue;
		}
		for (; number && !next_sibling[number]; depth--)
			number = all[number - 1].parent;
		number = next_sibling[number];
	}
	ep_grid_print(&grid, &options->terminal, out);
	if (left_out)
		fprintf(out, "%s more are below %g%%\n", ep_show_count(left_out).text,
			options->listing.percent_limit);
	if (!has_argv)
		ep_note(options->notes, "to see each command line, record with --argv");
}

void ep_view_processes(const struct ep_profile *profile, const struct ep_view_options *options,
		       FILE *out)
{
	uint64_t whole = 0;
	ep_vec_for(process, &profile->processes.all)
		whole = ep_add_saturating(whole, ep_magnitude(process->own.period));
	ep_view_heading(profile, options, out);
	fputc('\n', out);
	print_commands(&profile->processes, options, whole, out);
	fputc('\n', out);
	print_tree(&profile->processes, options, whole, out);
}

static json_t *argv_json(const struct ep_processes *processes, uint32_t number)
{
	struct ep_bytes argv = ep_pool_get(&processes->strings, number);
	json_t *words = number ? json_array() : json_null();
	for (size_t at = 0; at < argv.size; at += strlen((const char *)argv.data + at) + 1)
		json_array_append_new(words, ep_json_text((const char *)argv.data + at));
	return words;
}

void ep_view_processes_json(const struct ep_profile *profile, const struct ep_view_options *options,
			    FILE *out)
{
	const struct ep_processes *processes = &profile->processes;
	const struct ep_evsel *event = processes->event;
	json_t *list = json_array();
	ep_vec_for(process, &processes->all)
		json_array_append_new(
			list,
			json_pack("{s:i, s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:b, s:o, s:o, s:o}",
				  "pid", process->pid, "ppid",
				  process->ppid ? json_integer(process->ppid) : json_null(), "comm",
				  ep_json_text(ep_pool_string(&processes->strings, process->comm)),
				  "argv", argv_json(processes, process->argv), "argv_cut",
				  process->argv && process->argv_is_cut, "start",
				  ep_json_count(process->start), "start_unix_ns",
				  process->instant ? ep_json_count(process->instant) : json_null(),
				  "end", ep_json_count(process->end), "ended", process->has_ended,
				  "samples", ep_json_count(process->own.samples), "period",
				  json_integer(process->own.period), "total_period",
				  json_integer(process->total_period)));
	ep_json_print(json_pack("{s:o, s:o, s:o}", "event",
				ep_json_text(event ? event->name : NULL), "unit",
				ep_json_text(event ? ep_unit_name(event) : NULL), "processes",
				list),
		      out);
}
