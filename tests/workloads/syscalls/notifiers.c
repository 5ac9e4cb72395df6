/* Descriptors that deliver events, and asynchronous I/O. */
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "row.h"

/* For events whose bytes differ from run to run. */
static _Alignas(8) char event[4096];

static void add_to_counter(void)
{
	eventfd_write(ends[1], 1);
}

static void empty_counter(void)
{
	eventfd_read(ends[1], &(eventfd_t){ 0 });
}

ROW(read_eventfd, read, BLOCKS, eventfd_read, add_to_counter)
{
	ARGUMENTS(ends[1] = (int)CHECK(eventfd(0, 0)), event, sizeof(eventfd_t));
}

ROW(write_eventfd, write, BLOCKS, eventfd_write, empty_counter)
{
	CHECK(eventfd_write(ends[1] = (int)CHECK(eventfd(0, 0)), UINT64_MAX - 1));
	ARGUMENTS(ends[1], KEPT(eventfd_t, 1), sizeof(eventfd_t));
}

static void expire_timer(void)
{
	timerfd_settime(ends[1], 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
}

ROW(read_timerfd, read, BLOCKS, timerfd_read, expire_timer)
{
	ARGUMENTS(ends[1] = (int)CHECK(timerfd_create(CLOCK_MONOTONIC, 0)), event, 8);
}

static void send_signal(void)
{
	kill(getpid(), SIGUSR2);
}

static long note_signal(long result)
{
	note(", signal %u", ((struct signalfd_siginfo *)event)->ssi_signo);
	return result;
}

ROW(read_signalfd, read, BLOCKS, signalfd_dequeue, send_signal)
{
	after_call = note_signal;
	ARGUMENTS(CHECK(syscall(SYS_signalfd4, -1, SIGNAL_SET(SIGUSR2), KERNEL_SIGSET_SIZE, 0)),
		  event, sizeof(event));
}

static const char *watched_file(void)
{
	static char path[32];
	snprintf(path, sizeof(path), "watched-%d", getpid());
	ends[1] = (int)CHECK(creat(path, 0600));
	return path;
}

ROW(read_inotify, read, BLOCKS, inotify_read, send_some)
{
	int watcher = (int)CHECK(inotify_init());
	CHECK(inotify_add_watch(watcher, watched_file(), IN_MODIFY));
	ARGUMENTS(watcher, event, sizeof(event));
}

ROW(read_fanotify, read, BLOCKS, fanotify_read, send_some)
{
	int watcher = (int)CHECK(fanotify_init(FAN_CLASS_NOTIF, O_RDONLY));
	CHECK(fanotify_mark(watcher, FAN_MARK_ADD, FAN_MODIFY, AT_FDCWD, watched_file()));
	ARGUMENTS(watcher, event, sizeof(event));
}

static volatile char *missing_page;

/* It goes on once the descriptor is closed. */
static void touch_page(void)
{
	(void)*missing_page;
}

ROW(read_userfaultfd, read, BLOCKS, userfaultfd_ctx_read, touch_page)
{
	size_t size = (size_t)getpagesize();
	ends[0] = (int)CHECK(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY));
	missing_page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(ioctl(ends[0], UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	CHECK(ioctl(ends[0], UFFDIO_REGISTER,
		    &(struct uffdio_register){ { (uintptr_t)missing_page, size },
					       UFFDIO_REGISTER_MODE_MISSING }));
	ARGUMENTS(ends[0], event, sizeof(struct uffd_msg));
}

/* Returns the descriptor on which a supervisor is asked about each getpgid(). */
static int supervise_getpgid(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return (int)CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				  SECCOMP_FILTER_FLAG_NEW_LISTENER,
				  &(struct sock_fprog){ 4, rules }));
}

static void answer_call(void)
{
	while (!has_returned) {
		struct seccomp_notif call = { 0 };
		if (poll(&(struct pollfd){ ends[1], POLLIN }, 1, 10) == 1 &&
		    ioctl(ends[1], SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
			ioctl(ends[1], SECCOMP_IOCTL_NOTIF_SEND,
			      &(struct seccomp_notif_resp){ call.id, 42 });
	}
}

ROW(supervised_call, getpgid, BLOCKS, seccomp_do_user_notification, answer_call)
{
	ends[1] = supervise_getpgid();
	ARGUMENTS(0);
}

static void make_supervised_call(void)
{
	syscall(SYS_getpgid, 0);
}

ROW(receive_supervised_call, ioctl, BLOCKS, seccomp_notify_recv, make_supervised_call)
{
	ARGUMENTS(ends[0] = supervise_getpgid(), SECCOMP_IOCTL_NOTIF_RECV, event);
}

static aio_context_t context_polling_a_pipe(void)
{
	aio_context_t context = 0;
	pipe_to_read();
	CHECK(syscall(SYS_io_setup, 1, &context));
	struct iocb *request = KEPT(struct iocb, .aio_lio_opcode = IOCB_CMD_POLL,
				    .aio_fildes = (uint32_t)ends[0], .aio_buf = POLLIN);
	CHECK(syscall(SYS_io_submit, context, 1, &request));
	return context;
}

ROW(io_getevents, io_getevents, BLOCKS, read_events, send_some)
{
	ARGUMENTS(context_polling_a_pipe(), 1, 1, event);
}

ROW(io_getevents_timed, io_getevents, TIMES_OUT, read_events, NULL)
{
	ARGUMENTS(context_polling_a_pipe(), 1, 1, event, &timeout);
}

ROW(io_pgetevents_timed_with_mask, io_pgetevents, TIMES_OUT, read_events, NULL)
{
	ARGUMENTS(context_polling_a_pipe(), 1, 1, event, &timeout,
		  KEPT(struct iovec, SIGNAL_SET(SIGTERM), KERNEL_SIGSET_SIZE));
}

/* A read of the pipe is queued, and not yet submitted. */
static int ring_reading_a_pipe(void)
{
	struct io_uring_params layout = { 0 };
	pipe_to_read();
	int ring = (int)CHECK(syscall(SYS_io_uring_setup, 1, &layout));
	char *queue =
		(char *)CHECK(mmap(NULL, layout.sq_off.array + sizeof(uint32_t),
				   PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING));
	struct io_uring_sqe *entry = (struct io_uring_sqe *)CHECK(mmap(
		NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES));
	*entry = (struct io_uring_sqe){
		.opcode = IORING_OP_READ, .fd = ends[0], .addr = (uintptr_t)received, .len = SOME
	};
	*(uint32_t *)(queue + layout.sq_off.tail) = 1;
	return ring;
}

/* If it is interrupted after it has submitted, it returns as if it had waited. */
ROW(io_uring_submit_and_wait, io_uring_enter, BLOCKS, io_cqring_wait, send_some)
{
	ARGUMENTS(ring_reading_a_pipe(), 1, 1, IORING_ENTER_GETEVENTS);
}

ROW(io_uring_wait, io_uring_enter, BLOCKS, io_cqring_wait, send_some)
{
	int ring = ring_reading_a_pipe();
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0));
	ARGUMENTS(ring, 0, 1, IORING_ENTER_GETEVENTS);
}

ROW(io_uring_wait_timed_with_mask, io_uring_enter, TIMES_OUT, io_cqring_wait, NULL)
{
	ARGUMENTS(ring_reading_a_pipe(), 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
		  KEPT(struct io_uring_getevents_arg, (uintptr_t)SIGNAL_SET(SIGTERM),
		       KERNEL_SIGSET_SIZE, .ts = (uintptr_t)&timeout),
		  sizeof(struct io_uring_getevents_arg));
}
