#include "record/source/ptrace/channel.h"

#include <errno.h>
#include <unistd.h>

#include "lib/base/cursor.h"
#include "lib/base/file.h"

#define READ_SIZE EP_MIB

/* Only once they are the greater part, so that each byte is moved about once. */
static void drop_used_bytes(struct ep_channel *channel)
{
	ep_buffer *bytes = &channel->bytes;
	if (!channel->used || channel->used < bytes->count / 2)
		return;
	bytes->count -= channel->used;
	memmove(bytes->items, bytes->items + channel->used, bytes->count);
	channel->used = 0;
}

void ep_channel_put(struct ep_channel *channel, enum ep_message_kind kind, const void *body,
		    size_t size)
{
	ep_buffer_u32(&channel->bytes, kind);
	ep_buffer_u32(&channel->bytes, (uint32_t)size);
	ep_buffer_put(&channel->bytes, body, size);
}

size_t ep_channel_write(struct ep_channel *channel)
{
	ep_buffer *bytes = &channel->bytes;
	if (channel->used == bytes->count)
		return 0;
	ssize_t size =
		write(channel->fd, bytes->items + channel->used, bytes->count - channel->used);
	if (size >= 0)
		channel->used += (size_t)size;
	else if (errno != EAGAIN) /* The recorder has gone. */
		channel->used = bytes->count;
	drop_used_bytes(channel);
	return bytes->count - channel->used;
}

bool ep_channel_read(struct ep_channel *channel)
{
	ep_buffer *bytes = &channel->bytes;
	drop_used_bytes(channel);
	ep_vec_reserve(bytes, bytes->count + READ_SIZE);
	ssize_t size = read(channel->fd, bytes->items + bytes->count, READ_SIZE);
	if (size > 0)
		bytes->count += (size_t)size;
	return size > 0 || (size < 0 && errno == EAGAIN);
}

bool ep_channel_next(struct ep_channel *channel, struct ep_message *message)
{
	const ep_buffer *bytes = &channel->bytes;
	if (channel->used == bytes->count)
		return false;
	struct ep_cursor c =
		ep_cursor_over(bytes->items + channel->used, bytes->count - channel->used);
	message->kind = ep_cursor_u32(&c);
	message->body = ep_cursor_bytes(&c, ep_cursor_u32(&c));
	if (!c.overrun)
		channel->used = bytes->count - c.left;
	return !c.overrun;
}

void ep_channel_close(struct ep_channel *channel)
{
	ep_close(&channel->fd);
	ep_buffer_free(&channel->bytes);
	channel->used = 0;
}
