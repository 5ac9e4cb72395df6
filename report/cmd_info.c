#include "lib/base/output.h"
#include "report/cli/inputs.h"
#include "report/info/facts.h"

struct settings {
	struct ep_inputs inputs;
	enum {
		FORMAT_TEXT,
		FORMAT_JSON
	} format;
};

static const struct ep_option options[] = {
	{ 0, "format", "text|json", ep_set_choice, offsetof(struct settings, format),
	  "how to print (default: text)" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, offsetof(struct settings, inputs) },
	{ NULL, options },
	{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
	  offsetof(struct settings, inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "info",
	.usage = "[OPTIONS] [FILE...]",
	.description = "Describes a recording: the command and its runs, the machine, each event "
		       "with its attr and IDs, and the objects that were sampled.",
	.examples = "evprof info\nevprof info --format json run.evp",
	.groups = groups,
};

static int print(const struct ep_profile *profile, const struct settings *settings,
		 struct ep_error *err)
{
	struct ep_output out;
	struct ep_terminal terminal = ep_terminal_of(stdout);
	if (ep_inputs_open_output(&settings->inputs, &out, NULL, err) < 0)
		return -1;
	if (settings->format == FORMAT_JSON)
		ep_json_print(ep_facts_json(profile), out.stream);
	else
		ep_facts_print(profile, &terminal, out.stream);
	return ep_output_commit(&out, err);
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();

	struct ep_error err;
	struct ep_profile profile = { 0 };
	bool failed =
		ep_inputs_choose(&settings.inputs, argv + first, false, &err) < 0 ||
		ep_profile_load(&profile, &settings.inputs,
				&(struct ep_profile_options){ .as_recorded = true }, &err) < 0 ||
		print(&profile, &settings, &err) < 0;
	int status = failed ? ep_command_fail(&command, &err)
			    : ep_profile_conclude(&profile, &settings.inputs);
	ep_profile_free(&profile);
	ep_inputs_free(&settings.inputs);
	return status;
}
