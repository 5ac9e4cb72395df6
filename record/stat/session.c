#include "record/stat/session.h"

#include <poll.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/number.h"
#include "lib/profile/labels.h"
#include "lib/stat/scope.h"
#include "record/events/probe.h"
#include "record/stat/choice.h"
#include "record/stat/run.h"
#include "record/store/output/host.h"

struct session {
	const struct ep_stat_settings *settings;
	const struct ep_inherited_state *inherited;
	struct ep_notes notes;
	struct ep_signals signals;
	struct ep_header header;
	struct ep_counters counters;
	struct ep_stat_results results;
	struct ep_repeater repeater;
	/* Of the current run: */
	struct ep_workload workload;
	struct ep_target target;
	struct ep_counts counts;

	bool has_begun;
	uint64_t runs, failed_runs; /* That were counted. */
	int status;		    /* The first of the command's that was not 0. */
};

static void say_notes(struct session *s)
{
	if (!s->settings->quiet)
		ep_notes_print(&s->notes);
}

static void describe(struct session *s)
{
	const struct ep_stat_settings *settings = s->settings;
	const char *aggregation = ep_aggregation_name(settings->counts.aggregation);
	ep_host_describe(&s->header, "stat", settings->argv, settings->command, false,
			 CLOCK_MONOTONIC);
	s->header.target = s->target.description ? ep_strdup(s->target.description) : NULL;
	s->header.counts_only = 1;
	ep_labels_update(&s->header.labels, &settings->labels);
	s->header.sampler = ep_strdup(s->counters.accounts ? "accounting" : "perf");
	s->header.interval_ns = settings->interval_ns;
	s->header.aggregation = aggregation ? ep_strdup(aggregation) : NULL;
	ep_header_add_notes(&s->header, &s->notes);
}

/* Checked now, so that the error does not come after the command has run. */
static int check_aggregation(const struct session *s, struct ep_error *err)
{
	const struct ep_evlist *evlist = ep_events_evlist(s->counters.events);
	EP_CLEANUP(ep_scopes_free) struct ep_scopes scopes = { 0 };
	ep_scopes_init(&scopes, &s->header, EP_AGGREGATE_AS_RECORDED);
	uint32_t scope;
	ep_vec_for(count, &s->counters.all)
		if (ep_scopes_find(&scopes, count, evlist->evsels.items[count->evsel], &scope,
				   err) < 0)
			return -1;
	return 0;
}

static int prepare_run(struct session *s, struct ep_error *err)
{
	const struct ep_stat_settings *settings = s->settings;
	ep_target_free(&s->target);
	if (settings->command &&
	    ep_workload_prepare(&s->workload, *settings->command, settings->command, NULL,
				s->inherited, settings->repeat != 1 ? &s->repeater : NULL,
				s->results.destination.is_stdout, err) < 0)
		return -1;
	ep_signals_read_before_start(&s->signals, s->workload.pid);
	if (ep_target_resolve(&s->target, &settings->target, s->workload.pid,
			      ep_events_have_cgroup(s->counters.events), err) < 0 ||
	    ep_counters_open(&s->counters, &s->target, &s->workload, settings->delay_ns, err) < 0)
		return -1;
	if (s->has_begun)
		return 0;
	describe(s);
	return check_aggregation(s, err);
}

/* Ends a command that still runs after a limit stopped the counting. Its death is no failure. */
static int await_command(struct session *s, bool end_it)
{
	struct ep_run run = { 0 };
	if (s->workload.pid && end_it)
		kill(s->workload.pid, SIGTERM);
	while (s->workload.pid && !ep_workload_wait(&s->workload, false, &run)) {
		if (s->signals.repeated && !s->signals.repeated_by_key) {
			ep_say("leaving %s running as process %d", s->workload.name,
			       s->workload.pid);
			s->workload.pid = 0;
			return 128 + s->signals.repeated;
		}
		poll(&(struct pollfd){ s->signals.fd, POLLIN }, 1, -1);
		ep_signals_read(&s->signals, s->workload.pid);
	}
	return end_it && run.exit_status == 128 + SIGTERM ? 0 : run.exit_status;
}

