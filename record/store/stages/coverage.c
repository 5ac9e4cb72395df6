#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "record/store/stages/stages.h"

/* Less than this is no cause for a warning, and nor is less than this many periods. */
#define NOTABLE_PERCENT 15
#define NOTABLE_NS (100 * EP_NS_PER_MS)
#define NOTABLE_PERIODS 20

struct coverage {
	struct ep_stage stage;
	const struct ep_evsel *evsel; /* The first event. */
	bool has_warned;
	/* Of the current run: */
	uint64_t sampled_ns;
	uint64_t started, ended; /* Threads, beside the command's first. */
	uint64_t lost;
	uint32_t in_exec; /* The thread that last called exec, until it maps its program. */
	bool exec_ended_sampling;
};

static uint64_t period_ns(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	return attr->freq ? EP_NS_PER_SECOND / attr->sample_freq : attr->sample_period;
}

static bool stands_for_cpu_time(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	bool is_cycles =
		attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
	return (ep_evsel_counts_time(evsel) || (is_cycles && attr->freq)) && attr->sample_period &&
	       attr->inherit && !attr->exclude_user && !attr->write_backward;
}

static void add_sample(struct coverage *coverage, const struct ep_sample *sample)
{
	if (sample->evsel == coverage->evsel)
		coverage->sampled_ns += ep_evsel_counts_time(sample->evsel)
						? (uint64_t)sample->period
						: period_ns(sample->evsel);
}

static void add_record(struct coverage *coverage, const struct ep_record *record)
{
	struct ep_comm_record comm;
	struct ep_mmap_record mmap;
	struct ep_task_record task;
	coverage->started += record->type == PERF_RECORD_FORK &&
			     !(record->misc & PERF_RECORD_MISC_FORK_EXEC); /* Not a made-up one. */
	coverage->lost += record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) && comm.exec)
		coverage->in_exec = comm.tid;
	if (record->type == PERF_RECORD_MMAP2 && ep_parse_mmap(record, &mmap) &&
	    mmap.tid == coverage->in_exec)
		coverage->in_exec = 0;
	if (record->type != PERF_RECORD_EXIT || !ep_parse_task(record, &task))
		return;
	coverage->ended++;
	/* The kernel takes the events from a task that gains privilege, before it maps anything. */
	coverage->exec_ended_sampling |= task.tid == coverage->in_exec;
}

static const char *likely_cause(const struct coverage *coverage, const struct ep_run *run,
				uint64_t missing_ns)
{
	if (coverage->lost)
		return "samples were lost";
	if (coverage->exec_ended_sampling)
		return "a program that gains privilege (setuid, setgid or capabilities) is not "
		       "sampled; record as root, with -a";
	if (coverage->stage.context->cause_of_gaps)
		return coverage->stage.context->cause_of_gaps;
	if (coverage->started * period_ns(coverage->evsel) * 2 > missing_ns)
		return "each new thread and process runs a whole period before its first sample; "
		       "to avoid that bias, record as root or with --sampler ptrace";
	if (coverage->evsel->attr.exclude_kernel && 2 * run->system_ns > missing_ns)
		return "time in the kernel is not sampled; --sampler ptrace gives it to the "
		       "calling functions";
	return "the kernel may have paused sampling, or a program gained privilege";
}

static void end_run(struct coverage *coverage, struct ep_run *run, struct ep_notes *notes)
{
	if (run->has_status) {
		run->used_ns = run->user_ns + run->system_ns;
		run->sampled_ns = coverage->sampled_ns;
	}
	uint64_t missing_ns = run->used_ns - EP_MIN(run->sampled_ns, run->used_ns);
	bool is_notable =
		ep_percent(missing_ns, run->used_ns) > NOTABLE_PERCENT &&
		missing_ns > EP_MAX(NOTABLE_NS, NOTABLE_PERIODS * period_ns(coverage->evsel));
	if (is_notable && !coverage->has_warned)
		ep_note(notes, "only %s of the %s of CPU time was sampled: %s",
			ep_show_share(run->sampled_ns, run->used_ns).text,
			ep_show_duration(run->used_ns).text,
			likely_cause(coverage, run, missing_ns));
	if (run->has_status && !coverage->lost && coverage->ended <= coverage->started)
		ep_note(notes, "processes outlived the command, and what they did after its end "
			       "was not sampled; have it wait for them");
	*coverage = (struct coverage){ coverage->stage, coverage->evsel,
				       coverage->has_warned || is_notable };
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct coverage *coverage = (struct coverage *)stage;
	if (message->kind == EP_STAGE_SAMPLE)
		add_sample(coverage, message->sample);
	else if (message->kind == EP_STAGE_RECORD)
		add_record(coverage, &message->record);
	else if (message->kind == EP_STAGE_END_RUN && !message->is_full)
		end_run(coverage, message->run, stage->context->notes);
	ep_stage_pass(stage, message);
}

struct ep_stage *ep_coverage_stage_new(const struct ep_store_context *context)
{
	const struct ep_evsel *first = context->evlist->evsels.items[0];
	if (!context->target->is_command || context->sampling->start_disabled ||
	    !stands_for_cpu_time(first))
		return NULL;
	struct coverage *coverage = ep_new(struct coverage);
	*coverage = (struct coverage){ { take, NULL, context }, first };
	return &coverage->stage;
}
