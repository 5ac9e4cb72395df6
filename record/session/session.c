#include "record/session/session.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/number.h"
#include "lib/base/secrets.h"
#include "lib/profile/labels.h"
#include "record/events/probe.h"
#include "record/process/environment.h"
#include "record/process/priority.h"
#include "record/session/children.h"
#include "record/session/summary.h"
#include "record/session/watch.h"
#include "record/source/execs.h"
#include "record/source/heap/source.h"
#include "record/store/output/host.h"

#define DRAIN_PRIORITY_STEPS 20
#define MAX_BACKLOG (256 * EP_MIB)
#define SHARE_OF_MEMORY 16

struct session {
	const struct ep_record_settings *settings;
	const struct ep_inherited_state *inherited;
	struct ep_notes notes, worker_notes;
	struct ep_signals signals;
	struct ep_destination destination;
	struct ep_header header;
	struct ep_pipeline *pipeline;
	struct ep_worker worker;
	struct ep_sources sources;
	struct ep_events *events; /* The sampler's. */
	struct ep_map_requests map_requests;
	struct ep_environment environment;
	struct ep_repeater repeater;
	/* Of the current run: */
	struct ep_workload workload;
	struct ep_target target;

	uint64_t runs;	 /* That have begun. */
	int status;	 /* The first of the command's that was not 0. */
	bool failed;	 /* evprof did, and has said so. */
	bool no_writing; /* The worker has failed, and that has been said. */
};

static void say_notes(struct session *s, struct ep_notes *notes)
{
	if (!s->settings->store.quiet)
		ep_notes_print(notes);
}

static void say_failure(struct session *s, const struct ep_error *err)
{
	ep_error_print(err);
	s->failed = true;
}

static void check_worker(struct session *s)
{
	if (!s->worker.failed || s->no_writing)
		return;
	say_failure(s, &s->worker.error);
	s->no_writing = true;
}

static void take_status(struct session *s, int status)
{
	if (!s->status)
		s->status = status;
}

/* Sleeps until a signal comes or fd (-1 for none) is readable. Returns false if the user asks a
 * second time to end. Ctrl-C does not count while the command runs: if evprof left, the shell would
 * take the terminal from the command. */
static bool sleep_until_event(struct session *s, int fd)
{
	struct pollfd fds[] = { { s->signals.fd, POLLIN }, { fd, POLLIN } };
	poll(fds, EP_ARRAY_LEN(fds), -1);
	s->signals.repeated = 0;
	ep_signals_read(&s->signals, s->workload.pid);
	return !s->signals.repeated || (s->signals.repeated_by_key && s->workload.pid);
}

/* The other thread may be stuck, as on a pipe that nobody reads, so leaving cannot wait for it. */
static void await_thread(struct session *s, int event_fd)
{
	for (eventfd_t count; eventfd_read(event_fd, &count) < 0;) {
		if (sleep_until_event(s, event_fd))
			continue;
		ep_say("leaving the recording unfinished; what was written can be read");
		_exit(128 + s->signals.repeated);
	}
}

static void await_worker(struct session *s)
{
	await_thread(s, s->worker.idle_fd);
	check_worker(s);
}

static void await_command(struct session *s, const char *news)
{
	struct ep_run run = { 0 };
	bool said = s->settings->store.quiet;
	for (; s->workload.pid && !ep_workload_wait(&s->workload, false, &run); said = true) {
		if (!said)
			ep_say("%s; waiting for %s to end", news, s->workload.name);
		if (sleep_until_event(s, -1))
			continue;
		ep_say("leaving %s running as process %d", s->workload.name, s->workload.pid);
		run.exit_status = 128 + s->signals.repeated;
		s->workload.pid = 0;
	}
	take_status(s, run.exit_status);
}

static clockid_t sample_clock(const struct session *s)
{
	const struct ep_evlist *evlist = ep_events_evlist(s->events);
	const struct perf_event_attr *attr = &evlist->evsels.items[0]->attr;
	return attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC;
}

