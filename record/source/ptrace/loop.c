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
#include "record/source/ptrace/channel.h"

#define PRIORITY_STEPS 20
#define SEND_NS (20 * EP_NS_PER_MS)
#define SEND_BYTES (256 * EP_KIB)
#define MOST_UNSENT (4 * EP_MIB)
#define STOPS_AT_ONCE 16 /* Then deadlines get their turn. */
/* For making the timers as it attaches, and for deleting them as it leaves. */
#define PATIENCE_NS (100 * EP_NS_PER_MS)
#define PATIENCE_PER_THREAD_NS EP_NS_PER_MS
#define CALLS_PER_TIMER 3

enum {
	CONTROL_FD = STDERR_FILENO + 1,
	CHANNEL_FD,
};

struct loop {
	struct ep_linux host;
	struct ep_emitter emitter;
	struct ep_tracer *tracer;
	struct ep_channel channel;
	struct ep_notes notes;
	int stops_fd;
	bool may_have_stops;
	uint64_t sent_ns;
	size_t unsent; /* Bytes that the pipe had no room for. */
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

static void put_lost(struct ep_channel *channel, const struct ep_evsel *evsel, uint64_t count)
{
	if (count)
		ep_channel_put(channel, EP_MESSAGE_LOST, (uint64_t[]){ evsel->index, count },
			       2 * sizeof(count));
}

static void send_news(struct loop *loop)
{
	struct ep_emitter *emitter = &loop->emitter;
	struct ep_channel *channel = &loop->channel;
	struct ep_notes *notes = &loop->notes;
	if (emitter->records.count)
		ep_channel_put(channel, EP_MESSAGE_RECORDS, emitter->records.items,
			       emitter->records.count);
	put_lost(channel, emitter->options.clock, emitter->lost_ticks);
	put_lost(channel, emitter->options.switches, emitter->lost_stacks);
	for (; notes->printed < notes->lines.count; notes->printed++) {
		const char *line = notes->lines.items[notes->printed];
		ep_channel_put(channel, EP_MESSAGE_NOTE, line, strlen(line) + 1);
	}
	emitter->records.count = emitter->lost_ticks = emitter->lost_stacks = 0;
	loop->unsent = ep_channel_write(channel);
	emitter->is_behind = loop->unsent > MOST_UNSENT;
	loop->sent_ns = ep_now_ns();
}

static bool take_stop(struct loop *loop, pid_t tid)
{
	struct ep_stop stop;
	bool is_found = ep_linux_next_stop(&loop->host, tid, &stop);
	if (is_found)
		ep_tracer_take_stop(loop->tracer, &stop);
	return is_found;
}

/* The kernel offers the newest thread first, so while stops never run out the oldest would starve.
 */
static void take_each_stop(struct loop *loop)
{
	ep_u32_vec tids = { 0 };
	ep_tracer_list_threads(loop->tracer, &tids);
	ep_vec_for(tid, &tids)
		take_stop(loop, (pid_t)*tid);
	ep_vec_free(&tids);
}

/* Returns whether control_fd, which may be -1, is readable. */
static bool take_turn(struct loop *loop, int control_fd, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { loop->stops_fd, POLLIN }, { control_fd, POLLIN } };
	uint64_t now = ep_now_ns(), tracer_ns = ep_tracer_deadline(loop->tracer);
	deadline_ns = loop->may_have_stops ? now : EP_MIN(deadline_ns, tracer_ns);
	uint64_t left = deadline_ns - EP_MIN(now, deadline_ns);
	struct timespec timeout = { (time_t)(left / EP_NS_PER_SECOND),
				    (long)(left % EP_NS_PER_SECOND) };
	ppoll(fds, EP_ARRAY_LEN(fds), deadline_ns == EP_NEVER ? NULL : &timeout, NULL);
	struct signalfd_siginfo info;
	if (fds[0].revents && read(loop->stops_fd, &info, sizeof(info)) > 0) {
		take_stop(loop, (pid_t)info.ssi_pid);
		/* Signals merge, so others may have stopped too. Finding them walks every thread.
		 */
		loop->may_have_stops = ep_tracer_threads(loop->tracer) > 0;
	}
	for (int i = 0; loop->may_have_stops && i < STOPS_AT_ONCE; i++)
		loop->may_have_stops = take_stop(loop, 0);
	if (loop->may_have_stops)
		take_each_stop(loop);
	ep_linux_resume_neighbour(&loop->host);
	ep_tracer_take_time(loop->tracer);
	return fds[1].revents;
}

