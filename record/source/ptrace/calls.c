#include "record/source/ptrace/calls.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* The same on every architecture, and newer than some headers. */
#define CALL_IO_URING_ENTER 426
#define CALL_EPOLL_PWAIT2 441
#define URING_EXTENDED_ARGUMENT 8
#define URING_OTHER_TIMEOUTS (32 | 64) /* Absolute, or in registered memory. */

#define MAX_TABLE_SIZE (64 * EP_MIB)

#define RED_ZONE 128
#define LARGEST_TRANSFER 0x7ffff000 /* The kernel's MAX_RW_COUNT. */
#define MEMORY_DEVICES 1	    /* The major number of /dev/zero and /dev/urandom. */

bool ep_call_can_repeat(const struct ep_syscall *call)
{
	return call->number != SYS_close && call->number != SYS_rt_sigreturn;
}

static bool read_memory(const struct ep_caller *caller, uint64_t address, void *bytes, size_t size)
{
	return ep_pread_full(caller->memory_fd, bytes, size, address) == (ssize_t)size;
}

/* Copies bytes below those that were put there before, and points *address at them. */
static bool put_below_stack(struct ep_caller *caller, const void *bytes, size_t size,
			    uint64_t *address)
{
	caller->sp = (caller->sp - size) & ~UINT64_C(15);
	uint64_t place = caller->sp - RED_ZONE;
	if (!ep_write_memory(caller->tid, place, bytes, size))
		return false;
	*address = place;
	return true;
}

/* The program's own timespec is left alone: it may be used again. */
static bool shorten_timespec(struct ep_caller *caller, uint64_t *address, uint64_t waited_ns)
{
	struct timespec left;
	if (!*address || !read_memory(caller, *address, &left, sizeof(left)))
		return false;
	left.tv_sec -= (time_t)(waited_ns / EP_NS_PER_SECOND);
	left.tv_nsec -= (long)(waited_ns % EP_NS_PER_SECOND);
	if (left.tv_nsec < 0) {
		left.tv_sec--;
		left.tv_nsec += (long)EP_NS_PER_SECOND;
	}
	if (left.tv_sec < 0)
		left = (struct timespec){ 0 };
	return put_below_stack(caller, &left, sizeof(left), address);
}

static bool shorten_milliseconds(uint64_t *argument, uint64_t waited_ns)
{
	uint64_t waited = waited_ns / EP_NS_PER_MS;
	int timeout = (int)*argument;
	if (timeout <= 0 || !waited)
		return false;
	*argument = (uint64_t)timeout - EP_MIN((uint64_t)timeout, waited);
	return true;
}

static bool shorten_uring_wait(struct ep_caller *caller, struct ep_syscall *call,
			       uint64_t waited_ns)
{
	struct {
		uint64_t mask, sizes, timespec;
	} extended;
	uint64_t flags = call->args[3] & (URING_EXTENDED_ARGUMENT | URING_OTHER_TIMEOUTS);
	return flags == URING_EXTENDED_ARGUMENT &&
	       read_memory(caller, call->args[4], &extended, sizeof(extended)) &&
	       shorten_timespec(caller, &extended.timespec, waited_ns) &&
	       put_below_stack(caller, &extended, sizeof(extended), &call->args[4]);
}

bool ep_call_shorten(const struct ep_caller *caller, struct ep_syscall *call, uint64_t waited_ns)
{
	struct ep_caller scratch = *caller;
	if (!waited_ns)
		return false;
	switch (call->number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return shorten_milliseconds(&call->args[3], waited_ns);
	case SYS_rt_sigtimedwait:
		return shorten_timespec(&scratch, &call->args[2], waited_ns);
	case CALL_EPOLL_PWAIT2:
	case SYS_semtimedop:
		return shorten_timespec(&scratch, &call->args[3], waited_ns);
	case SYS_io_getevents:
		return shorten_timespec(&scratch, &call->args[4], waited_ns);
	case CALL_IO_URING_ENTER:
		return shorten_uring_wait(&scratch, call, waited_ns);
	default:
		return false;
	}
}

