/* Chooses the source that takes samples: the kernel's perf events, or threads stopped by ptrace. */
#pragma once
#include "record/source/source.h"

/* The order is that of --sampler's choices. */
enum ep_sampler {
	EP_SAMPLER_AUTO,
	EP_SAMPLER_PERF,
	EP_SAMPLER_PTRACE,
};

/* The source for a recording of time. *why says why that is not perf events, or with
 * EP_SAMPLER_AUTO why it is neither. */
enum ep_sampler ep_sampler_choose(const struct ep_system *system, struct ep_error *why);
/* Parses the events, and chooses the source. On failure returns NULL and fills *err. */
struct ep_source *ep_sampler_new(enum ep_sampler sampler, const struct ep_source_options *options,
				 struct ep_error *err);
