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
	/* With --expand, the command is given as one line. Both lists end in NULL. */
	bool expands;
	const char *line;
	ep_string_vec typed, expanded;
	uint64_t ring_size, backlog_limit;
	uint64_t delay_ns, duration_ns, repeat;
	uint64_t switch_ns;
	bool switch_on_signal;
};

/* Over the whole struct. The events, the sampling and the target have tables of their own. */
extern const struct ep_option ep_record_control_option_table[], ep_record_output_option_table[];

/* Takes the words after the options, which end in NULL. */
int ep_record_settings_take_command(struct ep_record_settings *settings, char *const *words,
				    struct ep_error *err);

/* The command to store and to print, which has no value of a variable. */
static inline char *const *ep_typed_command(const struct ep_record_settings *settings)
{
	return settings->expands ? settings->typed.items : settings->command;
}

/* Fails for options that cannot go together. */
int ep_record_settings_check(const struct ep_record_settings *settings, struct ep_error *err);
void ep_record_settings_free(struct ep_record_settings *settings);