static int keep_run(struct session *s, const struct ep_run *ending, struct ep_error *err)
{
	s->status = s->status ?: ending->exit_status;
	/* Half a run would drag the mean down. */
	if (s->signals.stop && s->runs && !s->settings->interval_ns)
		return 0;
	if (!s->counts.elapsed_ns)
		ep_note(&s->notes, "the run ended before the delay of %s did",
			ep_show_duration(s->settings->delay_ns).text);
	s->runs++;
	s->failed_runs += ending->exit_status != 0;
	return ep_stat_results_add(&s->results, &s->counts, ending, err);
}

/* Returns 0, or with *err filled the status to exit with. */
static int count_run(struct session *s, struct ep_error *err)
{
	if (prepare_run(s, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	say_notes(s);
	struct ep_stat_run run = { s->settings, &s->target,  &s->counters, &s->workload,
				   &s->signals, &s->results, ep_now_ns() };
	if (!s->settings->delay_ns &&
	    ep_counters_enable(&s->counters, EP_EVENTS_NOT_STARTED_BY_EXEC, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	int status = s->workload.pid ? ep_workload_start(&s->workload, err) : 0;
	if (status)
		return status;
	s->has_begun = true;
	s->counts.run = (uint32_t)s->runs;
	struct ep_run ending;
	if (ep_stat_run_watch(&run, &s->counts, &ending, err) < 0 || keep_run(s, &ending, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	status = await_command(s, !s->signals.stop);
	s->status = s->status ?: status;
	return 0;
}

static void note_repeats(struct session *s)
{
	uint64_t wanted = s->settings->repeat;
	if (s->runs && s->runs < wanted)
		ep_note(&s->notes, "stopped after %s of %s runs", ep_show_count(s->runs).text,
			ep_show_count(wanted).text);
	if (s->failed_runs && s->runs > 1)
		ep_note(&s->notes, "%s of the %s runs failed, the first with status %d%s",
			ep_show_count(s->failed_runs).text, ep_show_count(s->runs).text, s->status,
			s->failed_runs < s->runs ? "; the mean is that of the others" : "");
}

static int count_runs(struct session *s, struct ep_error *err)
{
	int status;
	do {
		status = count_run(s, err);
		ep_signals_read(&s->signals, 0);
	} while (!status && !s->signals.stop && s->runs != s->settings->repeat);
	ep_workload_cancel(&s->workload);
	if (!s->has_begun)
		return status;

	/* What was counted before a failure is still shown and stored. */
	if (status)
		ep_error_print(err);
	note_repeats(s);
	say_notes(s);
	ep_header_add_notes(&s->header, &s->notes);
	if (ep_stat_results_finish(&s->results, err) < 0 && !status) {
		ep_error_print(err);
		status = EP_EXIT_OWN_FAILURE;
	}
	err->kind = 0;
	ep_events_close(s->counters.events);
	await_command(s, false);
	return ep_series_status(&s->signals, s->settings->repeat, status ?: s->status);
}

static void free_session(struct session *s)
{
	ep_stat_results_free(&s->results);
	ep_counters_free(&s->counters);
	ep_events_free(s->counters.events);
	ep_target_free(&s->target);
	ep_vec_free(&s->counts.values);
	ep_header_free(&s->header);
	ep_signals_close(&s->signals);
	ep_repeater_free(&s->repeater);
	ep_notes_free(&s->notes);
}

int ep_stat(const struct ep_stat_settings *settings, const struct ep_inherited_state *inherited,
	    struct ep_error *err)
{
	EP_CLEANUP(free_session)
	struct session s = { .settings = settings, .inherited = inherited, .signals.fd = -1 };
	s.counters.accounts = ep_stat_must_account(settings, &s.notes);
	s.counters.whole_processes = !settings->target.tids.count;
	s.counters.events = ep_stat_choose_events(settings, s.counters.accounts, &s.notes, err);
	/* A FIFO waits for its reader, so it is opened while Ctrl-C still ends the program. */
	if (!s.counters.events ||
	    ep_stat_results_open(&s.results, settings, &s.header,
				 ep_events_evlist(s.counters.events), err) < 0 ||
	    ep_signals_open(&s.signals, inherited, settings->command, err) < 0)
		return EP_EXIT_OWN_FAILURE;
	ep_function_probes_tidy();
	return count_runs(&s, err);
}
