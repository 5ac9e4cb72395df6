#include "report/cli/extension.h"
#include "report/script/dump.h"
#include "report/script/script.h"

struct settings {
	struct ep_inputs inputs;
	struct ep_script_options listing;
	const char *output;
	bool dump;
};

#define AT(member) offsetof(struct settings, member)

static const struct ep_option options[] = {
	{ 'F', "fields", "FIELD,...", ep_set_script_fields, AT(listing.fields),
	  "what to print: comm, pid, tid, cpu, misc, tod, time, period, event, trace, addr, "
	  "data_src, weight, ins_lat, ip, sym, symoff, dso, srcline, stackend, iregs, uregs, "
	  "brstack, brstacksym, phys_addr, data_page_size, code_page_size. +FIELD and -FIELD "
	  "change "
	  "the default. Begin with hw:, sw:, trace:, break: or raw: to change only such events" },
	{ 'G', "hide-call-graph", NULL, ep_set_true, AT(listing.hide_stacks),
	  "print one line per sample, without its stack" },
	{ 0, "max-stack", "N", ep_set_positive, AT(listing.max_stack),
	  "print only the innermost N frames" },
	{ 0, "no-inline", NULL, ep_set_true, AT(listing.hide_inlined), "leave out inlined calls" },
	{ 0, "inline", NULL, ep_set_false, AT(listing.hide_inlined) },
	{ 0, "full-source-path", NULL, ep_set_true, AT(listing.full_paths),
	  "give srcline with its directories" },
	{ 0, "ns", NULL, ep_set_true, AT(listing.nanoseconds), "print times to the nanosecond" },
	{ 0, "reltime", NULL, ep_set_true, AT(listing.relative_time),
	  "print times since the first line" },
	{ 0, "deltatime", NULL, ep_set_true, AT(listing.delta_time),
	  "print times since the line before" },
	{ 0, "header", NULL, ep_set_true, AT(listing.header),
	  "begin with comments that describe the recording" },
	{ 'D', "dump-raw-trace", NULL, ep_set_true, AT(dump),
	  "print each record as it is stored, with its offset, ID and event" },
	{ 'o', "output", "FILE", ep_set_string, AT(output), "write to this file" },
	{ 0 },
};

static const struct ep_option record_options[] = {
	{ 0, "show-task-events", NULL, ep_set_true, AT(listing.task_records),
	  "forks, exits and changes of name" },
	{ 0, "show-mmap-events", NULL, ep_set_true, AT(listing.mmap_records), "mappings" },
	{ 0, "show-switch-events", NULL, ep_set_true, AT(listing.switch_records),
	  "context switches" },
	{ 0, "show-lost-events", NULL, ep_set_true, AT(listing.lost_records),
	  "lost samples and throttling" },
	{ 0, "show-namespace-events", NULL, ep_set_true, AT(listing.namespace_records),
	  "namespaces" },
	{ 0, "show-cgroup-events", NULL, ep_set_true, AT(listing.cgroup_records), "cgroups" },
	{ 0, "show-bpf-events", NULL, ep_set_true, AT(listing.bpf_records),
	  "BPF programs that come and go" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(inputs) },
	{ NULL, options },
	{ "Other records to print among the samples", record_options },
	{ "Filters", ep_filter_option_table, AT(inputs.filter) },
	{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
	  AT(inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "script",
	.usage = "[OPTIONS] [FILE...]",
	.description = "Prints every sample in time order. The layout is that of 'perf script', so "
		       "the scripts and viewers that read one read the other.",
	.examples = "evprof script\nevprof script -G -F +pid,+srcline --time +1s,+2s run.evp\n"
		    "evprof script --show-task-events -F comm,tid,time,event,trace perf.data",
	.groups = groups,
};

static int print(struct settings *settings, char *const *arguments, struct ep_error *err)
{
	EP_CLEANUP(ep_printout_discard) struct ep_printout out = { 0 };
	if (ep_inputs_choose(&settings->inputs, arguments, false, err) < 0 ||
	    ep_inputs_open_output(&settings->inputs, &out.output, settings->output, err) < 0 ||
	    ep_format_by_extension(&(int){ EP_FORMAT_UNSET }, settings->output, "text", err) < 0)
		return -1;
	if (settings->dump)
		return ep_dump_records(&settings->inputs, &out, err);
	return ep_script_print(&settings->inputs, &settings->listing, &out, err);
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);

	struct ep_error err;
	int status = print(&settings, argv + first, &err);
	ep_inputs_free(&settings.inputs);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
