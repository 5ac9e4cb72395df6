#include "record/source/ptrace/support.h"

static const char *unserved_field(uint64_t fields)
{
	static const struct {
		uint64_t bit;
		const char *option;
	} options[] = {
		{ PERF_SAMPLE_ADDR, "-d" },
		{ PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
		{ PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
		{ PERF_SAMPLE_TRANSACTION, "--transaction" },
		{ PERF_SAMPLE_RAW, "-R" },
		{ PERF_SAMPLE_CGROUP, "--all-cgroups" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(options); i++)
		if (fields & options[i].bit)
			return options[i].option;
	return NULL;
}

static const char *unserved_option(const struct ep_source_options *options,
				   const struct ep_events *events)
{
	const struct ep_sampling_options *sampling = options->sampling;
	const struct {
		bool is_given;
		const char *name;
	} all[] = {
		{ options->target->all_cpus, "-a" },
		{ options->target->cpus, "-C" },
		{ options->target->user, "-u" },
		{ ep_events_have_cgroup(events), "-G" },
		{ options->events->all_kernel, "--all-kernel" },
		{ sampling->overwrite, "--overwrite" },
		{ sampling->call_graph == EP_CALL_GRAPH_LBR, "--call-graph lbr" },
		{ sampling->kernel_callchains, "--kernel-callchains" },
		{ sampling->branch_filter, "-b or -j" },
		{ sampling->interrupt_registers, "-I" },
		{ sampling->user_registers, "--user-regs" },
		{ sampling->thread_counts, "-s" },
		{ sampling->switch_events, "--switch-events" },
		{ sampling->wakers, "--wakers" },
		{ sampling->namespaces, "--namespaces" },
		{ sampling->strict_frequency, "--strict-freq" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(all); i++)
		if (all[i].is_given)
			return all[i].name;
	return unserved_field(sampling->fields);
}

int ep_ptrace_check_support(const struct ep_source_options *options, struct ep_events *events,
			    struct ep_error *err)
{
	const char *option = unserved_option(options, events);
	if (option)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, NULL, "%s needs perf events", option);
	ep_vec_for(evsel, &ep_events_evlist(events)->evsels)
		if ((*evsel)->index || !ep_events_is_plain_clock(events, *evsel))
			return ep_fail(err, EP_ERR_UNSUPPORTED, 0, NULL, "'%s' needs perf events%s",
				       (*evsel)->name,
				       ep_evsel_counts_time(*evsel) && (*evsel)->index
					       ? " as a second event"
					       : "");
	return 0;
}
