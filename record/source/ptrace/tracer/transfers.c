#include "record/source/ptrace/tracer/transfers.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "record/source/ptrace/tracer/calls.h"

#define LARGEST_TRANSFER 0x7ffff000 /* The kernel's MAX_RW_COUNT. */
/* Where a message's one piece lies in the data, after its struct msghdr. */
#define PIECE_WORD (sizeof(struct msghdr) / sizeof(uint64_t))

struct piece {
	uint64_t address, size; /* As in struct iovec. */
};

_Static_assert(PIECE_WORD + 2 <= EP_TRAMPOLINE_DATA_WORDS, "a message fits the frame");

static const struct transfer {
	int number;
	enum {
		BUFFER,	 /* At `data`, and its size follows. */
		VECTOR,	 /* An array of struct iovec at `data`, and its length follows. */
		MESSAGE, /* A struct msghdr at `data`. */
		COUNT,	 /* Only a size, at `data`: the kernel keeps the positions. */
	} layout;
	/* Writing on is always right. Reading on is so only where the kernel would have. */
	bool reads;
	uint8_t data, flags, offset; /* Which arguments; the last two are 0 if it has none. */
} transfers[] = {
	{ SYS_write, BUFFER, false, 1 },
	{ SYS_pwrite64, BUFFER, false, 1, .offset = 3 },
	{ SYS_writev, VECTOR, false, 1 },
	{ SYS_pwritev, VECTOR, false, 1, .offset = 3 },
	{ SYS_pwritev2, VECTOR, false, 1, .offset = 3 },
	{ SYS_sendto, BUFFER, false, 1, 3 },
	{ SYS_sendmsg, MESSAGE, false, 1, 2 },
	{ SYS_sendfile, COUNT, false, 3 },
	{ SYS_copy_file_range, COUNT, false, 4 },
	{ SYS_getrandom, BUFFER, false, 0 },
	{ SYS_read, BUFFER, true, 1 },
	{ SYS_pread64, BUFFER, true, 1, .offset = 3 },
	{ SYS_readv, VECTOR, true, 1 },
	{ SYS_preadv, VECTOR, true, 1, .offset = 3 },
	{ SYS_preadv2, VECTOR, true, 1, .offset = 3 },
	{ SYS_recvfrom, BUFFER, true, 1, 3 },
	{ SYS_recvmsg, MESSAGE, true, 1, 2 },
};

static bool would_have_gone_on(const struct ep_detour_site *site, const struct transfer *transfer,
			       const struct ep_syscall *call)
{
	uint64_t flags = transfer->flags ? call->args[transfer->flags] : 0;
	enum ep_fd_kind file = site->kernel->fd_kind(site->kernel, site->id, (int)call->args[0]);
	if (!transfer->reads) /* sendfile fills a pipe once. */
		return transfer->layout != COUNT || file != EP_FD_PIPE;
	if (!transfer->flags)
		return file == EP_FD_ENDLESS;
	return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && file == EP_FD_STREAM_SOCKET;
}

static struct piece piece_after(const struct piece *pieces, size_t count, uint64_t done)
{
	for (size_t i = 0; i < count; done -= pieces[i++].size)
		if (done < pieces[i].size)
			return (struct piece){ pieces[i].address + done, pieces[i].size - done };
	return (struct piece){ 0 };
}

static struct piece find_piece(const struct ep_detour_site *site, const struct transfer *transfer,
			       const uint64_t *data, uint64_t done)
{
	struct ep_kernel *kernel = site->kernel;
	if (transfer->layout == COUNT)
		return piece_after(&(struct piece){ 0, data[0] }, 1, done);
	struct piece whole = { data[0], data[1] }, pieces[IOV_MAX];
	if (transfer->layout == BUFFER)
		return piece_after(&whole, 1, done);
	bool is_read =
		(transfer->layout == VECTOR ||
		 kernel->read(kernel, site->id, data[0] + offsetof(struct msghdr, msg_iov), &whole,
			      sizeof(whole))) &&
		whole.size <= IOV_MAX &&
		kernel->read(kernel, site->id, whole.address, pieces, whole.size * sizeof(*pieces));
	return piece_after(pieces, is_read ? whole.size : 0, done);
}

uint64_t ep_transfer_next_piece(const struct ep_detour_site *site, const struct ep_syscall *call,
				uint64_t done, struct ep_own_call *own)
{
	if (ep_call_awaits_one_completion(call) && done == (uint32_t)call->args[1]) {
		*own = (struct ep_own_call){ *call };
		own->call.args[1] = 0; /* All has been submitted. */
		return 1;
	}
	const struct transfer *transfer = transfers;
	while (transfer->number != call->number)
		if (++transfer == transfers + EP_ARRAY_LEN(transfers))
			return 0;
	struct piece piece = find_piece(site, transfer, &call->args[transfer->data], done);
	if (!piece.size || done >= LARGEST_TRANSFER || !would_have_gone_on(site, transfer, call))
		return 0;
	piece.size = EP_MIN(piece.size, LARGEST_TRANSFER - done);

	*own = (struct ep_own_call){ *call };
	uint64_t *args = own->call.args, *data = args + transfer->data;
	if (transfer->offset && args[transfer->offset] != UINT64_MAX)
		args[transfer->offset] += done;
	if (transfer->flags) { /* The address and any control data went with the first piece. */
		args[transfer->flags] &= ~(uint64_t)MSG_FASTOPEN;
		args[4] = args[5] = 0;
	}
	memcpy(own->data + PIECE_WORD, &piece, sizeof(piece));
	switch (transfer->layout) {
	case COUNT:
		data[0] = piece.size;
		break;
	case BUFFER:
		memcpy(data, &piece, sizeof(piece));
		break;
	case VECTOR:
		data[0] = PIECE_WORD * sizeof(uint64_t);
		data[1] = 1;
		own->in_data = 1u << transfer->data;
		break;
	case MESSAGE: {
		size_t vector = offsetof(struct msghdr, msg_iov) / sizeof(uint64_t);
		data[0] = 0;
		own->data[vector] = PIECE_WORD * sizeof(uint64_t);
		own->data[vector + 1] = 1;
		own->in_data = 1u << transfer->data | 1u << (EP_CALL_ARGUMENTS + vector);
	}
	}
	return piece.size;
}
