#include "record/process/family.h"

#include <limits.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/base/text.h"

struct process {
	pid_t pid;
	struct ep_thread_stat stat;
};

typedef EP_VEC(struct process) process_vec;

/* The whole process's, where that of a thread would have only its own time. */
static bool read_stat(pid_t pid, struct ep_thread_stat *stat)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%d/stat", pid);
	return line && ep_parse_thread_stat(line, stat);
}

/* Leaves out the recorder and its tracer: sampling them would make more work to sample. */
static void list_processes(process_vec *processes)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_list_directory(&names, "/proc");
	ep_vec_for(name, &names) {
		struct process process = { (pid_t)strtol(*name, NULL, 10) };
		if (process.pid > 0 && process.pid != getpid() &&
		    read_stat(process.pid, &process.stat) && process.stat.parent != getpid() &&
		    strcmp(process.stat.name, "evprof-tracer") != 0)
			ep_vec_push(processes, process);
	}
}

static bool runs_program(pid_t pid, const char *name)
{
	EP_AUTO_FREE char *link = ep_format("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";
	return readlink(link, path, sizeof(path) - 1) > 0 && strcmp(ep_basename(path), name) == 0;
}

void ep_find_processes(const char *name, ep_pid_vec *pids)
{
	process_vec processes = { 0 };
	list_processes(&processes);
	ep_vec_for(process, &processes)
		if (process->stat.state != 'Z' &&
		    (strncmp(process->stat.name, name, sizeof(process->stat.name) - 1) == 0 ||
		     runs_program(process->pid, name)))
			ep_vec_push(pids, process->pid);
	ep_vec_free(&processes);
}

void ep_add_descendants(ep_pid_vec *pids)
{
	process_vec processes = { 0 };
	list_processes(&processes);
	EP_CLEANUP(ep_map_free) struct ep_map listed = { 0 };
	ep_vec_for(pid, pids)
		*ep_map_at(&listed, (uint64_t)*pid) = true;
	for (size_t before = 0; before != pids->count;) {
		before = pids->count;
		ep_vec_for(process, &processes)
			if (process->stat.state != 'Z' &&
			    ep_map_get(&listed, (uint64_t)process->stat.parent) &&
			    !(*ep_map_at(&listed, (uint64_t)process->pid))++)
				ep_vec_push(pids, process->pid);
	}
	ep_vec_free(&processes);
}

uint64_t ep_cpu_time_of(const pid_t *pids, size_t count)
{
	uint64_t sum = 0;
	struct ep_thread_stat stat;
	for (size_t i = 0; i < count; i++)
		sum += read_stat(pids[i], &stat) ? stat.own.cpu_ns : 0;
	return sum;
}
