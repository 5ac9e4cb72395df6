/* What `record` was asked to do. */
#pragma once
#include "record/session/sampler.h"
#include "record/store/stages/context.h"

#define EP_DEFAULT_OUTPUT "evprof.evp"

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

/* Over the whole struct. The events, the sampling and the target have tables of their own. */
extern const struct ep_option ep_record_control_option_table[], ep_record_output_option_table[];

/* Fails for options that cannot go together. */
int ep_record_settings_check(const struct ep_record_settings *settings, struct ep_error *err);
void ep_record_settings_free(struct ep_record_settings *settings);
