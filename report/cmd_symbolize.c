#include <sys/stat.h>

#include "format/evp/copy.h"
#include "lib/base/number.h"
#include "lib/resolve/symbolize.h"
#include "report/cli/conversion.h"

struct settings {
	struct ep_conversion conversion;
	bool no_lines;
	bool in_place;
	struct ep_frame_counts before, after;
};

#define AT(member) offsetof(struct settings, member)

static const struct ep_option options[] = {
	{ 'o', "output", "FILE", ep_set_string, AT(conversion.output),
	  "write to this file, or - for standard output (default: replace the input)" },
	{ 0, "no-lines", NULL, ep_set_true, AT(no_lines),
	  "add function names only, without source lines and inlined calls" },
	{ 0 },
};

static const struct ep_option_group groups[] = {
	{ "Options", ep_input_option_table, AT(conversion.inputs) },
	{ NULL, options },
	{ "Where to look", ep_symbol_path_option_table, AT(conversion.inputs.symbols) },
	{ 0 },
};

static const struct ep_command command = {
	.name = "symbolize",
	.usage = "[OPTIONS] [FILE...]",
	.description =
		"Adds function names, source lines and inlined calls to a recording of stripped "
		"binaries, or to one whose recorder was killed.\n"
		"Looks at the recorded paths, in /usr/lib/debug and where the options say, and "
		"then "
		"asks the servers in DEBUGINFOD_URLS. A file is used only if its build ID is the "
		"recorded one.\n"
		"Generated code is named from perf-PID.map or jit-PID.dump, in a --debug-dir, here "
		"or in /tmp.\n"
		"The recording is replaced in one step, and keeps every name that it had.",
	.examples = "evprof symbolize --debug-dir build/ run.evp\n"
		    "evprof symbolize --symfs /mnt/image run.evp -o named.evp\n"
		    "DEBUGINFOD_URLS=http://localhost:8002 evprof symbolize run.evp",
	.groups = groups,
};

static int add_names(void *context, struct ep_export *job, struct ep_error *err)
{
	struct settings *settings = context;
	struct ep_inputs *inputs = &settings->conversion.inputs;
	const struct ep_recording *recording = ep_reader_recording(job->reader);
	if (settings->in_place && strcmp(recording->format, "evp") != 0)
		return ep_fail(err, EP_ERR_USAGE, 0, "name an .evp file for the result with -o",
			       "%s is a perf.data file, which cannot hold names",
			       inputs->paths.items[0]);
	settings->before = ep_catalog_count_frames(job->catalog);
	ep_catalog_symbolize(job->catalog,
			     &(struct ep_symbolize_options){
				     .paths = &inputs->symbols,
				     .kernel_release = recording->header.kernel_release,
				     .hostname = recording->header.hostname,
				     .recorded_at_ns = recording->header.started_wall_ns,
				     .no_lines = settings->no_lines,
				     .notes = &inputs->notes,
				     .progress = &inputs->progress,
			     });
	/* Verbatim input gets its names only as it is read. */
	int status = ep_evp_copy(job, err);
	settings->after = ep_catalog_count_frames(job->catalog);
	return status;
}

static void summarize(const struct ep_frame_counts *before, const struct ep_frame_counts *after)
{
	ep_say("of %s code addresses, %s have names (%s new) and %s have lines (%s new)",
	       ep_show_count(after->all).text, ep_show_count(after->named).text,
	       ep_show_count(after->named - before->named).text,
	       ep_show_count(after->with_lines).text,
	       ep_show_count(after->with_lines - before->with_lines).text);
}

static int symbolize_file(struct settings *settings, struct ep_error *err)
{
	struct ep_conversion *conversion = &settings->conversion;
	const char *input = conversion->inputs.paths.items[0];
	settings->in_place = !conversion->output && strcmp(input, "-") != 0;
	/* A link such as latest.evp stays a link. */
	EP_AUTO_FREE char *target = settings->in_place ? realpath(input, NULL) : NULL;
	struct stat status;
	if (settings->in_place && stat(input, &status) == 0 && !S_ISREG(status.st_mode))
		return ep_fail(err, EP_ERR_USAGE, 0, "name a file for the result with -o",
			       "%s is not a regular file, and cannot be replaced", input);
	if (settings->in_place)
		conversion->output = target ? target : input;

	const struct ep_export_format format = {
		.name = "evp",
		.traits = EP_EXPORT_RECORDING | (settings->no_lines ? 0 : EP_EXPORT_LINES),
		.write = ep_evp_copy,
	};
	conversion->format = &format;
	conversion->write = add_names;
	conversion->write_context = settings;
	int exit_status = ep_convert(conversion, err);
	if (exit_status >= 0)
		summarize(&settings->before, &settings->after);
	if (settings->in_place)
		conversion->output = NULL;
	return exit_status;
}

/* The files of a rotated recording stay apart, and each gets its names. */
static int symbolize(struct settings *settings, char **arguments, struct ep_error *err)
{
	struct ep_inputs *inputs = &settings->conversion.inputs;
	if (ep_inputs_choose(inputs, arguments, false, err) < 0)
		return -1;
	ep_string_vec all = inputs->paths;
	if (all.count > 1 && settings->conversion.output)
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "leave it out, or first join them with 'evprof convert'",
			       "-o takes the result of one file, and there are %zu", all.count);
	int worst = EP_EXIT_OK;
	for (size_t i = 0; worst >= 0 && i < all.count; i++) {
		inputs->paths = (ep_string_vec){ all.items + i, 1 };
		int status = symbolize_file(settings, err);
		worst = status < 0 ? status : EP_MAX(worst, status);
	}
	inputs->paths = all;
	return worst;
}

int main(int argc, char **argv)
{
	struct settings settings = { .conversion.inputs = { .symbols.debuginfod = true,
							    .keeps_stored_names = true } };
	int first = ep_command_parse(&command, argc, argv, &settings);
	struct ep_error err;
	int status = symbolize(&settings, argv + first, &err);
	ep_inputs_free(&settings.conversion.inputs);
	return status < 0 ? ep_command_fail(&command, &err) : status;
}
