#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "report/cli/inputs.h"

static int set_numbers(void *field, const char *text, const struct ep_option *option,
		       struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec items = { 0 };
	if (ep_set_list(&items, text, option, err) < 0)
		return -1;
	ep_vec_for(item, &items) {
		struct ep_interval numbers;
		char *dash = strchr(*item + 1, '-');
		if (dash)
			*dash = '\0';
		if (ep_parse_u64(*item, &numbers.first, err) < 0 ||
		    ep_parse_u64(dash ? dash + 1 : *item, &numbers.last, err) < 0)
			return -1;
		if (numbers.first > numbers.last)
			return ep_fail(err, EP_ERR_USAGE, 0, NULL, "%s-%s ends before it starts",
				       *item, dash + 1);
		ep_vec_push((ep_intervals *)field, numbers);
	}
	return 0;
}

/* Commas between brackets or an event's slashes belong to the name: f<int, long>, cpu/a=1,b=2/. */
static int add_names(ep_string_vec *names, const char *text, bool are_events, struct ep_error *err)
{
	size_t before = names->count;
	EP_AUTO_FREE char *copy = ep_strdup(text);
	int depth = 0;
	for (char *c = copy; *c; c++) {
		if (are_events && *c == '/')
			depth = !depth;
		if (ep_starts_with(c, "operator")) /* Its sign is no bracket. */
			c += strlen("operator") + strspn(c + strlen("operator"), "<>=-") - 1;
		else if (*c == ',' && !depth)
			*c = '\n';
		else
			depth += (*c == '<' || *c == '(') - (depth && (*c == '>' || *c == ')'));
	}
	ep_text_split(names, copy, '\n');
	return names->count > before ? 0 : ep_fail(err, EP_ERR_USAGE, 0, NULL, "the list is empty");
}

static int set_names(void *field, const char *text, const struct ep_option *option,
		     struct ep_error *err)
{
	return add_names(field, text, false, err);
}

static int set_events(void *field, const char *text, const struct ep_option *option,
		      struct ep_error *err)
{
	return add_names(field, text, true, err);
}

static int set_times(void *field, const char *text, const struct ep_option *option,
		     struct ep_error *err)
{
	return ep_time_ranges_parse(field, text, err);
}

static int set_pattern(void *field, const char *text, const struct ep_option *option,
		       struct ep_error *err)
{
	regex_t *pattern = ep_new(regex_t);
	int fault = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	if (!fault) {
		ep_vec_push((ep_patterns *)field, { text, pattern });
		return 0;
	}
	char reason[128];
	regerror(fault, pattern, reason, sizeof(reason));
	free(pattern);
	if (strstr(text, "operator") ||
	    strstr(text, "(*")) { /* A C++ or Go name, as it is shown. */
		ep_vec_push((ep_patterns *)field, { text });
		return 0;
	}
	return ep_fail(err, EP_ERR_USAGE, 0,
		       "put \\ before a bracket, + or * that is part of a name",
		       "'%s' is not a regular expression: %s", text, reason);
}

#define AT(member) offsetof(struct ep_filter_options, member)

const struct ep_option ep_filter_option_table[] = {
	{ 'e', "event", "NAMES", set_events, AT(events), "only samples of these events" },
	{ 'c', "comms", "NAMES", set_names, AT(comms), "only in commands with these names" },
	{ 0, "pid", "PIDS", set_numbers, AT(pids), "only in these processes" },
	{ 0, "tid", "TIDS", set_numbers, AT(tids), "only in these threads" },
	{ 'C', "cpu", "CPUS", set_numbers, AT(cpus), "only on these CPUs, such as 0,2-3" },
	{ 'd', "dsos", "NAMES", set_names, AT(dsos), "only in these objects" },
	{ 'S', "symbols", "NAMES", set_names, AT(symbols), "only in these functions" },
	{ 0, "labels", "KEY=VALUE", ep_set_label, AT(labels),
	  "only runs with this label; repeat it for more keys, or more values of one" },
	{ 0, "time", "RANGE", set_times, AT(times),
	  "only in this time: +1s,+2s from the recording's start; 14:03,14:05 or "
	  "2026-01-02T14:03,14:05 "
	  "in the local time zone, unless Z or +01:00 follows; 10%-20%; or START,END by the "
	  "samples' clock" },
	{ 0, "focus", "REGEX", set_pattern, AT(focus), "only stacks with a function that matches" },
	{ 0, "ignore", "REGEX", set_pattern, AT(ignore), "no stacks with a function that matches" },
	{ 0, "interpreter-frames", NULL, ep_set_true, AT(interpreter_frames),
	  "keep the interpreter's own C functions among Python's" },
	{ 0 },
};
