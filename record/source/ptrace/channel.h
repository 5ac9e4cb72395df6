/* The pipe from the tracer process to the recorder. The tracer never waits for it: a thread that it
 * has stopped would wait too. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/error.h"

enum ep_message_kind {
	EP_MESSAGE_ATTACHED,
	EP_MESSAGE_FAILED, /* A struct ep_error. */
	EP_MESSAGE_RECORDS,
	EP_MESSAGE_NOTE,    /* Text, with its NUL. */
	EP_MESSAGE_LOST,    /* An event's index and its number of samples, in 64 bits each. */
	EP_MESSAGE_FINISHED /* The last, unless it is killed. A bool: whether it stays a while. */
};

struct ep_message {
	enum ep_message_kind kind;
	struct ep_bytes body;
};

/* Either end. Set fd, which does not block, and zero the rest. */
struct ep_channel {
	int fd;
	ep_buffer bytes;
	size_t used; /* Of those: written to the pipe, or taken as messages. */
};

void ep_channel_put(struct ep_channel *channel, enum ep_message_kind kind, const void *body,
		    size_t size);
/* Writes what the pipe has room for. Returns how many bytes still wait. */
size_t ep_channel_write(struct ep_channel *channel);

/* Reads what is there. False at the end. */
bool ep_channel_read(struct ep_channel *channel);
/* The body lasts until the next read. */
bool ep_channel_next(struct ep_channel *channel, struct ep_message *message);

void ep_channel_close(struct ep_channel *channel);
