#include "format/json.h"
#include "lib/profile/labels.h"
#include "report/cli/conversion.h"

#define AT(member) offsetof(struct ep_conversion, member)

static int set_format(void *field, const char *text, const struct ep_option *option,
		      struct ep_error *err)
{
	const struct ep_export_format **format = field;
	*format = ep_export_format_named(text, err);
	return *format ? 0 : -1;
}

static const struct ep_option options[] = {
	{ 'o', "output", "FILE", ep_set_string, AT(output),
	  "write to this file, or - for standard output (the default with --format)" },
	{ 0, "format", EP_EXPORT_FORMAT_NAMES, set_format, AT(format),
	  "what to write (default: as the output's name ends)" },
	{ 0, "weight", EP_WEIGHINGS, ep_set_choice, AT(weighing),
	  "what a sample weighs: 1, or its period (default: its period, but folded and firefox "
	  "count the samples of clocks and of fixed periods)" },
	{ 0, "callchains", EP_CALLCHAIN_CHOICES, ep_set_choice, AT(callchains),
	  "whether perf.data has stacks, which perf2bolt cannot read (default: yes, unless the "
	  "program was linked for BOLT, with --emit-relocs)" },
	{ 0, "label", "KEY=VALUE", ep_set_label, AT(inputs.labels),
	  "give every run this label; repeat it for more" },
	{ 'z', "compression-level", "N", ep_set_positive, AT(level),
	  "1 to 22 for .evp, 1 to 9 for gzip (default: 6)" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(inputs) },
	{ NULL, options },
	{ "Filters", ep_filter_option_table, AT(inputs.filter) },
	{ "Names", ep_symbol_path_option_table, AT(inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "convert",
	.usage = "[OPTIONS] [FILE...] -o OUTPUT",
	.description =
		"Writes recordings, or the part of them that passes the filters, as one file in "
		"any "
		"format. Each run keeps its labels, host and start. It reads .evp, perf.data, "
		"pprof, folded stacks, and the text of 'perf script' and bpftrace.\n"
		"The output's name tells which: .evp (packed, and needs no binaries), .data "
		"(perf), "
		".pb.gz (pprof), .folded, .speedscope.json, .json (Firefox Profiler), .csv or "
		".jsonl (a row per sample), .stacks.jsonl (a row per run and stack, for DuckDB or "
		"Spark), .order (for lld's --symbol-ordering-file). Add .gz to compress a text "
		"format.\n"
		"What can be recovered from a truncated or damaged recording is written as a sound "
		"file, with exit status 3.",
	.examples = "evprof convert perf.data -o run.evp\n"
		    "evprof convert run.evp --time 10%-20% --pid 4242 -o part.evp\n"
		    "evprof convert nightly/*.evp --label month=june -o june.evp\n"
		    "evprof convert run.evp -o run.pb.gz\n"
		    "evprof convert run.evp --format csv | head",
	.groups = groups,
};

int main(int argc, char **argv)
{
	struct ep_conversion conversion = { .inputs.keeps_all = true };
	int first = ep_command_parse(&command, argc, argv, &conversion);
	ep_json_init();

	struct ep_error err;
	int status = ep_inputs_choose(&conversion.inputs, argv + first, true, &err);
	if (status == 0)
		status = ep_convert(&conversion, &err);
	if (status < 0)
		status = ep_command_fail(&command, &err);
	ep_inputs_free(&conversion.inputs);
	return status;
}