static int start_storing(struct session *s, struct ep_error *err)
{
	const struct ep_record_settings *settings = s->settings;
	ep_host_describe(&s->header, "record", settings->argv, ep_typed_command(settings),
			 settings->sampling.argv, sample_clock(s));
	if (settings->line)
		s->header.typed_command = ep_mask_line(settings->line);
	s->header.target = s->target.description ? ep_strdup(s->target.description) : NULL;
	ep_labels_update(&s->header.labels, &settings->labels);
	const struct ep_source *sampler = ep_sources_sampler(&s->sources);
	s->header.sampler = ep_strdup(sampler->ops->name);
	ep_header_add_notes(&s->header, &s->notes);
	struct ep_store_context context = { .options = &settings->store,
					    .sampling = &settings->sampling,
					    .target = &s->target,
					    .evlist = ep_events_evlist(s->events),
					    .off_cpu = ep_events_off_cpu(s->events),
					    .abilities = s->sources.abilities,
					    .wants_kernel = ep_events_want_kernel(
						    s->events,
						    ep_events_evlist(s->events)->evsels.items[0]),
					    .cause_of_gaps = sampler->ops->cause_of_gaps,
					    .runtimes = settings->runtimes,
					    .made_to_write = s->environment.made_to_write,
					    .map_requests = &s->map_requests,
					    .header = &s->header,
					    .destination = &s->destination,
					    .notes = &s->worker_notes };
	s->pipeline = ep_pipeline_new(&context, err);
	if (!s->pipeline || ep_map_requests_start(&s->map_requests, settings->runtimes, err) < 0)
		return -1;
	return ep_worker_start(&s->worker, s->pipeline, sampler->options.backlog_limit, err);
}

static int prepare_run(struct session *s, struct ep_error *err)
{
	const struct ep_record_settings *settings = s->settings;
	ep_target_free(&s->target);
	s->target = (struct ep_target){ 0 };
	if (settings->command &&
	    ep_workload_prepare(&s->workload, *ep_typed_command(settings), settings->command,
				&s->environment.variables, s->inherited,
				settings->repeat > 1 ? &s->repeater : NULL,
				s->destination.is_stdout, err) < 0)
		return -1;
	ep_signals_read_before_start(&s->signals, s->workload.pid);
	if (ep_target_resolve(&s->target, &settings->target, s->workload.pid,
			      ep_events_have_cgroup(s->events), err) < 0 ||
	    ep_sources_open(&s->sources, &s->target, err) < 0)
		return -1;
	return s->pipeline ? 0 : start_storing(s, err);
}

