#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "record/store/stages/stages.h"

/* Less than this is no cause for a warning, and nor is less than this many periods. */
#define NOTABLE_PERCENT 15
#define NOTABLE_NS (100 * EP_NS_PER_MS)
#define NOTABLE_PERIODS 20
/* More than this, and than those periods, gets a sample. */
#define SHOWN_PERCENT 5
#define NO_THREAD UINT32_MAX

/* Of the current run. */
struct tally {
	uint64_t sampled_ns;
	uint64_t periods,
		unsampled_periods; /* Of real samples, and of those that say they are not. */
	uint64_t last_time, lost;  /* The second is in samples. */
	uint64_t started, ended;   /* Threads, beside the command's first. */
	bool has_children, has_lost, was_cut;
	uint32_t pid;	  /* The command's, */
	char comm[16];	  /* and its last name. */
	uint32_t in_exec; /* The thread that last called exec, until it maps its program. */
	bool exec_ended_sampling;
};

struct coverage {
	struct ep_stage stage;
	struct ep_catalog *catalog;
	const struct ep_evsel *evsel; /* The first event. */
	uint64_t tick_ns;
	bool has_warned;
	ep_u64_vec last_times; /* Of a sample, by CPU. */
	struct tally run;
};

static bool stands_for_cpu_time(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	return ep_evsel_tick_ns(evsel) && attr->inherit && !attr->exclude_user &&
	       !attr->write_backward && attr->config <= UINT32_MAX; /* Not one kind of core's. */
}

/* Samples of cycles come sooner than a tick while their period adapts, and in brief tasks. */
static uint64_t time_of(struct coverage *coverage, const struct ep_sample *sample)
{
	if (ep_evsel_counts_time(sample->evsel))
		return (uint64_t)sample->period;
	uint64_t *last = ep_vec_at(&coverage->last_times, sample->cpu % EP_MAX_CPUS);
	uint64_t since_ns = sample->time - *last;
	*last = sample->time;
	return since_ns < coverage->tick_ns / 2 ? since_ns : coverage->tick_ns;
}

static void add_sample(struct coverage *coverage, const struct ep_sample *sample)
{
	struct tally *tally = &coverage->run;
	tally->last_time = EP_MAX(tally->last_time, sample->time);
	if (sample->evsel != coverage->evsel)
		return;
	if (ep_sample_is_unsampled(sample)) {
		tally->unsampled_periods += (uint64_t)sample->period;
		return;
	}
	tally->periods += (uint64_t)sample->period;
	tally->sampled_ns += time_of(coverage, sample);
}

static void add_comm(struct tally *tally, const struct ep_comm_record *comm)
{
	tally->in_exec = comm->exec ? comm->tid : tally->in_exec;
	tally->pid = tally->pid ?: comm->pid;
	if (comm->tid == tally->pid)
		snprintf(tally->comm, sizeof(tally->comm), "%s", comm->name);
}

static void add_record(struct tally *tally, const struct ep_record *record)
{
	struct ep_comm_record comm;
	struct ep_mmap_record mmap;
	struct ep_task_record task;
	tally->has_lost |=
		record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES;
	if (record->type == PERF_RECORD_FORK && ep_parse_task(record, &task) &&
	    !(record->misc & PERF_RECORD_MISC_FORK_EXEC)) { /* Not a made-up one. */
		tally->started++;
		tally->has_children |= task.pid != task.parent_pid;
	}
	if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm))
		add_comm(tally, &comm);
	if (record->type == PERF_RECORD_MMAP2 && ep_parse_mmap(record, &mmap) &&
	    mmap.tid == tally->in_exec)
		tally->in_exec = 0;
	if (record->type != PERF_RECORD_EXIT || !ep_parse_task(record, &task))
		return;
	tally->ended++;
	tally->last_time = EP_MAX(tally->last_time, task.time);
	/* The kernel takes the events from a task that gains privilege, before it maps anything. */
	tally->exec_ended_sampling |= task.tid == tally->in_exec;
}

static const char *likely_cause(const struct coverage *coverage, const struct ep_run *run,
				uint64_t missing_ns)
{
	if (coverage->run.has_lost)
		return "samples were lost";
	if (coverage->run.exec_ended_sampling)
		return "a program that gains privilege (setuid, setgid or capabilities) is not "
		       "sampled; record as root, with -a";
	if (coverage->stage.context->cause_of_gaps)
		return coverage->stage.context->cause_of_gaps;
	if (coverage->run.started * coverage->tick_ns * 2 > missing_ns)
		return "many threads or processes were too brief; to see more of them, record as "
		       "root or with --sampler ptrace";
	if (coverage->evsel->attr.exclude_kernel && 2 * run->system_ns > missing_ns)
		return "time in the kernel is not sampled; --sampler ptrace gives it to the "
		       "calling functions";
	return "the kernel may have paused sampling, or a program gained privilege";
}

