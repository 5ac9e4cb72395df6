/* The terminal browser. */
#pragma once
#include "format/load.h"
#include "report/annotate/annotator.h"
#include "report/views/view.h"

/* For a recording that goes on. */
struct ep_tui_live {
	void *context;
	/* Frees the last profile, and returns the next; NULL on failure. */
	const struct ep_profile *(*reload)(void *context, bool *has_ended, struct ep_error *err);
	int (*save)(void *context, const char *path, struct ep_error *err);
	uint64_t interval_ns, window_ns;
};

struct ep_tui_options {
	const struct ep_view_options *view;
	size_t key_count; /* Of the profile's sort keys, the first that tell rows apart. */
	const struct ep_annotate_options *annotating;
	const struct ep_tui_live *live; /* May be NULL. */
};

/* Fails if there can be no browser here. Else adds what it needs to the way of loading. */
int ep_tui_prepare(struct ep_tui_options *options, struct ep_profile_options *loading,
		   struct ep_error *err);
/* Returns once the user has left. */
int ep_tui_run(const struct ep_profile *profile, const struct ep_tui_options *options,
	       struct ep_error *err);
