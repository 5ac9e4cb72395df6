/* Passes a signal on to a child, unless the child got it too. The kernel does not say whether a
 * signal was sent to one process or to its whole group. So an idle process waits in the group as a
 * witness, and passes on only the signals that did not reach it as well. */
#pragma once
#include <sys/types.h>

/* Zero is stopped. */
struct ep_relay {
	pid_t witness;
	int channel;
	pid_t last_child;
};

/* Call it before any thread is started. If no process can be made, every signal is passed on. */
void ep_relay_start(struct ep_relay *relay);
/* For a signal that this process has just got. Does not wait. */
void ep_relay_signal(struct ep_relay *relay, pid_t child, int number);
void ep_relay_stop(struct ep_relay *relay);
