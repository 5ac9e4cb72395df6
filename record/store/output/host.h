/* Describes this machine and this invocation, for the head of a recording. */
#pragma once
#include "lib/profile/recording.h"

/* Fills in the recorder, host and topology, and the two start times, the second by `clock`.
 * argv is evprof's own, from the subcommand's first option on; command may be NULL. Secrets
 * in both are masked, unless they are to be verbatim. */
void ep_host_describe(struct ep_header *header, const char *subcommand, char *const *argv,
		      char *const *command, bool is_verbatim, int clock);
/* Copies those of the notes that the header lacks. */
void ep_header_add_notes(struct ep_header *header, const struct ep_notes *notes);

uint64_t ep_host_memory(void); /* In bytes. */