static uint64_t time_to_send(const struct loop *loop)
{
	const struct ep_emitter *emitter = &loop->emitter;
	if (emitter->records.count >= SEND_BYTES)
		return 0;
	if (loop->unsent)
		return loop->sent_ns + EP_NS_PER_MS;
	bool has_news = emitter->records.count || emitter->lost_ticks || emitter->lost_stacks ||
			loop->notes.printed < loop->notes.lines.count;
	return has_news ? loop->sent_ns + SEND_NS : EP_NEVER;
}

/* Serves the threads until nothing is left, or no timer has been worked on for a while. */
static void settle(struct loop *loop, bool (*has_work)(const struct ep_tracer *))
{
	size_t threads = ep_tracer_threads(loop->tracer);
	uint64_t patience_ns = PATIENCE_NS + threads * PATIENCE_PER_THREAD_NS;
	uint64_t calls = ep_tracer_timer_calls(loop->tracer);
	/* A program that keeps starting threads would never be done. */
	uint64_t most_calls = calls + CALLS_PER_TIMER * threads;
	for (uint64_t end_ns = ep_now_ns() + patience_ns;
	     has_work(loop->tracer) && ep_now_ns() < end_ns;) {
		take_turn(loop, -1, end_ns);
		if (calls < most_calls && calls != ep_tracer_timer_calls(loop->tracer))
			end_ns = ep_now_ns() + patience_ns;
		calls = ep_tracer_timer_calls(loop->tracer);
	}
}

static bool is_unfinished(const struct ep_tracer *tracer)
{
	return ep_tracer_unfinished(tracer) != EP_UNFINISHED_NOTHING;
}

static void trace(struct loop *loop)
{
	while (ep_tracer_threads(loop->tracer)) {
		char word;
		if (take_turn(loop, CONTROL_FD, time_to_send(loop))) {
			if (read(CONTROL_FD, &word, 1) != 1)
				return;
			ep_tracer_start(loop->tracer);
		}
		if (ep_now_ns() >= time_to_send(loop))
			send_news(loop);
	}
}

static void say_last_words(struct loop *loop, enum ep_message_kind kind, const void *body,
			   size_t size)
{
	ep_channel_put(&loop->channel, kind, body, size);
	while (ep_channel_write(&loop->channel))
		poll(&(struct pollfd){ CHANNEL_FD, POLLOUT }, 1, -1);
	ep_close(&loop->channel.fd);
}

static void finish(struct loop *loop)
{
	ep_tracer_leave(loop->tracer);
	/* Threads that are let go have not ended. */
	size_t sampled = loop->emitter.records.count;
	settle(loop, is_unfinished);
	loop->emitter.records.count = sampled;
	bool stays = ep_tracer_unfinished(loop->tracer) == EP_UNFINISHED_CHANGE;
	send_news(loop);
	say_last_words(loop, EP_MESSAGE_FINISHED, &stays, sizeof(stays));
	while (ep_tracer_unfinished(loop->tracer) == EP_UNFINISHED_CHANGE)
		take_turn(loop, -1, EP_NEVER);
}

static uint64_t period_of(const struct ep_evsel *clock)
{
	const struct perf_event_attr *attr = &clock->attr;
	return attr->freq ? EP_NS_PER_SECOND / attr->sample_freq : attr->sample_period;
}

void ep_loop_run(const struct ep_loop_options *options, int control_fd, int channel_fd)
{
	leave_recorder(control_fd, channel_fd);
	struct loop loop = { .channel.fd = CHANNEL_FD, .stops_fd = listen_for_stops() };
	struct ep_error err;
	if (loop.stops_fd < 0)
		ep_error_set(&err, EP_ERR_SYSTEM, errno, NULL, "cannot listen for stopped threads");
	ep_linux_init(&loop.host);
	ep_emitter_init(&loop.emitter, &options->emitter, &loop.host, &loop.notes);
	loop.tracer = ep_tracer_new(&(struct ep_tracer_options){
		&loop.host.kernel, &loop.emitter.listener, &loop.notes,
		.period_ns = period_of(options->emitter.clock),
		.wants_waits = options->emitter.switches, .is_command = options->target->is_command,
		.starts_at_exec = options->samples_from_exec });
	if (loop.stops_fd < 0 ||
	    ep_attach(loop.tracer, options->target, options->target_options, &err) < 0) {
		say_last_words(&loop, EP_MESSAGE_FAILED, &err, sizeof(err));
		_exit(1);
	}
	settle(&loop, ep_tracer_is_attaching);
	ep_channel_put(&loop.channel, EP_MESSAGE_ATTACHED, NULL, 0);
	send_news(&loop);
	trace(&loop);
	finish(&loop);
	_exit(0);
}
