/* Writes recordings in another format, without ever losing the original. */
#pragma once
#include "format/export/formats.h"
#include "report/cli/inputs.h"

struct ep_conversion {
	struct ep_inputs inputs;
	const char *output;		       /* NULL or "-" for stdout. */
	const struct ep_export_format *format; /* NULL to go by the output's name. */
	enum ep_weighing weighing;
	enum ep_callchains callchains;
	uint64_t level; /* Of compression; 0 for the default. */
	/* If set, this is called in place of the format's own. */
	int (*write)(void *context, struct ep_export *job, struct ep_error *err);
	void *write_context;
	struct ep_output *out; /* While ep_convert() runs. */
};

/* Returns the exit status that the inputs' state calls for, or -1. */
int ep_convert(struct ep_conversion *conversion, struct ep_error *err);
