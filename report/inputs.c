#include "report/inputs.h"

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

struct ep_reader_options ep_inputs_reader_options(struct ep_inputs *inputs)
{
	return (struct ep_reader_options){ .symbol_paths = &inputs->symbols,
					   .notes = &inputs->notes,
					   .progress = &inputs->progress };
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
	ep_notes_free(&inputs->notes);
}
