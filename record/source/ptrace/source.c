#include "record/source/ptrace/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/event/build.h"
#include "record/source/ptrace/channel.h"
#include "record/source/ptrace/loop.h"
#include "record/source/ptrace/support.h"
#include "record/source/ptrace/tracer/tracer.h"

#define PIPE_SIZE EP_MIB
#define LONGEST_CHAIN 1024
/* Leaves room in a record of the kernel's size for the registers and the longest chain. */
#define LARGEST_RAW_DUMP (EP_MAX_DUMP_SIZE - 8 * LONGEST_CHAIN - 512)

struct ptrace_source {
	struct ep_source source; /* First, so that a pointer to one is a pointer to the other. */
	pid_t tracer;		 /* 0 if there is none. */
	int control_fd;
	struct ep_channel channel; /* Its fd is -1 once the tracer has said all. */
	ep_buffer records;
	ep_u64_vec lost; /* By event, since the last batch that took them. */
	bool is_attached, has_finished, tracer_stays, is_behind;
	struct ep_error failure;
};

/* The record tells a reader of the file before its end is written. */
static void take_loss(struct ptrace_source *p, uint64_t index, uint64_t count)
{
	const struct ep_evsel *evsel = ep_events_evlist(p->source.events)->evsels.items[index];
	struct ep_record_builder builder = { &p->records,
					     &evsel->attr,
					     { .id = evsel->ids.items[0] } };
	size_t start = ep_build_begin(&builder, PERF_RECORD_LOST_SAMPLES, 0);
	ep_buffer_u64(&p->records, count);
	ep_build_end(&builder, start);
	*ep_vec_at(&p->lost, index) += count;
	ep_note(p->source.options.notes,
		"samples were dropped because storing them fell behind; "
		"lower the rate with -F or -c, or write to a faster place");
}

static void take_message(struct ptrace_source *p, const struct ep_message *message)
{
	struct ep_bytes body = message->body;
	switch (message->kind) {
	case EP_MESSAGE_ATTACHED:
		p->is_attached = true;
		break;
	case EP_MESSAGE_FAILED:
		memcpy(&p->failure, body.data, sizeof(p->failure));
		break;
	case EP_MESSAGE_RECORDS:
		ep_buffer_put(&p->records, body.data, body.size);
		break;
	case EP_MESSAGE_NOTE:
		ep_note(p->source.options.notes, "%s", (const char *)body.data);
		break;
	case EP_MESSAGE_LOST:
		take_loss(p, ep_load(body.data, 8), ep_load(body.data + 8, 8));
		break;
	case EP_MESSAGE_FINISHED:
		p->has_finished = true;
		p->tracer_stays = body.data[0];
		break;
	}
}

/* False once the tracer has said all. */
static bool receive(struct ptrace_source *p, int timeout_ms)
{
	if (p->channel.fd < 0)
		return false;
	if (timeout_ms)
		poll(&(struct pollfd){ p->channel.fd, POLLIN }, 1, timeout_ms);
	bool goes_on = ep_channel_read(&p->channel);
	for (struct ep_message message; ep_channel_next(&p->channel, &message);)
		take_message(p, &message);
	if (!goes_on)
		ep_channel_close(&p->channel);
	if (!goes_on && p->is_attached && !p->has_finished)
		ep_error_set(&p->source.failure, EP_ERR_SYSTEM, 0,
			     "what was recorded until then can be read",
			     "the tracer process was killed, so the recording is incomplete");
	return goes_on;
}

static ep_runtime_set interpreters_for(const struct ep_source *source, const struct ep_evsel *evsel)
{
	bool has_stacks = evsel->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	return has_stacks && !source->options.stores_records ? source->options.interpreters : 0;
}

/* The kernel gives these events no IDs, so they are numbered here. */
static int configure(struct ep_source *source, const struct ep_target *target, struct ep_error *err)
{
	struct ep_evlist *evlist = ep_events_evlist(source->events);
	struct ep_sampling_options sampling = *source->options.sampling;
	if (!sampling.frequency && !sampling.period)
		sampling.frequency = EP_PTRACE_FREQUENCY;
	if (ep_events_configure_sampling(source->events, &sampling, target, err) < 0)
		return -1;
	ep_vec_for(each, &evlist->evsels) {
		struct ep_evsel *evsel = *each;
		struct perf_event_attr *attr = &evsel->attr;
		if (!evsel->ids.count)
			ep_evlist_add_id(evlist, evsel, evsel->index + 1);
		if (interpreters_for(source, evsel))
			evsel->flags |= EP_EVSEL_INTERP_FRAMES;
		attr->ksymbol = attr->build_id = 0;
		attr->exclude_callchain_kernel = 1;
		if (attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
		    (!attr->sample_max_stack || attr->sample_max_stack > LONGEST_CHAIN))
			attr->sample_max_stack = LONGEST_CHAIN;
	}
	return ep_evlist_finish(evlist, err);
}

