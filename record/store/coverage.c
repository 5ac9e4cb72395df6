#include "record/store/coverage.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"

/* Less than this is no cause for a warning, and nor is less than this many periods. */
#define NOTABLE_PERCENT 15
#define NOTABLE_NS (100 * EP_NS_PER_MS)
#define NOTABLE_PERIODS 20

static uint64_t period_ns(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	return attr->freq ? EP_NS_PER_SECOND / attr->sample_freq : attr->sample_period;
}

bool ep_coverage_applies(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	bool is_cycles =
		attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
	return (ep_evsel_counts_time(evsel) || (is_cycles && attr->freq)) && attr->sample_period &&
	       attr->inherit && !attr->exclude_user && !attr->write_backward;
}

void ep_coverage_add_sample(struct ep_coverage *coverage, const struct ep_sample *sample)
{
	if (sample->evsel == coverage->evsel)
		coverage->sampled_ns += ep_evsel_counts_time(sample->evsel)
						? (uint64_t)sample->period
						: period_ns(sample->evsel);
}

void ep_coverage_add_record(struct ep_coverage *coverage, const struct ep_record *record)
{
	struct ep_comm_record comm;
	struct ep_mmap_record mmap;
	struct ep_task_record task;
	coverage->started += record->type == PERF_RECORD_FORK;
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

static const char *likely_cause(const struct ep_coverage *coverage, const struct ep_run *run,
				uint64_t missing_ns)
{
	if (coverage->lost)
		return "samples were lost";
	if (coverage->exec_ended_sampling)
		return "a program that gains privilege (setuid, setgid or capabilities) is not "
		       "sampled; record as root, with -a";
	if (coverage->by_ptrace)
		return "some processes were let go, or were too brief for the rate";
	if (coverage->started * period_ns(coverage->evsel) * 2 > missing_ns)
		return "each new thread and process runs a whole period before its first sample; "
		       "to avoid that bias, record as root or with --sampler ptrace";
	if (coverage->evsel->attr.exclude_kernel && 2 * run->system_ns > missing_ns)
		return "time in the kernel is not sampled; --sampler ptrace gives it to the "
		       "calling functions";
	return "the kernel may have paused sampling, or a program gained privilege";
}

void ep_coverage_end_run(struct ep_coverage *coverage, struct ep_run *run, struct ep_notes *notes)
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
	*coverage = (struct ep_coverage){ coverage->evsel, coverage->by_ptrace,
					  .has_warned = coverage->has_warned || is_notable };
}
