/* -x and -j, field for field as perf prints them. */
#include <inttypes.h>

#include "format/counts/table.h"
#include "format/json.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

static long double mean_running(const struct ep_counts_table *table,
				const struct ep_counts_table_line *line)
{
	return line->figure->running / EP_MAX(table->figures->elapsed.count, 1);
}

/* Fields are never quoted. A spreadsheet would take some first characters for a formula. */
static void put_field(ep_buffer *out, const char *text, const char *forbidden,
		      const char *separator)
{
	if (*text && strchr("=+-@\"", *text))
		ep_buffer_printf(out, "\\x%02x", *text++);
	ep_text_escape(out, text, forbidden);
	ep_buffer_text(out, separator);
}

static void put_csv_scope(const struct ep_counts_table *table,
			  const struct ep_counts_table_line *line, ep_buffer *out)
{
	const char *separator = table->options->separator;
	enum ep_aggregation aggregation = table->totals->scopes.aggregation;
	if (table->is_interval)
		ep_buffer_printf(out, "%6" PRIu64 ".%09" PRIu64 "%s",
				 table->time_ns / EP_NS_PER_SECOND,
				 table->time_ns % EP_NS_PER_SECOND, separator);
	else if (table->totals->scopes.header->interval_ns)
		ep_buffer_printf(out, "%16s%s", "summary", separator);
	if (aggregation != EP_AGGREGATE_GLOBAL)
		put_field(out, ep_scope_label(line->scope).text,
			  aggregation == EP_AGGREGATE_THREAD ? separator : "", separator);
	if (ep_aggregation_joins_cpus(aggregation))
		ep_buffer_printf(out, "%u%s", line->figure->cpus, separator);
}

void ep_counts_table_csv(const struct ep_counts_table *table, ep_buffer *out)
{
	const char *separator = table->options->separator;
	bool has_cgroups = ep_counts_table_has_cgroups(table);
	for (size_t i = 0; i < table->figures->all.count; i++) {
		struct ep_counts_table_line line = ep_counts_table_line(table, i);
		put_csv_scope(table, &line, out);
		if (line.absence)
			ep_buffer_printf(out, "%s%s", line.absence, separator);
		else
			ep_buffer_printf(out, "%.*Lf%s", line.decimals, line.figure->mean.value,
					 separator);
		put_field(out, line.unit, separator, separator);
		put_field(out, line.name, separator, separator);
		if (has_cgroups)
			put_field(out, line.evsel->cgroup ?: "", separator, separator);
		if (ep_counts_table_has_repeats(table))
			ep_buffer_printf(out, "%.2f%%%s", ep_mean_error_percent(&line.figure->mean),
					 separator);
		ep_buffer_printf(out, "%.0Lf%s%.2f%s", mean_running(table, &line), separator,
				 ep_figure_share(line.figure), separator);
		if (line.metric->unit)
			ep_buffer_printf(out, "%.*f", line.metric->decimals, line.metric->value);
		ep_buffer_printf(out, "%s%s\n", separator, line.metric->unit ?: "");
	}
}

static void put_member(ep_buffer *out, const char *key, const char *text)
{
	json_t *value = ep_json_text(text);
	EP_AUTO_FREE char *quoted = json_dumps(value, JSON_ENCODE_ANY);
	ep_buffer_printf(out, "\"%s\" : %s, ", key, quoted);
	json_decref(value);
}

static void put_json_scope(const struct ep_counts_table *table,
			   const struct ep_counts_table_line *line, ep_buffer *out)
{
	const struct ep_scope *scope = line->scope;
	if (table->is_interval)
		ep_buffer_printf(out, "\"interval\" : %" PRIu64 ".%09" PRIu64 ", ",
				 table->time_ns / EP_NS_PER_SECOND,
				 table->time_ns % EP_NS_PER_SECOND);
	if (scope->kind == EP_AGGREGATE_CPU)
		ep_buffer_printf(out, "\"cpu\" : \"%d\", ", scope->id[0]);
	else if (scope->kind != EP_AGGREGATE_GLOBAL)
		put_member(out, ep_aggregation_name(scope->kind), ep_scope_label(scope).text);
	if (ep_aggregation_joins_cpus(table->totals->scopes.aggregation))
		ep_buffer_printf(out, "\"aggregate-number\" : %u, ", line->figure->cpus);
}

void ep_counts_table_json(const struct ep_counts_table *table, ep_buffer *out)
{
	bool in_array = table->options->layout == EP_COUNTS_JSON;
	bool has_cgroups = ep_counts_table_has_cgroups(table);
	for (size_t i = 0; i < table->figures->all.count; i++) {
		struct ep_counts_table_line line = ep_counts_table_line(table, i);
		if (in_array)
			ep_buffer_text(out, table->lines_before + i ? ",\n  " : "\n  ");
		ep_buffer_text(out, "{");
		put_json_scope(table, &line, out);
		if (line.absence)
			put_member(out, "counter-value", line.absence);
		else
			ep_buffer_printf(out, "\"counter-value\" : \"%.6Lf\", ",
					 line.figure->mean.value);
		put_member(out, "unit", line.unit);
		put_member(out, "event", line.name);
		if (has_cgroups)
			put_member(out, "cgroup", line.evsel->cgroup ?: "");
		if (ep_counts_table_has_repeats(table))
			ep_buffer_printf(out, "\"variance\" : %.2f, ",
					 ep_mean_error_percent(&line.figure->mean));
		ep_buffer_printf(out,
				 "\"event-runtime\" : %.0Lf, \"pcnt-running\" : %.2f, "
				 "\"metric-value\" : %.6f, \"metric-unit\" : \"%s\"}%s",
				 mean_running(table, &line), ep_figure_share(line.figure),
				 line.metric->value, line.metric->unit ?: "", in_array ? "" : "\n");
	}
}
