#include "record/process/procfs.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define MAX_MAPS_SIZE (256 * EP_MIB)

const char *ep_status_value(const char *status, const char *key)
{
	EP_AUTO_FREE char *label = ep_format("\n%s:", key);
	const char *line = status ? strstr(status, label) : NULL;
	return line ? line + strlen(label) : NULL;
}

long ep_status_number(pid_t tid, const char *key)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%d/status", tid);
	const char *value = ep_status_value(status, key);
	return value ? strtol(value, NULL, 10) : -1;
}

bool ep_parse_thread_stat(const char *line, struct ep_thread_stat *stat)
{
	/* As proc(5) numbers them. */
	enum {
		PPID = 4,
		MINFLT = 10,
		CMINFLT,
		MAJFLT,
		CMAJFLT,
		UTIME,
		STIME,
		CUTIME,
		CSTIME,
		PROCESSOR = 39
	};
	/* The name is in parentheses, and may hold any byte, those too. */
	const char *open = strchr(line, '('), *close = open ? strrchr(open, ')') : NULL;
	if (!close || !close[1] || !close[2])
		return false;
	uint64_t field[PROCESSOR + 1], tick_ns = EP_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	char *rest = (char *)close + strlen(") R");
	for (size_t i = PPID; i <= PROCESSOR; i++)
		field[i] = strtoull(rest, &rest, 10);
	*stat = (struct ep_thread_stat){
		.state = close[2],
		.parent = (int)field[PPID],
		.cpu = (uint32_t)field[PROCESSOR],
		.own = { field[MINFLT], field[MAJFLT], (field[UTIME] + field[STIME]) * tick_ns,
			 field[UTIME] * tick_ns },
		.children = { field[CMINFLT], field[CMAJFLT],
			      (field[CUTIME] + field[CSTIME]) * tick_ns, field[CUTIME] * tick_ns },
	};
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

bool ep_thread_stat_read(struct ep_thread_id thread, struct ep_thread_stat *stat)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%d/task/%d/stat", thread.pid, thread.tid);
	return line && ep_parse_thread_stat(line, stat);
}

bool ep_parse_thread_wait(const char *line, struct ep_thread_wait *wait)
{
	char *rest;
	*wait = (struct ep_thread_wait){ .call = strtol(line, &rest, 10) };
	if (rest == line)
		return false;
	for (size_t i = 0; wait->call >= 0 && i < EP_ARRAY_LEN(wait->args); i++)
		wait->args[i] = strtoull(rest, &rest, 16);
	wait->sp = strtoull(rest, &rest, 16);
	wait->pc = strtoull(rest, &rest, 16);
	return wait->pc; /* A thread that is exiting has zeros. */
}

bool ep_thread_wait_read(struct ep_thread_id thread, struct ep_thread_wait *wait)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%d/task/%d/syscall", thread.pid, thread.tid);
	return line && ep_parse_thread_wait(line, wait);
}

char *ep_read_maps(struct ep_thread_id thread)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/task/%d/maps", thread.pid, thread.tid);
	return ep_read_file(path, MAX_MAPS_SIZE, NULL);
}

bool ep_parse_maps_line(const char *line, struct ep_mmap_record *mapping)
{
	*mapping = (struct ep_mmap_record){ 0 };
	uint64_t end;
	char access[5];
	int length;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 "%n",
		   &mapping->start, &end, access, &mapping->offset, &mapping->major,
		   &mapping->minor, &mapping->inode, &length) != 7 ||
	    strlen(access) != 4)
		return false;
	const char *path = line + length + strspn(line + length, " ");
	bool anonymous = !*path || strncmp(path, "[anon:", strlen("[anon:")) == 0;
	mapping->path = anonymous ? "//anon" : path;
	mapping->offset = anonymous ? mapping->start : mapping->offset; /* As the kernel has it. */
	mapping->length = end - mapping->start;
	mapping->executable = access[2] == 'x';
	mapping->protection = (access[0] == 'r' ? PROT_READ : 0) |
			      (access[1] == 'w' ? PROT_WRITE : 0) |
			      (mapping->executable ? PROT_EXEC : 0);
	mapping->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	return true;
}
