/* Recordings to read, with the filters and the search paths that hold for them all. */
#pragma once
#include "format/reader.h"
#include "lib/profile/filter.h"

/* Zero is the default. */
struct ep_inputs {
	ep_string_vec paths;
	ep_file_series_vec recordings; /* Of those paths, once ep_inputs_group() has been called. */
	struct ep_filter_options filter;
	ep_string_vec labels; /* To give every run. */
	bool keeps_all;	      /* Also read what is otherwise left to --event. */
	struct ep_symbol_paths symbols;
	bool keeps_stored_names; /* As in struct ep_reader_options. */
	struct ep_notes notes;
	struct ep_progress progress;
	bool is_last;	     /* The recording that is open. */
	bool has_chosen_run; /* Some run has passed the filters. */
	/* Of the one that is open: */
	char *name;
	struct ep_reader *reader;
	struct ep_filter *open_filter;
};

/* Finds the recordings anew. */
void ep_inputs_group(struct ep_inputs *inputs);
/* ep_reader_open_series(), for a reader that yields what passes the filters, and whose warnings and
 * progress come here. The inputs own it until they open the next. */
struct ep_reader *ep_inputs_open(struct ep_inputs *inputs, const struct ep_file_series *series,
				 struct ep_catalog *catalog, struct ep_reader_options options,
				 struct ep_error *err);
/* Once that has been read: notes what it skipped, and why the filters left nothing. */
void ep_inputs_note_omissions(struct ep_inputs *inputs);
void ep_inputs_close(struct ep_inputs *inputs);
void ep_inputs_free(struct ep_inputs *inputs);

/* False if one of them is a pipe. */
bool ep_inputs_can_be_read_again(const ep_string_vec *paths);

static inline const char *ep_input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}
