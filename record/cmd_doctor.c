#include "format/json.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "record/doctor/checks.h"

struct settings {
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

static const struct ep_command command = {
	.name = "doctor",
	.usage = "[OPTIONS]",
	.description = "Says what this machine lets you profile, and how to get the rest. It opens "
		       "a few events to find out, and changes nothing.\n"
		       "Exits with 1 if you cannot even profile your own programs, by perf events "
		       "or by ptrace.",
	.examples = "evprof doctor\nsudo evprof doctor\nevprof doctor --format json",
	.groups = (const struct ep_option_group[]){ { "Options", options }, { 0 } },
};

static int examine(const struct settings *settings, const char *argument, struct ep_error *err)
{
	struct ep_output out;
	if (argument)
		return ep_fail(err, EP_ERR_USAGE, 0, "see 'evprof doctor --help'",
			       "unexpected argument '%s'", argument);
	if (ep_output_open(&out, &(struct ep_output_options){ 0 }, err) < 0)
		return -1;
	EP_CLEANUP(ep_checks_free) ep_checks checks = ep_checks_run(&ep_this_system);
	if (settings->format == FORMAT_JSON)
		ep_checks_print_json(&checks, out.stream);
	else
		ep_checks_print_text(&checks, out.stream);
	if (ep_output_commit(&out, err) < 0)
		return -1;
	return checks.items[0].state == EP_CHECK_MISSING ? EP_EXIT_FAILED : EP_EXIT_OK;
}

int main(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();
	struct ep_error err;
	int status = examine(&settings, argv[first], &err);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
