#include <sys/stat.h>

#include "lib/base/text.h"
#include "report/annotate/selection.h"
#include "report/cli/extension.h"
#include "report/cli/inputs.h"
#include "report/cli/printout.h"

#define FORMATS "text|json"

struct settings {
	int format;
	struct ep_inputs inputs;
	struct ep_annotate_options annotate;
	struct ep_annotation_request request;
	const char *output;
};

#define AT(member) offsetof(struct settings, member)

static const struct ep_option options[] = {
	{ 's', "symbol", "FUNC", ep_set_string, AT(request.function),
	  "the function, even if a file has its name" },
	{ 0, "top", "N", ep_set_positive, AT(request.top),
	  "annotate each event's N costliest functions (default: 3)" },
	{ 0, "percent-limit", "PERCENT", ep_set_percent, AT(request.percent_limit),
	  "annotate the functions with at least this share" },
	{ 'n', "show-nr-samples", NULL, ep_set_true, AT(request.style.show_samples),
	  "show numbers of samples, and not percentages" },
	{ 0, "no-source", NULL, ep_set_true, AT(request.style.hide_source),
	  "show only instructions" },
	{ 0, "no-asm", NULL, ep_set_true, AT(request.style.hide_code), "show only source lines" },
	{ 0, "full", NULL, ep_set_true, AT(request.style.full),
	  "show long stretches of instructions without samples too" },
	{ 0, "format", FORMATS, ep_set_choice, AT(format),
	  "how to print (default: by the output's extension, else text)" },
	{ 'o', "output", "FILE", ep_set_string, AT(output), "write to this file" },
	{ 0, "stdio", NULL, ep_set_nothing },
	{ 0, "stdio2", NULL, ep_set_nothing },
	{ 0, "source", NULL, ep_set_nothing },
	{ 'l', "print-line", NULL, ep_set_nothing },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(inputs) },
	{ NULL, options },
	{ "Source and code", ep_annotate_option_table, AT(annotate) },
	{ NULL, ep_symbol_path_option_table, AT(inputs.symbols) },
	{ "Filters", ep_filter_option_table, AT(inputs.filter) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "annotate",
	.usage = "[OPTIONS] [FUNC] [FILE...]",
	.description =
		"Shows a function's cost by source line and by instruction, the hottest first. "
		"Without FUNC, shows the costliest functions.\n"
		"The cost of each line is in the recording. Code and source come from the binary "
		"that "
		"ran and from --source-dir, or from the recording if it was made with --embed-code "
		"or "
		"--embed-source.",
	.examples = "evprof annotate\nevprof annotate parse_line run.evp\n"
		    "evprof annotate --no-asm --source-dir ~/src/app --debug-dir build main ci.evp",
	.groups = groups,
};

/* A program is often named after one of its functions, and is no recording. */
static bool names_a_recording(const char *word)
{
	struct stat status;
	if (strcmp(word, "-") == 0 || ep_ends_with(word, ".evp") || ep_ends_with(word, ".data"))
		return true;
	return strpbrk(word, "./") && stat(word, &status) == 0;
}

static int take_arguments(struct settings *settings, char *const *words, struct ep_error *err)
{
	for (; *words; words++) {
		if (settings->request.function || names_a_recording(*words))
			ep_vec_push(&settings->inputs.paths, ep_strdup(*words));
		else
			settings->request.function = *words;
	}
	if (settings->request.style.hide_source && settings->request.style.hide_code)
		return ep_fail(err, EP_ERR_USAGE, 0, "leave one out",
			       "--no-source and --no-asm leave nothing to show");
	return ep_inputs_choose(&settings->inputs, words, true, err);
}

static int print(const struct ep_profile *profile, struct ep_annotator *annotator,
		 struct settings *settings, struct ep_printout *out, struct ep_error *err)
{
	if (ep_annotations_check(profile, annotator, &settings->request, err) < 0) {
		ep_profile_conclude(profile, &settings->inputs); /* Its warnings may say why. */
		return -1;
	}
	ep_printout_begin(out);
	settings->request.style.terminal = out->terminal;
	ep_annotations_print(profile, annotator, &settings->request, out->output.stream);
	return ep_printout_commit(out, err);
}

int main(int argc, char **argv)
{
	struct settings settings = { .format = EP_FORMAT_UNSET,
				     .annotate.symbol_paths = &settings.inputs.symbols };
	int first = ep_command_parse(&command, argc, argv, &settings);
	ep_json_init();

	struct ep_error err;
	struct ep_profile profile = { 0 };
	struct ep_annotator *annotator = NULL;
	EP_CLEANUP(ep_printout_discard) struct ep_printout out = { 0 };
	int chosen = ep_format_by_extension(&settings.format, settings.output, FORMATS, &err);
	settings.request.format = settings.format;
	if (chosen == 0 && take_arguments(&settings, argv + first, &err) == 0 &&
	    ep_inputs_open_output(&settings.inputs, &out.output, settings.output, &err) == 0 &&
	    ep_profile_load(&profile, &settings.inputs,
			    &(struct ep_profile_options){ .lines = true }, &err) == 0)
		annotator = ep_annotator_new(&profile, &settings.annotate);
	int status = annotator && print(&profile, annotator, &settings, &out, &err) == 0
			     ? ep_profile_conclude(&profile, &settings.inputs)
			     : ep_command_fail(&command, &err);
	ep_annotator_free(annotator);
	ep_profile_free(&profile);
	ep_string_vec_free(&settings.annotate.source_dirs);
	ep_inputs_free(&settings.inputs);
	return status;
}