/* Returns 0, or with *err filled the status to exit with. */
static int start_run(struct session *s, const struct ep_watch *watch, struct ep_error *err)
{
	if (ep_watch_begin(watch, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	int status = s->workload.pid ? ep_workload_start(&s->workload, err) : 0;
	const struct ep_file_options *files = &s->settings->store.files;
	struct ep_error trouble;
	if (!status && !s->runs++ &&
	    ep_destination_place_first(&s->destination, files->switches, files->max_files,
				       &trouble) < 0)
		say_failure(s, &trouble);
	return status;
}

static void watch_run(struct session *s, const struct ep_watch *watch)
{
	struct ep_error err = { 0 };
	struct ep_run run = { 0 };
	struct ep_children children = { 0 };
	ep_children_begin(&children, &s->target);
	enum ep_stop_reason reason = ep_watch(watch, &run, &err);
	ep_children_end(&children, &s->notes);
	if (err.kind)
		say_failure(s, &err);
	if (ep_sources_failure(&s->sources))
		say_failure(s, ep_sources_failure(&s->sources));
	check_worker(s);
	take_status(s, run.exit_status);
	if (reason == EP_STOP_FULL)
		ep_note(&s->notes, "recording stopped at the size limit of %s",
			ep_show_size(s->settings->store.files.max_size).text);
}

/* Returns 0, or if the run could not begin, with *err filled, the status to exit with. */
static int record_run(struct session *s, struct ep_error *err)
{
	if (prepare_run(s, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	say_notes(s, &s->notes);
	struct ep_watch watch = { .settings = s->settings,
				  .target = &s->target,
				  .sources = &s->sources,
				  .workload = &s->workload,
				  .signals = &s->signals,
				  .worker = &s->worker,
				  .map_requests = &s->map_requests,
				  .notes = &s->notes,
				  .clock = sample_clock(s) };
	if (!s->settings->command && !s->settings->duration_ns && !s->settings->store.quiet)
		ep_say("recording %s; end with Ctrl-C", s->target.description);
	int nice_value = ep_priority_raise(DRAIN_PRIORITY_STEPS, true);
	int status = start_run(s, &watch, err);
	if (!status)
		watch_run(s, &watch);
	ep_priority_restore(nice_value);
	ep_sources_close(&s->sources);
	if (!status)
		await_worker(s);
	return status;
}

static bool should_repeat(struct session *s)
{
	if (s->runs >= s->settings->repeat)
		return false;
	if (!s->failed && !s->worker.full && !s->signals.stop) {
		await_command(s, "this run is recorded");
		ep_signals_read(&s->signals, 0);
	}
	if (!s->failed && !s->worker.full && !s->signals.stop)
		return true;
	ep_note(&s->notes, "stopped after %s of %s runs", ep_show_count(s->runs).text,
		ep_show_count(s->settings->repeat).text);
	return false;
}

static void finish(struct session *s)
{
	uint64_t request = s->no_writing ? 0 : ep_map_requests_ask(&s->map_requests);
	while (!ep_map_requests_done(&s->map_requests, request))
		await_thread(s, s->map_requests.done_fd);
	ep_header_add_notes(&s->header, &s->notes);
	ep_queue_push(&s->worker.queue, &(struct ep_batch){ .action = EP_ACTION_FINISH });
	await_worker(s);
	ep_worker_stop(&s->worker);
	ep_destination_close(&s->destination,
			     &(struct ep_error){ 0 }); /* Open only if it failed. */
	say_notes(s, &s->notes);
	say_notes(s, &s->worker_notes);

	await_command(s, s->failed ? "sampling has stopped" : "the recording is complete");
	if (s->no_writing || s->settings->store.quiet)
		return;
	EP_AUTO_FREE char *summary =
		ep_summary(&ep_pipeline_files(s->pipeline)->totals, s->settings->store.raw,
			   ep_destination_name(&s->destination));
	ep_say("%s", summary);
	if (!ep_pipeline_files(s->pipeline)->totals.written.samples && !s->failed &&
	    !s->settings->command && !s->settings->sampling.off_cpu)
		ep_say("to see where threads that do not run are waiting, add --off-cpu");
	EP_AUTO_FREE char *hint =
		ep_runtime_hint(s->settings, &ep_sources_sampler(&s->sources)->options,
				ep_pipeline_missed_runtimes(s->pipeline));
	if (hint)
		ep_say("%s", hint);
}

static int record_runs(struct session *s, struct ep_error *err)
{
	int status;
	do
		status = record_run(s, err);
	while (!status && should_repeat(s));
	ep_workload_cancel(&s->workload);
	if (!s->runs)
		return status;
	if (status) /* The earlier runs are still worth a complete file. */
		ep_error_print(err);
	err->kind = 0;
	finish(s);
	return s->failed ? EP_EXIT_OWN_FAILURE
			 : ep_series_status(&s->signals, s->settings->repeat, status ?: s->status);
}

static void free_session(struct session *s)
{
	ep_worker_stop(&s->worker);
	ep_pipeline_free(s->pipeline);
	ep_map_requests_free(&s->map_requests);
	ep_sources_free(&s->sources);
	ep_target_free(&s->target);
	ep_destination_free(&s->destination);
	ep_header_free(&s->header);
	ep_string_vec_free(&s->environment.variables);
	ep_signals_close(&s->signals);
	ep_repeater_free(&s->repeater);
	ep_notes_free(&s->notes);
	ep_notes_free(&s->worker_notes);
}

static int add_sources(struct session *s, struct ep_error *err)
{
	const struct ep_record_settings *settings = s->settings;
	size_t backlog_limit = settings->backlog_limit
				       ? settings->backlog_limit
				       : EP_MIN(MAX_BACKLOG, ep_host_memory() / SHARE_OF_MEMORY);
	struct ep_source *sampler = ep_sampler_new(
		settings->sampler,
		&(struct ep_source_options){
			.events = &settings->events,
			.sampling = &settings->sampling,
			.target = &settings->target,
			.notes = &s->notes,
			.interpreters = settings->has_runtimes && !settings->runtimes
						? 0
						: ep_interpreted_runtimes(),
			.needs_interpreters = settings->runtimes & ep_interpreted_runtimes(),
			.ring_size = settings->ring_size,
			.backlog_limit = backlog_limit,
			.stores_records = settings->store.raw },
		err);
	if (!sampler)
		return -1;
	s->events = sampler->events;
	ep_sources_add(&s->sources, sampler);
	if (settings->sampling.argv && !(s->sources.abilities & EP_SOURCE_READS_COMMAND_LINES))
		ep_sources_add(&s->sources, ep_exec_source_new(sampler));
	if (!settings->sampling.heap.is_wanted)
		return 0;
	struct ep_source *heap = ep_heap_source_new(sampler, &s->environment.variables, err);
	if (heap)
		ep_sources_add(&s->sources, heap);
	return heap ? 0 : -1;
}

int ep_record(const struct ep_record_settings *settings, const struct ep_inherited_state *inherited,
	      struct ep_error *err)
{
	EP_CLEANUP(free_session)
	struct session s = { .settings = settings, .inherited = inherited, .signals.fd = -1 };
	/* A FIFO waits for its reader, so it is opened while Ctrl-C still ends the program. */
	if (add_sources(&s, err) < 0 ||
	    ep_destination_open(&s.destination, settings->output, settings->command, err) < 0 ||
	    ep_signals_open(&s.signals, inherited, settings->command, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	ep_function_probes_tidy();
	if (settings->command)
		ep_environment_prepare(&s.environment, settings->runtimes, settings->command,
				       &s.notes);
	return record_runs(&s, err);
}
