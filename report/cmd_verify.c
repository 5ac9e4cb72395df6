#include "format/json.h"
#include "lib/base/number.h"
#include "lib/base/output.h"
#include "report/cli/inputs.h"
#include "report/info/verify.h"

struct settings {
	struct ep_inputs inputs;
	struct ep_gates gates;
	enum {
		FORMAT_TEXT,
		FORMAT_JSON
	} format;
};

#define AT(member) offsetof(struct settings, member)

static int set_share(void *field, const char *text, const struct ep_option *option,
		     struct ep_error *err)
{
	if (ep_parse_percent(text, field, err) < 0)
		return -1;
	return *(double *)field <= 100
		       ? 0
		       : ep_fail(err, EP_ERR_USAGE, 0, NULL, "cannot be over 100%%");
}

static const struct ep_option options[] = {
	{ 0, "format", "text|json", ep_set_choice, AT(format), "how to print (default: text)" },
	{ 0, "min-complete-stacks", "PERCENT", set_share, AT(gates.min_complete_stacks),
	  "fail unless this share of the stacks is whole" },
	{ 0, "min-named", "PERCENT", set_share, AT(gates.min_named),
	  "fail unless this share of the samples is in a named function" },
	{ 0, "min-sampled", "PERCENT", set_share, AT(gates.min_sampled),
	  "fail unless the samples stand for this share of the command's CPU time" },
	{ 0, "max-lost", "PERCENT", set_share, AT(gates.max_lost),
	  "fail if a larger share of the samples was lost" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(inputs) },
	{ NULL, options },
	{ "Names, for perf.data and --raw recordings", ep_symbol_path_option_table,
	  AT(inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "verify",
	.usage = "[OPTIONS] [FILE...]",
	.description =
		"Checks and decodes every block of a recording, and says which times any damage "
		"affects.\n"
		"Exits with 3 if the file is truncated or damaged, else with 4 if a gate fails.",
	.examples = "evprof verify run.evp\nevprof verify --min-complete-stacks 95% --min-named "
		    "95% --max-lost 1% run.evp",
	.groups = groups,
};

static int verify(struct settings *settings, char **arguments, struct ep_error *err)
{
	struct ep_output out;
	EP_CLEANUP(ep_profile_free) struct ep_profile profile = { 0 };
	if (ep_inputs_choose(&settings->inputs, arguments, false, err) < 0 ||
	    ep_profile_load(&profile, &settings->inputs,
			    &(struct ep_profile_options){ .all_fields = true, .as_recorded = true },
			    err) < 0 ||
	    ep_inputs_open_output(&settings->inputs, &out, NULL, err) < 0)
		return -1;
	ep_notes_print(&settings->inputs.notes);
	bool passed = ep_verify_print(&profile, &settings->gates, settings->format == FORMAT_JSON,
				      out.stream);
	if (ep_output_commit(&out, err) < 0)
		return -1;
	if (profile.files.items[0].recording->state != EP_FILE_COMPLETE)
		return EP_EXIT_RECOVERED;
	return passed ? EP_EXIT_OK : EP_EXIT_GATE;
}

int main(int argc, char **argv)
{
	struct settings settings = { .gates = EP_NO_GATES };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();
	struct ep_error err;
	int status = verify(&settings, argv + first, &err);
	ep_inputs_free(&settings.inputs);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
