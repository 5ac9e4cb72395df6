#include "report/cli/inputs.h"

#include <unistd.h>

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
	if (!inputs->paths.count) {
		bool only_perfs =
			access(EP_DEFAULT_INPUT, F_OK) < 0 && access("perf.data", F_OK) == 0;
		ep_vec_push(&inputs->paths, ep_strdup(only_perfs ? "perf.data" : EP_DEFAULT_INPUT));
	}
	if (allow_several)
		return 0;
	ep_inputs_group(inputs);
	const struct ep_file_series *all = inputs->recordings.items;
	return inputs->recordings.count == 1
		       ? 0
		       : ep_fail(err, EP_ERR_USAGE, 0, "'evprof convert' merges several into one",
				 "this takes one recording, and was given '%s' and '%s'",
				 all[0].paths.items[0], all[1].paths.items[0]);
}

int ep_inputs_open_output(const struct ep_inputs *inputs, struct ep_output *out, const char *path,
			  struct ep_error *err)
{
	return ep_output_open(out, &(struct ep_output_options){ path, &inputs->paths }, err);
}

static int say_state(const char *path, const struct ep_recording *recording)
{
	if (recording->state == EP_FILE_COMPLETE)
		return EP_EXIT_OK;
	ep_say("%s%s is %s (%s); this covers what could be recovered, and 'evprof verify' says "
	       "what "
	       "could not",
	       recording->files ? "the recording that begins with " : "", ep_input_name(path),
	       ep_file_state_name(recording->state),
	       recording->damage.count ? recording->damage.items[0].what : "cause unknown");
	return EP_EXIT_RECOVERED;
}

int ep_inputs_conclude(struct ep_inputs *inputs)
{
	ep_inputs_note_omissions(inputs);
	ep_notes_print(&inputs->notes);
	return say_state(inputs->name, ep_reader_recording(inputs->reader));
}

int ep_profile_conclude(const struct ep_profile *profile, struct ep_inputs *inputs)
{
	int status = EP_EXIT_OK;
	ep_notes_print(&inputs->notes);
	ep_vec_for(file, &profile->files)
		if (say_state(file->path, file->recording) != EP_EXIT_OK)
			status = EP_EXIT_RECOVERED;
	return status;
}
