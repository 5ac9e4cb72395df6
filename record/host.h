/* Describes this machine and this invocation, for the head of a recording. */
#pragma once
#include "format/recording.h"

/* Fills in the recorder, host and topology, and the two start times, the second by `clock`.
 * argv is evprof's own, from the subcommand's first option on; command may be NULL. */
void ep_host_describe(struct ep_header *header, const char *subcommand, char *const *argv,
		      char *const *command, int clock);
