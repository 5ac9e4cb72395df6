/* A perf.data file's header, attrs and feature sections: all that stands outside its records. */
#pragma once
#include "format/input.h"
#include "format/perfdata/layout.h"
#include "lib/profile/recording.h"

/* Limits on what is held in memory. */
#define EP_PERF_MAX_FEATURE_BYTES (256 * EP_MIB)
#define EP_PERF_MAX_IDS ((size_t)1 << 22)

struct ep_perf_file {
	/* Borrowed: */
	const struct ep_input *input;
	struct ep_recording *recording;

	bool big_endian;
	bool is_pipe;	 /* The layout, wherever it is read from. */
	bool unfinished; /* Its writer was killed, or it was cut: records go on to its end. */
	struct ep_perf_section data, initial_maps;
	bool has_feature[EP_FEATURE_COUNT]; /* By the header; the payload may be lost. */
	ep_buffer features[EP_FEATURE_COUNT];
	size_t feature_bytes, id_count;
};

bool ep_perf_file_recognizes(struct ep_bytes start);
/* Set `input` and `recording`, and zero the rest. Adds the events, as yet without names. A pipe has
 * its events and features among its records instead. */
int ep_perf_file_open(struct ep_perf_file *file, struct ep_error *err);
void ep_perf_file_close(struct ep_perf_file *file);

/* From an attr and its IDs, as the file has them. */
int ep_perf_file_add_event(struct ep_perf_file *file, struct ep_bytes attr,
			   struct ep_perf_cursor ids, struct ep_error *err);
/* Takes up to count IDs. */
void ep_perf_file_add_ids(struct ep_perf_file *file, struct ep_evsel *evsel,
			  struct ep_perf_cursor *ids, uint64_t count);
/* Appends to a feature's payload. Past the limit, it is dropped. */
void ep_perf_file_extend_feature(struct ep_perf_file *file, uint64_t feature,
				 struct ep_bytes payload);
/* Appends as much of the section as the file has. Returns 1 if that is all of it, 0 if not or if it
 * is past the limit, or -1. */
int ep_perf_file_read(const struct ep_perf_file *file, struct ep_perf_section section,
		      ep_buffer *out, struct ep_error *err);

static inline struct ep_perf_cursor ep_perf_file_cursor(const struct ep_perf_file *file,
							const ep_buffer *bytes)
{
	return (struct ep_perf_cursor){ ep_cursor_over(bytes->items, bytes->count),
					file->big_endian };
}

/* Empty if the file lacks it. */
static inline struct ep_perf_cursor ep_perf_file_feature(const struct ep_perf_file *file,
							 enum ep_perf_feature feature)
{
	return ep_perf_file_cursor(file, &file->features[feature]);
}

/* The event with this ID, or NULL. */
static inline struct ep_evsel *ep_perf_file_event(const struct ep_perf_file *file, uint64_t id)
{
	return ep_map_get_pointer(&file->recording->evlist.by_id, id);
}

/* Replaces an owned string with a copy of text, unless that is empty. */
void ep_perf_set_text(char **field, const char *text);
