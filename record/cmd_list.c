#include "format/json.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "record/doctor/listing.h"

struct settings {
	enum {
		FORMAT_TEXT,
		FORMAT_JSON,
		FORMAT_NAMES
	} format;
};

static const struct ep_option options[] = {
	{ 0, "format", "text|json|names", ep_set_choice, offsetof(struct settings, format),
	  "how to print; names tries no event (default: text)" },
	{ 0 },
};

static const struct ep_command command = {
	.name = "list",
	.usage = "[OPTIONS] [PATTERN...]",
	.description =
		"Shows the events that -e takes, and whether each opens here for you. A pattern is "
		"part of a name, a glob, or a kind: hardware, cache, software, tool, pmu, "
		"breakpoint or tracepoint.\n"
		"An event is NAME, rNNNN (raw), PMU/TERM=VALUE,.../, mem:ADDRESS[/LENGTH][:rwx] or "
		"SYSTEM:TRACEPOINT. Commas join events, and braces make a group: {a,b}.\n"
		"Terms go between slashes, as in cycles/period=100000/: name, period, freq, time, "
		"call-graph, stack-size, max-stack, inherit, no-inherit, overwrite, no-overwrite, "
		"branch_type, percore, config, config1, config2 and the PMU's own.\n"
		"Modifiers go last, as in cycles:up: u user, k kernel, h hypervisor, I not idle, "
		"G guest, H host, p to ppp precise, P most precise, S read the group in each "
		"sample, D pinned, W weak group, e exclusive.",
	.examples = "evprof list\n"
		    "evprof list faults\n"
		    "evprof list 'sched:*'\n"
		    "evprof list --format json hardware cache",
	.groups = (const struct ep_option_group[]){ { "Options", options }, { 0 } },
};

static int list(const struct settings *settings, char *const *patterns, struct ep_error *err)
{
	EP_CLEANUP(ep_event_list_free) struct ep_event_list listing = { 0 };
	struct ep_output out;
	if (ep_event_list_make(&listing, &ep_this_system, patterns, err) < 0 ||
	    ep_output_open(&out, &(struct ep_output_options){ 0 }, err) < 0)
		return -1;
	if (settings->format != FORMAT_NAMES)
		ep_event_list_try(&listing, &ep_this_system);
	if (settings->format == FORMAT_NAMES)
		ep_event_list_print_names(&listing, out.stream);
	else if (settings->format == FORMAT_JSON)
		ep_event_list_print_json(&listing, out.stream);
	else
		ep_event_list_print_text(&listing, out.stream);
	return ep_output_commit(&out, err);
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();
	struct ep_error err;
	return list(&settings, argv + first, &err) < 0 ? ep_command_fail(&command, &err)
						       : EP_EXIT_OK;
}
