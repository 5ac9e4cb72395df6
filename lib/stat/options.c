#include "lib/stat/options.h"

static const char *const aggregation_names[] = {
	[EP_AGGREGATE_THREAD] = "thread", [EP_AGGREGATE_CPU] = "cpu",
	[EP_AGGREGATE_CORE] = "core",	  [EP_AGGREGATE_DIE] = "die",
	[EP_AGGREGATE_SOCKET] = "socket", [EP_AGGREGATE_NODE] = "node",
};

const char *ep_aggregation_name(enum ep_aggregation aggregation)
{
	return aggregation_names[aggregation];
}

enum ep_aggregation ep_aggregation_named(const char *name)
{
	for (size_t i = EP_AGGREGATE_THREAD; name && i < EP_ARRAY_LEN(aggregation_names); i++)
		if (strcmp(name, aggregation_names[i]) == 0)
			return (enum ep_aggregation)i;
	return EP_AGGREGATE_GLOBAL;
}

#define SETTER(name)                                                                   \
	static int name(void *field, const char *text, const struct ep_option *option, \
			struct ep_error *err)

/* The option's own name says which. */
SETTER(set_aggregation)
{
	enum ep_aggregation *aggregation = field;
	const char *dash = strchr(option->name, '-');
	enum ep_aggregation chosen = option->letter == 'A'
					     ? EP_AGGREGATE_CPU
					     : ep_aggregation_named(dash ? dash + 1 : NULL);
	if (*aggregation && *aggregation != chosen)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "counts are split in one way at a time");
	*aggregation = chosen;
	return 0;
}

static int choose_layout(struct ep_counts_options *options, enum ep_counts_layout layout,
			 struct ep_error *err)
{
	if (options->layout && options->layout != layout)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "-x and -j cannot be combined");
	options->layout = layout;
	return 0;
}

SETTER(set_separator)
{
	struct ep_counts_options *options = field;
	if (!*text)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "the separator is empty");
	options->separator = strcmp(text, "\\t") == 0 ? "\t" : text;
	return choose_layout(options, EP_COUNTS_CSV, err);
}

SETTER(set_json)
{
	return choose_layout(field, EP_COUNTS_JSON_LINES, err);
}

#define AT(member) offsetof(struct ep_counts_options, member)

const struct ep_option ep_counts_option_table[] = {
	{ 'A', "no-aggr", NULL, set_aggregation, AT(aggregation), "show each CPU" },
	{ 0, "per-core", NULL, set_aggregation, AT(aggregation), "show each physical core" },
	{ 0, "per-die", NULL, set_aggregation, AT(aggregation), "show each die" },
	{ 0, "per-socket", NULL, set_aggregation, AT(aggregation), "show each socket" },
	{ 0, "per-node", NULL, set_aggregation, AT(aggregation), "show each NUMA node" },
	{ 0, "no-scale", NULL, ep_set_true, AT(no_scale),
	  "show multiplexed counts as read, and not estimated for the whole time" },
	{ 0, "scale", NULL, ep_set_false, AT(no_scale) },
	{ 0, "no-merge", NULL, ep_set_true, AT(no_merge),
	  "show each PMU of an uncore event on its own" },
	{ 0, "hybrid-merge", NULL, ep_set_true, AT(hybrid_merge),
	  "add up an event over the kinds of core" },
	{ 0, "summary", NULL, ep_set_true, AT(summary), "show the totals after the intervals" },
	{ 0 },
};

const struct ep_option ep_stored_counts_option_table[] = {
	{ 0, "per-thread", NULL, set_aggregation, AT(aggregation), "show each thread" },
	{ 0, "global", NULL, set_aggregation, AT(aggregation),
	  "show one sum, however the counts were shown when taken" },
	{ 0 },
};

const struct ep_option ep_counts_layout_option_table[] = {
	{ 'x', "field-separator", "SEP", set_separator, 0, "print fields with this between them" },
	{ 'j', "json-output", NULL, set_json, 0, "print one JSON object per line" },
	{ 0, "json", NULL, set_json },
	{ 0, "no-big-num", NULL, ep_set_true, AT(plain_numbers), "print 1234 and not 1,234" },
	{ 'B', "big-num", NULL, ep_set_false, AT(plain_numbers) },
	{ 0, "table", NULL, ep_set_true, AT(run_table), "show the time that each run took" },
	{ 0 },
};
