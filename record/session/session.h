/* One `evprof record`, from the settings to the exit status. */
#pragma once
#include "record/process/workload.h"
#include "record/source/source.h"
#include "record/store/pipeline.h"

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

/* Returns the status to exit with. It has said what went wrong once it began to record; if it could
 * not begin, it fills *err, whose kind is otherwise 0. */
int ep_record(const struct ep_record_settings *settings, const struct ep_inherited_state *inherited,
	      struct ep_error *err);
