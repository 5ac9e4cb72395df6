/* The terminal browser. */
#pragma once
#include "format/load.h"
#include "report/annotate/annotation.h"
#include "report/views/view.h"

struct ep_tui_options {
	const struct ep_view_options *view;
	size_t key_count; /* Of the profile's sort keys, the first that tell rows apart. */
	const struct ep_annotate_options *annotating;
};

/* Fails if there can be no browser here. Else adds what it needs to the way of loading. */
int ep_tui_prepare(struct ep_tui_options *options, struct ep_profile_options *loading,
		   struct ep_error *err);
/* Returns once the user has left. */
int ep_tui_run(const struct ep_profile *profile, const struct ep_tui_options *options,
	       struct ep_error *err);
