#include "record/source/ptrace/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/libc.h"
#include "record/process/priority.h"
#include "record/source/ptrace/attach.h"
#include "record/source/ptrace/stops.h"
#include "record/source/ptrace/ticks.h"

#define PRIORITY_STEPS 20
#define SEND_NS (20 * EP_NS_PER_MS)
#define SEND_BYTES (256 * EP_KIB)
/* A thread on another CPU stops sooner than this process could sleep and be woken. */
#define SPIN_NS (60 * EP_NS_PER_US)
#define FINISH_NS (100 * EP_NS_PER_MS)
#define NEVER UINT64_MAX

enum {
	CONTROL_FD = STDERR_FILENO + 1,
	CHANNEL_FD,
};

/* It must not keep the command's pipes, or the recording, open. */
static void leave_recorder(int control_fd, int channel_fd)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	setsid();
	prctl(PR_SET_NAME, "evprof-tracer");
	prctl(PR_SET_TIMERSLACK, 1);
	ep_priority_raise(PRIORITY_STEPS, true);
	channel_fd = fcntl(channel_fd, F_DUPFD, CHANNEL_FD + 1);
	dup2(control_fd, CONTROL_FD);
	dup2(channel_fd, CHANNEL_FD);
	closefrom(CHANNEL_FD + 1);
	EP_AUTO_CLOSE int nothing = open("/", O_PATH);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
}

static int listen_for_stops(void)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	return signalfd(-1, &child, SFD_NONBLOCK);
}

/* Returns whether control_fd, which may be -1, is readable. */
static bool take_stops_until(struct ep_tracer *tracer, int stops_fd, int control_fd,
			     uint64_t deadline_ns)
{
	struct pollfd fds[] = { { stops_fd, POLLIN }, { control_fd, POLLIN } };
	uint64_t now = ep_now_ns(), left = deadline_ns - EP_MIN(now, deadline_ns);
	struct timespec timeout = { (time_t)(left / EP_NS_PER_SECOND),
				    (long)(left % EP_NS_PER_SECOND) };
	ppoll(fds, EP_ARRAY_LEN(fds), deadline_ns == NEVER ? NULL : &timeout, NULL);
	struct signalfd_siginfo info;
	if (fds[0].revents && read(stops_fd, &info, sizeof(info)) > 0) {
		/* Signals merge, so others may have stopped too. Finding them walks every thread.
		 */
		ep_stops_take(tracer, (pid_t)info.ssi_pid);
		for (size_t left_over = tracer->threads.used + 1; ep_stops_take(tracer, -1);)
			if (!--left_over) { /* They stop as fast as they go on: let a tick in. */
				raise(SIGCHLD);
				break;
			}
	}
	return fds[1].revents;
}

static void take_asked_stops(struct ep_tracer *tracer)
{
	ep_u32_vec *asked = &tracer->asked;
	for (uint64_t end_ns = ep_now_ns() + SPIN_NS; asked->count && ep_now_ns() < end_ns;)
		for (size_t i = asked->count; i--;) {
			const struct ep_tracee *tracee =
				ep_map_get_pointer(&tracer->threads, asked->items[i]);
			if (!tracee || tracee->shares_cpu || tracee->request != EP_REQUEST_SAMPLE ||
			    ep_stops_take(tracer, tracee->tid))
				asked->items[i] = asked->items[--asked->count];
		}
	asked->count = 0;
}

static void trace(struct ep_tracer *tracer, int stops_fd)
{
	while (tracer->threads.used) {
		uint64_t send_ns = tracer->sent_ns + (tracer->unsent ? EP_NS_PER_MS : SEND_NS);
		uint64_t tick_ns = tracer->is_sampling ? tracer->next_tick_ns : NEVER;
		if (take_stops_until(tracer, stops_fd, CONTROL_FD, EP_MIN(tick_ns, send_ns))) {
			char word;
			if (read(CONTROL_FD, &word, 1) != 1)
				return;
			ep_ticks_start(tracer);
		}
		if (ep_now_ns() >= tick_ns) {
			ep_tick(tracer);
			take_asked_stops(tracer);
		}
		if (ep_now_ns() >= send_ns || tracer->records.count >= SEND_BYTES)
			ep_tracer_send(tracer);
	}
}

static void say_last_words(struct ep_tracer *tracer, enum ep_message_kind kind, const void *body,
			   size_t size)
{
	ep_tracer_send(tracer);
	ep_channel_put(&tracer->channel, kind, body, size);
	while (ep_channel_write(&tracer->channel))
		poll(&(struct pollfd){ CHANNEL_FD, POLLOUT }, 1, -1);
}

/* The kernel lets every thread go as its tracer ends, and wakes none for that. Only if a changed
 * call keeps the tracer here are the other threads let go one by one. */
static void finish(struct ep_tracer *tracer, int stops_fd)
{
	tracer->is_sampling = tracer->options.samples_from_exec = false;
	ep_ticks_finish(tracer);
	uint64_t end_ns = ep_now_ns() + FINISH_NS;
	while (ep_stops_are_unfinished(tracer) && ep_now_ns() < end_ns)
		take_stops_until(tracer, stops_fd, -1, end_ns);
	bool stays = ep_stops_are_unfinished(tracer);
	say_last_words(tracer, EP_MESSAGE_FINISHED, &stays, sizeof(stays));
	if (!stays)
		return;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		tracee->process->is_leaving = true;
		if (!tracee->request && !tracee->restart.changes_call)
			ep_tracee_interrupt(tracee, EP_REQUEST_RELEASE);
	}
	ep_close(&tracer->channel.fd);
	while (ep_stops_are_unfinished(tracer))
		take_stops_until(tracer, stops_fd, -1, ep_now_ns() + EP_NS_PER_SECOND);
}

void ep_tracer_run(const struct ep_tracer_options *options, int control_fd, int channel_fd)
{
	leave_recorder(control_fd, channel_fd);
	struct ep_tracer tracer = { .options = *options, .channel.fd = CHANNEL_FD };
	int stops_fd = listen_for_stops();
	struct ep_error err;
	if (stops_fd < 0)
		ep_error_set(&err, EP_ERR_SYSTEM, errno, NULL, "cannot listen for stopped threads");
	if (stops_fd < 0 || ep_attach(&tracer, &err) < 0) {
		say_last_words(&tracer, EP_MESSAGE_FAILED, &err, sizeof(err));
		_exit(1);
	}
	ep_channel_put(&tracer.channel, EP_MESSAGE_ATTACHED, NULL, 0);
	ep_tracer_send(&tracer);
	trace(&tracer, stops_fd);
	finish(&tracer, stops_fd);
	_exit(0);
}
