#include "record/stat/accounting.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"

static uint64_t switches_of(pid_t tid)
{
	return (uint64_t)(EP_MAX(ep_status_number(tid, "voluntary_ctxt_switches"), 0) +
			  EP_MAX(ep_status_number(tid, "nonvoluntary_ctxt_switches"), 0));
}

static void add_thread(struct ep_thread_id id, struct ep_usage *sum)
{
	struct ep_thread_stat stat;
	if (!ep_thread_stat_read(id, &stat))
		return;
	long exact_ns = ep_read_number(0, "/proc/%d/task/%d/schedstat", id.pid, id.tid);
	sum->cpu_ns += exact_ns ? (uint64_t)exact_ns : stat.own.cpu_ns;
	sum->minor_faults += stat.own.minor_faults;
	sum->major_faults += stat.own.major_faults;
	sum->switches += switches_of(id.tid);
}

static void add_process(pid_t pid, struct ep_usage *sum)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%d/stat", pid);
	struct ep_thread_stat stat;
	if (!line || !ep_parse_thread_stat(line, &stat))
		return;
	clockid_t clock;
	uint64_t exact_ns = clock_getcpuclockid(pid, &clock) == 0 ? ep_clock_ns(clock) : 0;
	sum->cpu_ns += EP_MAX(exact_ns, stat.own.cpu_ns) + stat.children.cpu_ns;
	sum->minor_faults += stat.own.minor_faults + stat.children.minor_faults;
	sum->major_faults += stat.own.major_faults + stat.children.major_faults;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec threads = { 0 };
	ep_list_directory(&threads, "/proc/%d/task", pid);
	ep_vec_for(tid, &threads)
		sum->switches += switches_of((pid_t)strtol(*tid, NULL, 10));
}

void ep_usage_read(const struct ep_target *target, bool whole_processes, struct ep_usage *usage)
{
	struct ep_usage sum = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map done = { 0 };
	ep_vec_for(thread, &target->threads)
		if (!whole_processes)
			add_thread(*thread, &sum);
		else if (!(*ep_map_at(&done, (uint64_t)thread->pid))++)
			add_process(thread->pid, &sum);
	usage->cpu_ns = EP_MAX(usage->cpu_ns, sum.cpu_ns);
	usage->minor_faults = EP_MAX(usage->minor_faults, sum.minor_faults);
	usage->major_faults = EP_MAX(usage->major_faults, sum.major_faults);
	usage->switches = EP_MAX(usage->switches, sum.switches);
}

struct ep_usage ep_usage_from(const struct rusage *ended)
{
	return (struct ep_usage){ ep_timeval_ns(ended->ru_utime) + ep_timeval_ns(ended->ru_stime),
				  (uint64_t)ended->ru_minflt, (uint64_t)ended->ru_majflt,
				  (uint64_t)(ended->ru_nvcsw + ended->ru_nivcsw) };
}

bool ep_usage_count(const struct ep_usage *usage, const struct ep_evsel *evsel, uint64_t *count)
{
	const struct perf_event_attr *attr = &evsel->attr;
	if (attr->type != PERF_TYPE_SOFTWARE || attr->exclude_user || attr->exclude_kernel)
		return false;
	/* This process has had faults by now. gVisor shows none, and no switches either. */
	struct rusage own = { 0 };
	getrusage(RUSAGE_SELF, &own);
	if (!own.ru_minflt && !ep_evsel_counts_time(evsel))
		return false;
	switch (attr->config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		*count = usage->cpu_ns;
		return true;
	case PERF_COUNT_SW_PAGE_FAULTS:
		*count = usage->minor_faults + usage->major_faults;
		return true;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		*count = usage->minor_faults;
		return true;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		*count = usage->major_faults;
		return true;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		*count = usage->switches;
		return true;
	default:
		return false;
	}
}
