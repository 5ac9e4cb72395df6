#include "record/source/ptrace/tracee.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

/* Left for the files that are needed, and not only faster to keep open. */
#define SPARE_DESCRIPTORS 256

static int open_file(pid_t tid, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int open_if_spare(pid_t tid, const char *name)
{
	static struct rlimit limit;
	if (!limit.rlim_cur)
		getrlimit(RLIMIT_NOFILE, &limit);
	int fd = open_file(tid, name);
	if (fd >= 0 && (rlim_t)fd + SPARE_DESCRIPTORS > limit.rlim_cur / 2)
		ep_close(&fd);
	return fd;
}

struct ep_traced_process *ep_traced_process_new(pid_t pid)
{
	struct ep_traced_process *process = ep_new(struct ep_traced_process);
	*process = (struct ep_traced_process){ .pid = pid, .memory_fd = -1, .maps_fd = -1 };
	return process;
}

static void close_process(struct ep_traced_process *process)
{
	ep_close(&process->memory_fd);
	ep_close(&process->maps_fd);
	ep_vec_free(&process->code);
	ep_vec_free(&process->stacks);
	process->interpreter = NULL;
}

void ep_traced_process_open(struct ep_traced_process *process, pid_t tid)
{
	close_process(process);
	process->memory_fd = open_file(tid, "mem");
	process->maps_fd = open_file(tid, "maps");
}

struct ep_tracee *ep_tracee_new(struct ep_traced_process *process, pid_t tid)
{
	struct ep_tracee *tracee = ep_new(struct ep_tracee);
	*tracee = (struct ep_tracee){ .tid = tid,
				      .process = process,
				      .schedstat_fd = open_if_spare(tid, "schedstat"),
				      .stat_fd = open_if_spare(tid, "stat") };
	process->threads++;
	return tracee;
}

void ep_tracee_forget_waits(struct ep_tracee *tracee)
{
	ep_map_for(struct ep_user_regs, regs, &tracee->known_waits)
		free(regs);
	ep_map_free(&tracee->known_waits);
}

void ep_tracee_free(struct ep_tracee *tracee)
{
	if (!--tracee->process->threads) {
		close_process(tracee->process);
		free(tracee->process);
	}
	ep_close(&tracee->schedstat_fd);
	ep_close(&tracee->stat_fd);
	ep_tracee_forget_waits(tracee);
	ep_vec_free(&tracee->interp.used);
	free(tracee);
}

static bool read_text(pid_t tid, int fd, const char *name, char *text, size_t room)
{
	EP_AUTO_CLOSE int opened = fd < 0 ? open_file(tid, name) : -1;
	ssize_t size = pread(fd < 0 ? opened : fd, text, room - 1, 0);
	text[EP_MAX(size, 0)] = '\0';
	return size > 0;
}

static struct ep_account parse_schedstat(char *text)
{
	struct ep_account account;
	account.cpu_ns = strtoull(text, &text, 10);
	account.queued_ns = strtoull(text, &text, 10);
	account.timeslices = strtoull(text, &text, 10);
	return account;
}

/* Some kernels have the file, and leave it at zero. */
bool ep_has_schedstat(void)
{
	static int has = -1;
	char text[80];
	if (has < 0)
		has = read_text(getpid(), -1, "schedstat", text, sizeof(text)) &&
		      parse_schedstat(text).timeslices;
	return has;
}

bool ep_tracee_read_stat(const struct ep_tracee *tracee, struct ep_thread_stat *stat)
{
	char text[1024];
	return read_text(tracee->tid, tracee->stat_fd, "stat", text, sizeof(text)) &&
	       ep_parse_thread_stat(text, stat);
}

bool ep_tracee_read_account(const struct ep_tracee *tracee, struct ep_account *account)
{
	char text[80];
	struct ep_thread_stat stat;
	if (!ep_has_schedstat() && ep_tracee_read_stat(tracee, &stat))
		*account = (struct ep_account){ .cpu_ns = stat.own.cpu_ns };
	else if (read_text(tracee->tid, tracee->schedstat_fd, "schedstat", text, sizeof(text)))
		*account = parse_schedstat(text);
	else
		return false;
	return true;
}

void ep_tracee_interrupt(struct ep_tracee *tracee, enum ep_request request)
{
	if (ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0) < 0)
		return;
	tracee->request = request;
	tracee->requested_ns = ep_now_ns();
	tracee->was_interrupted = true;
}