static struct ep_loop_options loop_options(struct ep_source *source, struct ep_target *target)
{
	const struct ep_source_options *options = &source->options;
	const struct ep_evsel *clock = ep_events_evlist(source->events)->evsels.items[0];
	uint32_t chosen = clock->attr.sample_stack_user;
	uint32_t largest = chosen && chosen < EP_MAX_DUMP_SIZE ? chosen : EP_LARGEST_STACK;
	return (struct ep_loop_options){
		.target = target,
		.target_options = options->target,
		.emitter = { .clock = clock,
			     .switches = ep_events_off_cpu(source->events).switches,
			     .interpreters = interpreters_for(source, clock),
			     .largest_dump = options->stores_records
						     ? EP_MIN(largest, LARGEST_RAW_DUMP)
						     : largest,
			     .reads_argv = options->sampling->argv },
		.samples_from_exec = target->is_command && !options->sampling->start_disabled,
	};
}

static int start_tracer(struct ptrace_source *p, struct ep_target *target, struct ep_error *err)
{
	struct ep_loop_options options = loop_options(&p->source, target);
	int control[2] = { -1, -1 }, channel[2] = { -1, -1 };
	pid_t pid = pipe2(control, O_CLOEXEC) < 0 || pipe2(channel, O_CLOEXEC | O_NONBLOCK) < 0
			    ? -1
			    : fork();
	if (pid == 0)
		ep_loop_run(&options, control[0], channel[1]);
	ep_close(&control[0]);
	ep_close(&channel[1]);
	p->control_fd = control[1];
	p->channel.fd = channel[0];
	if (pid < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno,
			       "check the limits on processes and open files (ulimit -a)",
			       "cannot start the tracer");
	p->tracer = pid;
	fcntl(p->channel.fd, F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

static int attach(struct ep_source *source, struct ep_target *target, struct ep_error *err)
{
	struct ptrace_source *p = (struct ptrace_source *)source;
	p->is_attached = p->has_finished = false;
	if (configure(source, target, err) < 0 || start_tracer(p, target, err) < 0)
		return -1;
	ep_error_set(&p->failure, EP_ERR_SYSTEM, 0, "a sandbox may end those who call ptrace",
		     "the tracer ended as it began");
	while (!p->is_attached && receive(p, -1))
		;
	if (!p->is_attached)
		*err = p->failure;
	return p->is_attached ? 0 : -1;
}

static int enable(struct ep_source *source, enum ep_event_selection which, struct ep_error *err)
{
	/* If the tracer has ended, so have its threads: the next wait says so. */
	if (which == EP_ALL_EVENTS)
		ep_write_full(((struct ptrace_source *)source)->control_fd, "", 1);
	return 0;
}

static bool wait_for_tracer(struct ep_source *source, int other_fd, uint64_t timeout_ns)
{
	struct ptrace_source *p = (struct ptrace_source *)source;
	struct pollfd fds[] = { { other_fd, POLLIN },
				{ p->is_behind ? -1 : p->channel.fd, POLLIN } };
	poll(fds, EP_ARRAY_LEN(fds), (int)((timeout_ns + EP_NS_PER_MS - 1) / EP_NS_PER_MS));
	return p->channel.fd >= 0;
}

/* While storing is behind, the pipe is left to fill: the tracer then drops samples, and counts
 * them.
 */
static void drain(struct ep_source *source, size_t backlog, bool snapshot, struct ep_batch *batch)
{
	struct ptrace_source *p = (struct ptrace_source *)source;
	p->is_behind = backlog >= source->options.backlog_limit;
	if (!p->is_behind)
		receive(p, 0);
	ep_batch_add(batch, &p->records);
	if (batch->action && p->lost.count) {
		ep_vec_resize(&p->lost, ep_events_evlist(source->events)->evsels.count);
		batch->lost = p->lost;
		p->lost = (ep_u64_vec){ 0 };
	}
}

static void disable(struct ep_source *source)
{
	struct ptrace_source *p = (struct ptrace_source *)source;
	ep_close(&p->control_fd);
	while (receive(p, -1))
		;
}

static void detach(struct ep_source *source)
{
	struct ptrace_source *p = (struct ptrace_source *)source;
	disable(source);
	if (p->tracer)
		waitpid(p->tracer, NULL, p->tracer_stays ? WNOHANG : 0);
	p->tracer = 0;
	p->is_attached = false;
	ep_buffer_free(&p->records);
	ep_vec_free(&p->lost);
}

static const struct ep_source_ops ptrace_ops = {
	.name = "ptrace",
	.abilities = EP_SOURCE_READS_INTERPRETERS | EP_SOURCE_READS_COMMAND_LINES |
		     EP_SOURCE_TIMES_THREADS,
	.cause_of_gaps = "some processes were let go, or were too brief for the rate",
	.longest_delay_ns = 60 * EP_NS_PER_MS,
	.open = attach,
	.enable = enable,
	.wait = wait_for_tracer,
	.drain = drain,
	.disable = disable,
	.close = detach,
};

struct ep_source *ep_ptrace_source_new(const struct ep_source_options *options,
				       struct ep_error *err)
{
	struct ep_events *events =
		ep_events_parse(options->events, "cpu-clock", options->notes, err);
	if (!events || ep_ptrace_check_support(options, events, err) < 0) {
		ep_events_free(events);
		return NULL;
	}
	struct ptrace_source *p = ep_new(struct ptrace_source);
	*p = (struct ptrace_source){ { &ptrace_ops, *options, events },
				     .control_fd = -1,
				     .channel.fd = -1 };
	return &p->source;
}