enum layout {
	BUFFER,	 /* At `data`, and its size follows. */
	VECTOR,	 /* An array of struct iovec at `data`, and its length follows. */
	MESSAGE, /* A struct msghdr at `data`. */
	COUNT,	 /* Only a size, at `data`: the kernel keeps the positions. */
};

enum direction {
	OUT,
	IN,
	NEITHER,
};

static const struct transfer {
	long number, piece; /* The call, and the one that moves a piece for it. */
	enum direction direction;
	enum layout layout;
	uint8_t data, flags; /* Which arguments; 0 if it has no MSG_ flags. */
} transfers[] = {
	{ SYS_write, SYS_write, OUT, BUFFER, 1 },
	{ SYS_writev, SYS_write, OUT, VECTOR, 1 },
	{ SYS_sendto, SYS_sendto, OUT, BUFFER, 1, 3 },
	{ SYS_sendmsg, SYS_sendto, OUT, MESSAGE, 1, 2 },
	{ SYS_sendfile, SYS_sendfile, OUT, COUNT, 3 },
	{ SYS_read, SYS_read, IN, BUFFER, 1 },
	{ SYS_readv, SYS_read, IN, VECTOR, 1 },
	{ SYS_recvfrom, SYS_recvfrom, IN, BUFFER, 1, 3 },
	{ SYS_recvmsg, SYS_recvfrom, IN, MESSAGE, 1, 2 },
	{ SYS_getrandom, SYS_getrandom, NEITHER, BUFFER, 0 },
	{ SYS_copy_file_range, SYS_copy_file_range, NEITHER, COUNT, 4 },
};

static const struct transfer *find_transfer(long number)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

bool ep_call_transfers(long number)
{
	return find_transfer(number);
}

struct descriptor {
	char path[48];
	struct stat status; /* Zero if unknown. */
};

static struct descriptor first_argument(pid_t tid, const struct ep_syscall *call)
{
	struct descriptor file = { 0 };
	snprintf(file.path, sizeof(file.path), "/proc/%d/fd/%d", tid, (int)call->args[0]);
	stat(file.path, &file.status);
	return file;
}

static bool never_blocks(pid_t tid, const struct ep_syscall *call)
{
	EP_AUTO_FREE char *info = ep_read_line("/proc/%d/fdinfo/%d", tid, (int)call->args[0]);
	const char *flags = info ? strstr(info, "flags:") : NULL;
	return flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK;
}

/* Whether a table of /proc/net has the socket, as a stream. */
static bool is_listed(pid_t tid, const char *table, ino_t socket)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/net/%s", tid, table);
	EP_AUTO_FREE char *text = ep_read_file(path, MAX_TABLE_SIZE, NULL);
	unsigned long inode;
	for (char *rest = text, *row; (row = strsep(&rest, "\n"));)
		if ((strcmp(table, "unix") == 0
			     ? sscanf(row, "%*s %*s %*s %*s 0001 %*s %lu", &inode)
			     : sscanf(row, "%*s %*s %*s %*s %*s %*s %*s %*s %*s %lu", &inode)) ==
			    1 &&
		    inode == socket)
			return true;
	return false;
}

/* MSG_WAITALL means nothing to a socket that keeps messages apart. */
static bool is_stream(pid_t tid, const struct descriptor *socket)
{
	char name[32] = "";
	getxattr(socket->path, "system.sockprotoname", name, sizeof(name) - 1);
	if (*name && strcmp(name, "UNIX") != 0)
		return strstr(name, "TCP") || strcmp(name, "UNIX-STREAM") == 0;
	/* Before Linux 5.15 the name does not tell, and gVisor gives none. */
	ino_t inode = socket->status.st_ino;
	return is_listed(tid, "unix", inode) ||
	       (!*name && (is_listed(tid, "tcp", inode) || is_listed(tid, "tcp6", inode)));
}

