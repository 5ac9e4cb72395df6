/* The signals that the recorder gets, read from a descriptor and passed on to the command. */
#pragma once
#include "lib/base/relay.h"
#include "record/process/workload.h"

struct ep_signals {
	int fd; /* Readable when one has come, or the command has ended. */
	const struct ep_inherited_state *inherited;
	struct ep_relay relay;
	int stop;	  /* The first signal that asked for an end; 0 until one does. */
	uint64_t stop_ns; /* When it came. */
	/* Set when they happen, for the caller to clear: */
	bool triggered; /* SIGUSR2 */
	int repeated;	/* Another request to end, long enough after the first to be meant. */
	bool repeated_by_key;
};

/* Blocks the signals in this thread and in those that it starts, and makes writes fail with an
 * error where they would have raised one. */
int ep_signals_open(struct ep_signals *signals, const struct ep_inherited_state *inherited,
		    bool has_command, struct ep_error *err);
/* Takes those that have come. A request to end goes on to the command (0 for none), unless it was
 * sent there too. */
void ep_signals_read(struct ep_signals *signals, pid_t command);
/* The same while the command is held. It was not there yet for the earliest of them. */
void ep_signals_read_before_start(struct ep_signals *signals, pid_t command);
/* The status to exit with after --repeat. A command that handles the signal may end with 0, though
 * the series is not the one that was asked for. */
static inline int ep_series_status(const struct ep_signals *signals, uint64_t repeat, int status)
{
	return !status && repeat > 1 && signals->stop ? 128 + signals->stop : status;
}

void ep_signals_close(struct ep_signals *signals);
