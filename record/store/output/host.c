#include "record/store/output/host.h"

#include <glob.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/secrets.h"
#include "lib/base/text.h"
#include "lib/base/version.h"
#include "record/process/cpu_list.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

static void add_words(ep_string_vec *words, char *const *argv)
{
	for (; argv && *argv; argv++)
		ep_vec_push(words, ep_strdup(*argv));
}

/* Stops at the first CPU's entry: each one costs the kernel time. Arm has an ID and no name. */
static char *cpu_model(void)
{
	char line[256], model[sizeof(line)];
	bool found = false;
	FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
	while (cpuinfo && !found && fgets(line, sizeof(line), cpuinfo) && line[0] != '\n')
		found = sscanf(line, "model name : %255[^\n]", model) == 1;
	if (cpuinfo)
		fclose(cpuinfo);
	if (found)
		return ep_strdup(model);
	EP_AUTO_FREE char *id = ep_read_line(CPU_DIRECTORY "/cpu0/regs/identification/midr_el1");
	return id ? ep_format("MIDR %s", id) : NULL;
}

static int32_t topology(int cpu, const char *name)
{
	return (int32_t)ep_read_number(-1, CPU_DIRECTORY "/cpu%d/topology/%s", cpu, name);
}

static int32_t node_of(int cpu)
{
	EP_AUTO_FREE char *pattern = ep_format(CPU_DIRECTORY "/cpu%d/node[0-9]*", cpu);
	glob_t links = { 0 };
	long node = -1;
	if (glob(pattern, GLOB_NOSORT, NULL, &links) == 0)
		node = strtol(ep_basename(links.gl_pathv[0]) + strlen("node"), NULL, 10);
	globfree(&links);
	return (int32_t)node;
}

static void describe_cpus(struct ep_header *header)
{
	EP_AUTO_FREE char *online = ep_read_line(CPU_DIRECTORY "/online");
	ep_cpu_vec cpus = { 0 };
	ep_cpu_list_parse(&cpus, online ? online : "", &(struct ep_error){ 0 });
	ep_vec_for(cpu, &cpus)
		ep_vec_push(&header->cpus, { .cpu = *cpu,
					     .core = topology(*cpu, "core_id"),
					     .die = topology(*cpu, "die_id"),
					     .socket = topology(*cpu, "physical_package_id"),
					     .node = node_of(*cpu) });
	ep_vec_free(&cpus);
}

uint64_t ep_host_memory(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
}

void ep_host_describe(struct ep_header *header, const char *subcommand, char *const *argv,
		      char *const *command, bool is_verbatim, int clock)
{
	header->recorder = ep_strdup("evprof " EP_VERSION);
	ep_vec_push(&header->recorder_command, ep_strdup("evprof"));
	ep_vec_push(&header->recorder_command, ep_strdup(subcommand));
	add_words(&header->recorder_command, argv);
	add_words(&header->command, command);
	if (!is_verbatim) {
		ep_mask_words(&header->recorder_command);
		ep_mask_words(&header->command);
	}

	struct utsname system = { 0 };
	uname(&system);
	header->hostname = ep_strdup(system.nodename);
	header->kernel_release = ep_strdup(system.release);
	header->machine = ep_strdup(system.machine);
	header->cpu_model = cpu_model();
	header->memory_bytes = ep_host_memory();
	header->max_callchain =
		(uint64_t)ep_read_number(0, "/proc/sys/kernel/perf_event_max_stack");
	describe_cpus(header);

	header->started_wall_ns = ep_clock_ns(CLOCK_REALTIME);
	header->started_clock_ns = ep_kernel_clock_ns(clock);
}

void ep_header_add_notes(struct ep_header *header, const struct ep_notes *notes)
{
	ep_vec_for(line, &notes->lines) {
		bool known = false;
		ep_vec_for(stored, &header->notes)
			known |= strcmp(*stored, *line) == 0;
		if (!known)
			ep_vec_push(&header->notes, ep_strdup(*line));
	}
}
