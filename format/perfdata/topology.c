#include "format/perfdata/features.h"

struct place {
	struct ep_cpu cpu;
	bool online;
};

/* Appends the CPUs of a list such as "0-3,8". No set of lists names a CPU twice, so there is room
 * for all. */
static void parse_cpu_list(const char *text, ep_u32_vec *cpus)
{
	for (char *end; *text >= '0' && *text <= '9'; text = end + (*end == ',')) {
		unsigned long first = strtoul(text, &end, 10), last = first;
		if (*end == '-')
			last = strtoul(end + 1, &end, 10);
		for (; first <= last && first < EP_PERF_MAX_CPUS && cpus->count < EP_PERF_MAX_CPUS;
		     first++)
			ep_vec_push(cpus, (uint32_t)first);
	}
}

static void read_cpu_lists(struct ep_perf_cursor *c, struct place *places)
{
	ep_u32_vec cpus = { 0 };
	for (uint64_t count = ep_perf_u32(c); ep_perf_more(c, &count);)
		parse_cpu_list(ep_perf_string(c), &cpus);
	ep_vec_for(cpu, &cpus)
		places[*cpu].online = true;
	ep_vec_free(&cpus);
}

/* The section grew twice: by cores and sockets, and then by dies. */
static void read_cores(const struct ep_perf_file *file, struct place *places)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_CPU_COUNT);
	uint32_t present = ep_perf_u32(&c);
	c = ep_perf_file_feature(file, EP_FEATURE_CPU_TOPOLOGY);
	read_cpu_lists(&c, places); /* By socket, */
	read_cpu_lists(&c, places); /* and by core. */
	if (present > EP_PERF_MAX_CPUS || c.bytes.left / 8 < present)
		return;
	for (uint32_t cpu = 0; cpu < present; cpu++) {
		places[cpu].cpu.core = (int32_t)ep_perf_u32(&c);
		places[cpu].cpu.socket = (int32_t)ep_perf_u32(&c);
	}
	read_cpu_lists(&c, places);
	for (uint32_t cpu = 0; cpu < present && c.bytes.left >= 4; cpu++)
		places[cpu].cpu.die = (int32_t)ep_perf_u32(&c);
}

static void read_nodes(const struct ep_perf_file *file, struct place *places)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_NUMA_TOPOLOGY);
	ep_u32_vec cpus = { 0 };
	for (uint64_t count = ep_perf_u32(&c); ep_perf_more(&c, &count);) {
		int32_t node = (int32_t)ep_perf_u32(&c);
		ep_cursor_take(&c.bytes, 2, 8); /* Its total and free memory. */
		size_t first = cpus.count;
		parse_cpu_list(ep_perf_string(&c), &cpus);
		for (size_t i = first; i < cpus.count; i++)
			places[cpus.items[i]].cpu.node = node;
	}
	ep_vec_free(&cpus);
}

void ep_perf_read_topology(const struct ep_perf_file *file)
{
	EP_AUTO_FREE struct place *places = ep_alloc_zeroed(EP_PERF_MAX_CPUS, sizeof(*places));
	for (int32_t cpu = 0; cpu < EP_PERF_MAX_CPUS; cpu++)
		places[cpu].cpu = (struct ep_cpu){ cpu, -1, -1, -1, -1 };
	read_cores(file, places);
	read_nodes(file, places);
	for (size_t cpu = 0; cpu < EP_PERF_MAX_CPUS; cpu++)
		if (places[cpu].online)
			ep_vec_push(&file->recording->header.cpus, places[cpu].cpu);
}
