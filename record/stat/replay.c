#include "record/stat/replay.h"

#include "record/stat/results.h"

static int print(const struct ep_stat_settings *settings, struct ep_reader *reader,
		 struct ep_error *err)
{
	const char *name = strcmp(settings->file, "-") == 0 ? "standard input" : settings->file;
	EP_CLEANUP(ep_output_discard) struct ep_output output = { 0 };
	EP_CLEANUP(ep_string_vec_free) ep_string_vec inputs = { 0 };
	ep_vec_push(&inputs, ep_strdup(settings->file));
	if (ep_stat_output_open(&output, settings, &inputs, err) < 0 ||
	    ep_counts_report(reader, name, &settings->counts, ep_stat_output_stream(&output), err) <
		    0 ||
	    ep_stat_output_commit(&output, err) < 0)
		return -1;
	enum ep_file_state state = ep_reader_recording(reader)->state;
	if (state == EP_FILE_COMPLETE)
		return EP_EXIT_OK;
	ep_say("%s is %s; this covers what could be recovered, and 'evprof verify' says what could "
	       "not",
	       name, ep_file_state_name(state));
	return EP_EXIT_RECOVERED;
}

int ep_stat_replay(const struct ep_stat_settings *settings, struct ep_error *err)
{
	struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader =
		ep_reader_open(settings->file, &catalog, &(struct ep_reader_options){ 0 }, err);
	int status = reader ? print(settings, reader, err) : -1;
	ep_reader_free(reader);
	ep_catalog_free(&catalog);
	return status;
}
