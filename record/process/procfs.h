/* Reads what /proc says of processes and threads. */
#pragma once
#include <sys/types.h>

#include "lib/event/record.h"

struct ep_thread_id {
	pid_t pid, tid;
};

/* What follows "KEY:" in the text of a /proc status file, which may be NULL. NULL if absent. */
const char *ep_status_value(const char *status, const char *key);
/* The first number on that line of /proc/TID/status, or -1. */
long ep_status_number(pid_t tid, const char *key);

struct ep_task_totals {
	uint64_t minor_faults, major_faults;
	uint64_t cpu_ns, user_ns; /* In steps of a clock tick. */
};

struct ep_thread_stat {
	char name[16];
	char state;
	int parent;
	uint32_t cpu;			     /* Where it last ran. */
	struct ep_task_totals own, children; /* Those that were waited for. */
};

/* Reads the line of a thread's or a process's stat file. */
bool ep_parse_thread_stat(const char *line, struct ep_thread_stat *stat);
/* False if the thread has gone. */
bool ep_thread_stat_read(struct ep_thread_id thread, struct ep_thread_stat *stat);

/* Where a blocked thread left user code. */
struct ep_thread_wait {
	long call; /* Its number, or -1 for a wait outside any, such as for a page. */
	uint64_t args[6];
	uint64_t sp, pc;
};

/* Reads the line of a thread's syscall file. False if it says "running". */
bool ep_parse_thread_wait(const char *line, struct ep_thread_wait *wait);
/* Does not disturb the thread. False if it runs, has gone, or may not be traced by this user. */
bool ep_thread_wait_read(struct ep_thread_id thread, struct ep_thread_wait *wait);

/* The text of its maps, which the caller frees. NULL, with errno set, on failure. */
char *ep_read_maps(struct ep_thread_id thread);
/* Reads a line of /proc/PID/maps, but for pid and tid. The path points into the line. */
bool ep_parse_maps_line(const char *line, struct ep_mmap_record *mapping);
