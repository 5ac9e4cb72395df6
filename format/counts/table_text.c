/* Counts for people: perf's columns, each as wide as its contents need. */
#include <inttypes.h>

#include "format/counts/table.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define VALUE_WIDTH 18
#define METRIC_WIDTH 8
#define MAX_PADDING 60 /* One long name should not push every line off the screen. */
#define SECOND ((long double)EP_NS_PER_SECOND)

struct widths {
	size_t scope, unit, name, cgroup, metric_unit;
};

static void widen(size_t *width, const char *text)
{
	EP_AUTO_FREE char *safe = ep_text_safe(text ?: "");
	*width = EP_MAX(*width, EP_MIN(ep_text_width(safe), MAX_PADDING));
}

static struct widths measure(const struct ep_counts_table *table)
{
	struct widths widths = { .unit = strlen("msec"), .name = strlen("context-switches") };
	for (size_t i = 0; i < table->figures->all.count; i++) {
		struct ep_counts_table_line line = ep_counts_table_line(table, i);
		if (table->totals->scopes.aggregation != EP_AGGREGATE_GLOBAL)
			widen(&widths.scope, ep_scope_label(line.scope).text);
		widen(&widths.unit, line.unit);
		widen(&widths.name, line.name);
		widen(&widths.cgroup, line.evsel->cgroup);
		widen(&widths.metric_unit, line.metric->unit);
	}
	return widths;
}

/* A column of no width is left out. */
static void put_column(ep_buffer *out, const char *text, size_t width)
{
	if (!width)
		return;
	EP_AUTO_FREE char *safe = ep_text_safe(text ?: "");
	ep_buffer_printf(out, " %s%*s", safe, (int)(width - EP_MIN(ep_text_width(safe), width)),
			 "");
}

static void end_line(ep_buffer *out)
{
	while (out->count && *ep_vec_last(out) == ' ')
		out->count--;
	ep_buffer_text(out, "\n");
}

static void put_value(const struct ep_counts_table *table, const struct ep_counts_table_line *line,
		      ep_buffer *out)
{
	if (line->absence) {
		bool forbidden = line->evsel->flags & EP_EVSEL_NOT_PERMITTED;
		ep_buffer_printf(out, "%*s", VALUE_WIDTH,
				 forbidden ? "<not permitted>" : line->absence);
		return;
	}
	EP_AUTO_FREE char *plain = ep_format("%.*Lf", line->decimals, line->figure->mean.value);
	EP_AUTO_BUFFER ep_buffer grouped = { 0 };
	size_t digits = table->options->plain_numbers ? 0 : strcspn(plain, ".");
	for (size_t i = 0; plain[i]; i++) {
		if (i && i < digits && (digits - i) % 3 == 0)
			ep_buffer_text(&grouped, ",");
		ep_buffer_put(&grouped, &plain[i], 1);
	}
	ep_buffer_printf(out, "%*s", VALUE_WIDTH, ep_buffer_string(&grouped));
}

static void put_remarks(const struct ep_counts_table *table,
			const struct ep_counts_table_line *line, const struct widths *widths,
			ep_buffer *out)
{
	const struct ep_metric *metric = line->metric;
	const struct ep_figure *figure = line->figure;
	if (widths->metric_unit) {
		EP_AUTO_FREE char *text =
			metric->unit ? ep_format("# %*.*f%s %s", METRIC_WIDTH - metric->is_percent,
						 metric->decimals, metric->value,
						 metric->is_percent ? "%" : "", metric->unit)
				     : NULL;
		ep_buffer_text(out, " ");
		put_column(out, text, strlen("#  ") + METRIC_WIDTH + widths->metric_unit);
	}
	if (figure->mean.count > 1)
		ep_buffer_printf(out, "  ( +-%6.2f%% )", ep_mean_error_percent(&figure->mean));
	if (ep_figure_share(figure) < 100)
		ep_buffer_printf(out, "  (%.2f%%)", EP_MIN(ep_figure_share(figure), 99.99));
	if (figure->mean.count && figure->mean.count < table->figures->elapsed.count)
		ep_buffer_printf(out, "  (in %" PRIu64 " of %" PRIu64 " runs)", figure->mean.count,
				 table->figures->elapsed.count);
}

