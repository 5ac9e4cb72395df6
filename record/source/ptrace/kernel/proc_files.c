#include "record/source/ptrace/kernel/proc_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/buffer.h"
#include "lib/base/file.h"

/* Left for the files on loan, and those that are opened for a moment. */
#define SPARE_DESCRIPTORS 24
#define READ_SIZE (64 * EP_KIB)

static uint64_t key_of(struct ep_thread_id id, enum ep_proc_file kind)
{
	return ep_map_key(kind, (uint32_t)(kind >= EP_PROC_MEM ? id.pid : id.tid));
}

static void close_file(struct ep_proc_files *files, uint64_t key)
{
	int fd = (int)ep_map_get(&files->open, key) - 1;
	ep_close(&fd);
	ep_map_remove(&files->open, key);
}

/* A process's files may be impossible to open again, so half of the room is for them alone. */
static bool can_keep(struct ep_proc_files *files, int fd, enum ep_proc_file kind)
{
	struct rlimit limit;
	if (!files->most_kept && getrlimit(RLIMIT_NOFILE, &limit) == 0)
		files->most_kept = limit.rlim_cur - EP_MIN(limit.rlim_cur, SPARE_DESCRIPTORS);
	return (uint64_t)fd < files->most_kept / (kind >= EP_PROC_MEM ? 1 : 2);
}

int ep_proc_fd(struct ep_proc_files *files, struct ep_thread_id id, enum ep_proc_file kind)
{
	static const char *const names[] = {
		"schedstat", "stat", "status", "syscall", "mem", "maps"
	};
	uint64_t key = key_of(id, kind);
	int fd = (int)ep_map_get(&files->open, key) - 1;
	if (fd >= 0)
		return fd;
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", id.pid, id.tid, names[kind]);
	fd = open(path, (kind == EP_PROC_MEM ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	if (fd < 0 && kind == EP_PROC_MEM) /* gVisor */
		fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (!can_keep(files, fd, kind)) {
		close_file(files, files->on_loan[kind]);
		files->on_loan[kind] = key;
	}
	*ep_map_at(&files->open, key) = (uint64_t)fd + 1;
	return fd;
}

bool ep_proc_read(struct ep_proc_files *files, struct ep_thread_id id, enum ep_proc_file kind,
		  char *text, size_t room)
{
	ssize_t size = pread(ep_proc_fd(files, id, kind), text, room - 1, 0);
	text[EP_MAX(size, 0)] = '\0';
	return size > 0;
}

static void read_whole(int fd, ep_buffer *text)
{
	for (ssize_t size = READ_SIZE; size == READ_SIZE; text->count += (size_t)EP_MAX(size, 0)) {
		ep_vec_reserve(text, text->count + READ_SIZE);
		size = ep_pread_full(fd, text->items + text->count, READ_SIZE, text->count);
	}
}

char *ep_proc_read_maps(struct ep_proc_files *files, struct ep_thread_id id)
{
	ep_buffer text = { 0 };
	read_whole(ep_proc_fd(files, id, EP_PROC_MAPS), &text);
	if (!text.count) { /* It was opened through a thread that has ended. */
		close_file(files, key_of(id, EP_PROC_MAPS));
		read_whole(ep_proc_fd(files, id, EP_PROC_MAPS), &text);
	}
	return ep_buffer_string(&text);
}

uint64_t ep_status_code_size(const char *status)
{
	const char *program = ep_status_value(status, "VmExe");
	const char *rest =
		ep_status_value(status, "VmLib") ?: ep_status_value(status, "VmSize"); /* gVisor */
	return strtoull(program ?: "", NULL, 10) + strtoull(rest ?: "", NULL, 10);
}

void ep_proc_close_thread(struct ep_proc_files *files, struct ep_thread_id id)
{
	for (enum ep_proc_file kind = 0; kind < EP_PROC_MEM; kind++)
		close_file(files, key_of(id, kind));
}

void ep_proc_close_process(struct ep_proc_files *files, struct ep_thread_id id)
{
	for (enum ep_proc_file kind = EP_PROC_MEM; kind < EP_PROC_FILES; kind++)
		close_file(files, key_of(id, kind));
}
