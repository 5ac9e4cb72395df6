#include "report/cli/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/number.h"

const struct ep_option ep_input_option_table[] = {
	{ 'i', "input", "FILE", ep_set_append, offsetof(struct ep_inputs, paths),
	  "the recording, or - for standard input (default: evprof.evp, else perf.data)" },
	{ 'f', "force", NULL, ep_set_nothing },
	{ 0 },
};

int ep_inputs_choose(struct ep_inputs *inputs, char *const *arguments, bool allow_several,
		     struct ep_error *err)
{
	for (; *arguments; arguments++)
		ep_vec_push(&inputs->paths, ep_strdup(*arguments));
	if (inputs->paths.count > 1 && !allow_several)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "this takes one recording, and was given '%s' and '%s'",
			       inputs->paths.items[0], inputs->paths.items[1]);
	if (!inputs->paths.count) {
		bool only_perfs =
			access(EP_DEFAULT_INPUT, F_OK) < 0 && access("perf.data", F_OK) == 0;
		ep_vec_push(&inputs->paths, ep_strdup(only_perfs ? "perf.data" : EP_DEFAULT_INPUT));
	}
	return 0;
}

int ep_inputs_spare(const struct ep_inputs *inputs, const char *output, struct ep_error *err)
{
	struct stat target, input;
	if (!output || lstat(output, &target) < 0 || !S_ISREG(target.st_mode))
		return 0;
	ep_vec_for(path, &inputs->paths)
		if ((strcmp(*path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*path, &input)) ==
			    0 &&
		    input.st_dev == target.st_dev && input.st_ino == target.st_ino)
			return ep_fail(err, EP_ERR_USAGE, 0, "give -o another name",
				       "writing to %s would replace the recording", output);
	return 0;
}

struct ep_reader *ep_inputs_open(struct ep_inputs *inputs, const char *path,
				 struct ep_catalog *catalog, struct ep_reader_options options,
				 struct ep_error *err)
{
	options.symbol_paths = &inputs->symbols;
	options.notes = &inputs->notes;
	options.progress = &inputs->progress;
	options.bundles &= !ep_filter_is_set(&inputs->filter);
	options.unused_fields &= ~ep_filter_fields(&inputs->filter);
	struct ep_reader *reader = ep_reader_open(path, catalog, &options, err);
	if (!reader || !ep_filter_is_set(&inputs->filter))
		return reader;
	struct ep_filter *filter = ep_filter_attach(&inputs->filter, reader, catalog, err);
	if (!filter) {
		ep_reader_free(reader);
		return NULL;
	}
	ep_vec_push(&inputs->filters, { ep_reader_recording(reader), filter });
	return reader;
}

static const struct ep_filter *filter_of(const struct ep_inputs *inputs,
					 const struct ep_recording *recording)
{
	for (size_t i = inputs->filters.count; i--;)
		if (inputs->filters.items[i].recording == recording)
			return inputs->filters.items[i].filter;
	return NULL;
}

int ep_inputs_conclude(struct ep_inputs *inputs, const char *path,
		       const struct ep_recording *recording)
{
	const char *name = ep_input_name(path);
	if (recording->skipped_records)
		ep_note(&inputs->notes, "%s: skipped %s unknown or malformed records", name,
			ep_show_count(recording->skipped_records).text);
	if (recording->skipped_aux_bytes)
		ep_note(&inputs->notes,
			"%s: skipped %s of AUX trace data, which evprof does not decode", name,
			ep_show_size(recording->skipped_aux_bytes).text);
	if (filter_of(inputs, recording))
		ep_filter_explain(filter_of(inputs, recording), name, &inputs->notes);
	ep_notes_print(&inputs->notes);
	if (recording->state == EP_FILE_COMPLETE)
		return EP_EXIT_OK;
	ep_say("%s is %s (%s); this covers what could be recovered, and 'evprof verify' says what "
	       "could not",
	       name, ep_file_state_name(recording->state),
	       recording->damage.count ? recording->damage.items[0].what : "cause unknown");
	return EP_EXIT_RECOVERED;
}

void ep_inputs_free(struct ep_inputs *inputs)
{
	ep_string_vec_free(&inputs->paths);
	ep_string_vec_free(&inputs->symbols.debug_dirs);
	ep_vec_for(opened, &inputs->filters)
		ep_filter_free(opened->filter);
	ep_vec_free(&inputs->filters);
	ep_filter_options_free(&inputs->filter);
	ep_notes_free(&inputs->notes);
}