static void put_line(const struct ep_counts_table *table, const struct ep_counts_table_line *line,
		     const struct widths *widths, ep_buffer *out)
{
	if (table->is_interval)
		ep_buffer_printf(out, "%16.9Lf", table->time_ns / SECOND);
	put_column(out, ep_scope_label(line->scope).text, widths->scope);
	if (ep_aggregation_joins_cpus(table->totals->scopes.aggregation))
		ep_buffer_printf(out, " %4u", line->figure->cpus);
	put_value(table, line, out);
	put_column(out, line->unit, widths->unit);
	put_column(out, line->name, widths->name);
	put_column(out, line->evsel->cgroup, widths->cgroup);
	put_remarks(table, line, widths, out);
	end_line(out);
}

static void put_column_titles(const struct ep_counts_table *table, const struct widths *widths,
			      ep_buffer *out)
{
	enum ep_aggregation aggregation = table->totals->scopes.aggregation;
	ep_buffer_printf(out, "#%15s", "time");
	put_column(out, ep_aggregation_name(aggregation), widths->scope);
	ep_buffer_printf(out, "%s%*s", ep_aggregation_joins_cpus(aggregation) ? " cpus" : "",
			 VALUE_WIDTH, "counts");
	put_column(out, "unit", widths->unit);
	ep_buffer_text(out, " events\n");
}

#define MAX_COMMAND_WIDTH 1000

static void put_title(const struct ep_counts_table *table, ep_buffer *out)
{
	const struct ep_header *header = table->totals->scopes.header;
	ep_buffer_text(out, "\n Performance counter stats");
	if (header->target) {
		ep_buffer_text(out, " for ");
		ep_text_escape(out, header->target, "");
	} else if (header->command.count) {
		ep_buffer_text(out, " for '");
		EP_AUTO_BUFFER ep_buffer words = { 0 };
		for (size_t i = 0; i < header->command.count; i++) {
			ep_buffer_text(&words, i ? " " : "");
			ep_text_escape(&words, header->command.items[i], "");
		}
		ep_text_fit(out, ep_buffer_string(&words), MAX_COMMAND_WIDTH);
		ep_buffer_text(out, "'");
	}
	if (ep_counts_table_has_repeats(table))
		ep_buffer_printf(out, " (%" PRIu64 " runs)", table->figures->elapsed.count);
	if (strcmp(ep_header_sampler(header), "accounting") == 0)
		ep_buffer_text(out, ", from the kernel's accounting");
	ep_buffer_text(out, ":\n\n");
}

static void put_seconds(ep_buffer *out, const struct ep_mean *ns, const char *what)
{
	ep_buffer_printf(out, "%*.9Lf", VALUE_WIDTH, ns->value / SECOND);
	if (ns->count > 1)
		ep_buffer_printf(out, " +- %.9Lf seconds %-12s  ( +-%6.2f%% )\n",
				 ep_mean_error(ns) / SECOND, what, ep_mean_error_percent(ns));
	else
		ep_buffer_printf(out, " seconds %s\n", what);
}

static void put_times(const struct ep_counts_table *table, ep_buffer *out)
{
	struct ep_mean user = { 0 }, system = { 0 };
	size_t number = 0;
	ep_buffer_text(out, "\n");
	ep_vec_for(run, table->runs) {
		if (table->options->run_table)
			ep_buffer_printf(out, "%*.9Lf (%+.9Lf) run %zu\n", VALUE_WIDTH,
					 run->wall_ns / SECOND,
					 (run->wall_ns - table->figures->elapsed.value) / SECOND,
					 ++number);
		if (run->has_status) {
			ep_mean_add(&user, run->user_ns);
			ep_mean_add(&system, run->system_ns);
		}
	}
	ep_buffer_text(out, number ? "\n" : "");
	put_seconds(out, &table->figures->elapsed, "time elapsed");
	/* With another target, the command only kept the time. */
	if (user.count && !table->totals->scopes.header->target) {
		ep_buffer_text(out, "\n");
		put_seconds(out, &user, "user");
		put_seconds(out, &system, "sys");
	}
	ep_buffer_text(out, "\n");
}

void ep_counts_table_text(const struct ep_counts_table *table, ep_buffer *out)
{
	struct widths widths = measure(table);
	if (!table->is_interval)
		put_title(table, out);
	else if (!table->lines_before)
		put_column_titles(table, &widths, out);
	for (size_t i = 0; i < table->figures->all.count; i++) {
		struct ep_counts_table_line line = ep_counts_table_line(table, i);
		put_line(table, &line, &widths, out);
	}
	if (!table->is_interval)
		put_times(table, out);
}