/* What no source has accounted for, even as lost. It is the command's own, unless that had
 * children. */
static void pass_remainder(struct coverage *coverage, const struct ep_run *run)
{
	const struct tally *tally = &coverage->run;
	const struct ep_evsel *evsel = coverage->evsel;
	double per_ns = ep_evsel_counts_time(evsel)
				? 1
				: (double)tally->periods / (double)EP_MAX(tally->sampled_ns, 1);
	double used = per_ns *
		      (double)(coverage->stage.context->wants_kernel ? run->used_ns : run->user_ns);
	double missing = used - (double)tally->periods - (double)tally->unsampled_periods -
			 per_ns * (double)tally->lost * (double)coverage->tick_ns;
	if (100 * missing <= SHOWN_PERCENT * used ||
	    missing <= per_ns * NOTABLE_PERIODS * (double)coverage->tick_ns)
		return;
	bool is_own = tally->pid && !tally->has_children;
	struct ep_sample sample = {
		evsel,
		evsel->attr.sample_type & ~(uint64_t)PERF_SAMPLE_CPU,
		evsel->ids.items[0],
		.pid = is_own ? tally->pid : NO_THREAD,
		.tid = is_own ? tally->pid : NO_THREAD,
		.ip = EP_UNSAMPLED_IP,
		.time = tally->last_time,
		.period = (int64_t)missing,
		.comm = ep_pool_add_string(&coverage->catalog->strings,
					   is_own ? tally->comm : "[unknown]"),
	};
	ep_stage_pass(&coverage->stage,
		      &(struct ep_stage_message){ EP_STAGE_SAMPLE, .sample = &sample });
}

static void end_run(struct coverage *coverage, struct ep_run *run, struct ep_notes *notes)
{
	const struct tally *tally = &coverage->run;
	run->used_ns = run->user_ns + run->system_ns;
	run->sampled_ns = tally->sampled_ns;
	if (!tally->was_cut) /* Each file can be read by itself, and the last is not to blame. */
		pass_remainder(coverage, run);
	uint64_t missing_ns = run->used_ns - EP_MIN(run->sampled_ns, run->used_ns);
	bool is_notable = ep_percent(missing_ns, run->used_ns) > NOTABLE_PERCENT &&
			  missing_ns > EP_MAX(NOTABLE_NS, NOTABLE_PERIODS * coverage->tick_ns);
	if (is_notable && !coverage->has_warned)
		ep_note(notes, "only %s of the %s of CPU time was sampled: %s",
			ep_show_share(run->sampled_ns, run->used_ns).text,
			ep_show_duration(run->used_ns).text,
			likely_cause(coverage, run, missing_ns));
	coverage->has_warned |= is_notable;
	if (!tally->has_lost && tally->ended <= tally->started)
		ep_note(notes, "processes outlived the command, and what they did after its end "
			       "was not sampled; have it wait for them");
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct coverage *coverage = (struct coverage *)stage;
	if (message->kind == EP_STAGE_SAMPLE) {
		add_sample(coverage, message->sample);
	} else if (message->kind == EP_STAGE_RECORD) {
		add_record(&coverage->run, &message->record);
	} else if (message->kind == EP_STAGE_BATCH && message->batch->lost.count) {
		coverage->run.lost += message->batch->lost.items[0];
	} else if (message->kind == EP_STAGE_CUT_RUN) {
		coverage->run.was_cut = true;
	} else if (message->kind == EP_STAGE_END_RUN) {
		if (!message->is_full && message->run->has_status)
			end_run(coverage, message->run, stage->context->notes);
		coverage->run = (struct tally){ 0 };
	}
	ep_stage_pass(stage, message);
}

static void destroy(struct ep_stage *stage)
{
	ep_vec_free(&((struct coverage *)stage)->last_times);
}

struct ep_stage *ep_coverage_stage_new(const struct ep_store_context *context,
				       struct ep_catalog *catalog)
{
	const struct ep_evsel *first = context->evlist->evsels.items[0];
	if (!context->target->is_command || context->sampling->start_disabled ||
	    !stands_for_cpu_time(first))
		return NULL;
	struct coverage *coverage = ep_new(struct coverage);
	*coverage = (struct coverage){
		{ take, destroy, context }, catalog, first, ep_evsel_tick_ns(first)
	};
	return &coverage->stage;
}
