/* What `record` was asked to do. */
#pragma once
#include "record/session/sampler.h"
#include "record/store/context.h"

/* Zero is the default, but for the output and argv. */
struct ep_record_settings {
	enum ep_sampler sampler;
	struct ep_event_options events;
	struct ep_sampling_options sampling;
	struct ep_target_options target;
	struct ep_store_options store;
	ep_runtime_set runtimes;
	bool has_runtimes; /* --runtime was given, if only as 'none'. */
	const char *output;
	ep_string_vec labels;
	char *const *argv;    /* evprof's own, from the first option on. */
	char *const *command; /* NULL for none. */
	uint64_t ring_size, backlog_limit;
	uint64_t delay_ns, duration_ns, repeat;
	uint64_t switch_ns;
	bool switch_on_signal;
};