static bool would_have_finished(pid_t tid, const struct transfer *transfer,
				const struct ep_syscall *call)
{
	uint64_t flags = transfer->flags ? call->args[transfer->flags] : 0;
	if (transfer->direction == NEITHER)
		return true;
	if (flags & (MSG_DONTWAIT | MSG_PEEK) ||
	    (transfer->direction == IN && transfer->flags && !(flags & MSG_WAITALL)))
		return false;
	struct descriptor file = first_argument(tid, call);
	mode_t mode = file.status.st_mode;
	if (transfer->direction == IN && !transfer->flags)
		return S_ISCHR(mode) && major(file.status.st_rdev) == MEMORY_DEVICES;
	if (transfer->direction == IN)
		return is_stream(tid, &file) && !never_blocks(tid, call);
	/* sendfile fills a pipe once, and only a fatal signal ends a write to a file. */
	bool is_exempt =
		transfer->layout == COUNT ? S_ISFIFO(mode) : S_ISREG(mode) || S_ISBLK(mode);
	return !is_exempt && !never_blocks(tid, call);
}

struct piece {
	uint64_t address, size; /* As in struct iovec. */
};

static struct piece piece_after(const struct piece *pieces, size_t count, uint64_t done)
{
	for (size_t i = 0; i < count; done -= pieces[i++].size)
		if (done < pieces[i].size)
			return (struct piece){ pieces[i].address + done, pieces[i].size - done };
	return (struct piece){ 0 };
}

static struct piece next_piece(const struct ep_caller *caller, const struct transfer *transfer,
			       const uint64_t *data, uint64_t done)
{
	if (transfer->layout == COUNT)
		return piece_after(&(struct piece){ 0, data[0] }, 1, done);
	struct piece whole = { data[0], data[1] }, pieces[IOV_MAX];
	if (transfer->layout == BUFFER)
		return piece_after(&whole, 1, done);
	if (transfer->layout == MESSAGE &&
	    !read_memory(caller, data[0] + offsetof(struct msghdr, msg_iov), &whole, sizeof(whole)))
		return (struct piece){ 0 };
	bool readable = whole.size <= IOV_MAX &&
			read_memory(caller, whole.address, pieces, whole.size * sizeof(*pieces));
	return piece_after(pieces, readable ? whole.size : 0, done);
}

bool ep_call_remainder(const struct ep_caller *caller, const struct ep_syscall *call, uint64_t done,
		       struct ep_syscall *rest, uint64_t *size)
{
	const struct transfer *transfer = find_transfer(call->number);
	if (!transfer || done >= LARGEST_TRANSFER)
		return false;
	struct piece piece = next_piece(caller, transfer, &call->args[transfer->data], done);
	if (!piece.size || !would_have_finished(caller->tid, transfer, call))
		return false;
	*size = EP_MIN(piece.size, LARGEST_TRANSFER - done);
	*rest = *call;
	rest->number = transfer->piece;
	if (transfer->layout == COUNT) {
		rest->args[transfer->data] = *size;
		return true;
	}
	rest->args[transfer->data] = piece.address;
	rest->args[transfer->data + 1] = *size;
	if (transfer->flags) { /* The address and any control data went with the first piece. */
		rest->args[3] = call->args[transfer->flags] & ~(uint64_t)MSG_FASTOPEN;
		rest->args[4] = rest->args[5] = 0;
	}
	return true;
}

bool ep_call_keeps_deadline(pid_t tid, const struct ep_syscall *call)
{
	switch (call->number) {
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
	case SYS_pause:
#endif
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_futex:
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_restart_syscall:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_rt_sigsuspend:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_openat:
		return true;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return (int)call->args[3] < 0;
	case SYS_rt_sigtimedwait:
		return !call->args[2];
	case CALL_EPOLL_PWAIT2:
	case SYS_semtimedop:
		return !call->args[3];
	case SYS_read:
	case SYS_write: /* A socket may have a timeout, which no other process can read. */
		return !S_ISSOCK(first_argument(tid, call).status.st_mode);
	default:
		return false;
	}
}
