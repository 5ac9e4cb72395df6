#include "record/process/command_lines.h"

#include <fcntl.h>

#include "lib/base/file.h"
#include "record/process/procfs.h"

#define LONGEST (60 * EP_KIB) /* A record holds 64. */
/* The kernel tells of an exec before it has set up the arguments. */
#define TRIES 20

struct ep_pending_exec {
	uint32_t pid, tries;
	uint64_t time;
};

bool ep_command_line_record(const struct ep_record_builder *builder, uint32_t pid)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%u/cmdline", pid);
	EP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	EP_AUTO_FREE uint8_t *words = ep_alloc(LONGEST + 1);
	ssize_t size = ep_pread_full(fd, words, LONGEST + 1, 0);
	if (size <= 0)
		return false;
	/* A server that writes its state over its arguments clears the rest of their room. */
	size_t first = strnlen((char *)words, (size_t)size), end = first;
	while (end < (size_t)size && !words[end])
		end++;
	if (end == (size_t)size && first < end && memchr(words, ' ', first))
		size = (ssize_t)first + 1;
	return ep_build_argv(builder,
			     &(struct ep_argv_record){ pid,
						       (size_t)size > LONGEST,
						       { words, EP_MIN((size_t)size, LONGEST) } });
}

void ep_exec_watch_see(struct ep_exec_watch *watch, const ep_buffer *records)
{
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	struct ep_comm_record comm;
	for (struct ep_record record; ep_record_next(&c, &record);) {
		if (record.type != PERF_RECORD_COMM || !ep_parse_comm(&record, &comm) || !comm.exec)
			continue;
		struct ep_pending_exec exec = { comm.pid, 0,
						ep_record_time(watch->evlist, &record) };
		ep_vec_for(earlier, &watch->pending)
			if (earlier->pid == exec.pid)
				*(earlier->time < exec.time ? &earlier->tries : &exec.tries) =
					TRIES;
		ep_vec_push(&watch->pending, exec);
	}
}

void ep_exec_watch_read(struct ep_exec_watch *watch, ep_buffer *out)
{
	size_t kept = 0;
	ep_vec_for(exec, &watch->pending) {
		struct ep_record_builder builder = {
			out,
			&watch->evlist->evsels.items[0]->attr,
			{ .time = exec->time + 1, .pid = exec->pid, .tid = exec->pid }
		};
		struct ep_thread_id id = { (pid_t)exec->pid, (pid_t)exec->pid };
		struct ep_thread_stat stat;
		/* After a later exec this reads that one's, whose own records then replace it. */
		if (exec->tries++ < TRIES && !ep_command_line_record(&builder, exec->pid) &&
		    ep_thread_stat_read(id, &stat) && stat.state != 'Z')
			watch->pending.items[kept++] = *exec;
	}
	watch->pending.count = kept;
}
