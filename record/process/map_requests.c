#include "record/process/map_requests.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "record/process/priority.h"
#include "record/process/procfs.h"

#define ANSWER_TIMEOUT_MS 20000
#define POLL_MS 10
/* The program that asks inherits this, so that a busy machine does not delay the next file. */
#define PRIORITY_STEPS 15

/* Returns why it failed, or NULL. */
static const char *run_quietly(char *const *argv)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t signals;
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_init(&signals);
	posix_spawnattr_setflags(&signals, POSIX_SPAWN_SETSIGMASK); /* To an empty one. */
	pid_t pid;
	int status = posix_spawnp(&pid, argv[0], &files, &signals, argv, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&signals);
	if (status)
		return "is not in PATH";
	for (int waited = 0; waitpid(pid, &status, WNOHANG) == 0; waited += POLL_MS) {
		if (waited >= ANSWER_TIMEOUT_MS)
			kill(pid, SIGKILL);
		usleep(POLL_MS * 1000);
	}
	return status ? "failed" : NULL;
}

/* jcmd sends SIGQUIT, which ends a process that does not catch it. */
static bool catches_quit(uint32_t pid)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%u/status", pid);
	return strtoull(ep_status_value(status, "SigCgt") ?: "", NULL, 16) >> (SIGQUIT - 1) & 1;
}

static void ask_one(struct ep_map_requests *requests, struct ep_map_writer *writer)
{
	if (writer->has_ended || !catches_quit(writer->pid))
		return;
	EP_AUTO_FREE char *pid = ep_format("%u", writer->pid);
	EP_AUTO_FREE char *map = ep_format("/tmp/perf-%s.map", pid);
	if (!atomic_exchange(&writer->was_asked, true))
		writer->had_map = access(map, F_OK) == 0;
	const char *argv[] = { writer->compiler->map_program, pid, writer->compiler->map_request,
			       NULL };
	const char *fault = run_quietly((char *const *)argv);
	if (!fault)
		return;
	pthread_mutex_lock(&requests->lock);
	ep_note(&requests->notes,
		"process %s could not be asked for its names, as %s %s; run '%s %s %s' as its "
		"user, then 'evprof symbolize'",
		pid, argv[0], fault, argv[0], pid, argv[2]);
	pthread_mutex_unlock(&requests->lock);
}

static void *serve(void *argument)
{
	struct ep_map_requests *requests = argument;
	ep_priority_raise(PRIORITY_STEPS, false);
	pthread_mutex_lock(&requests->lock);
	while (!requests->is_closed) {
		uint64_t asked = requests->asked;
		if (requests->done == asked) {
			pthread_cond_wait(&requests->changed, &requests->lock);
			continue;
		}
		for (size_t i = 0; i < requests->writers.count; i++) {
			struct ep_map_writer *writer = requests->writers.items[i];
			pthread_mutex_unlock(&requests->lock);
			ask_one(requests, writer);
			pthread_mutex_lock(&requests->lock);
		}
		requests->done = asked;
		eventfd_write(requests->done_fd, 1);
	}
	pthread_mutex_unlock(&requests->lock);
	return NULL;
}

int ep_map_requests_start(struct ep_map_requests *requests, ep_runtime_set runtimes,
			  struct ep_error *err)
{
	bool is_needed = false;
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		is_needed |= runtimes >> i & 1 && ep_runtimes[i]->compiler &&
			     ep_runtimes[i]->compiler->map_program;
	if (!is_needed)
		return 0;
	*requests = (struct ep_map_requests){ .done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					      .lock = PTHREAD_MUTEX_INITIALIZER,
					      .changed = PTHREAD_COND_INITIALIZER };
	int cause = requests->done_fd < 0
			    ? errno
			    : pthread_create(&requests->thread, NULL, serve, requests);
	requests->is_started = !cause;
	if (!cause)
		return 0;
	ep_close(&requests->done_fd);
	return ep_fail(err, EP_ERR_SYSTEM, cause,
		       "check the limits on processes, memory and open files (ulimit -a)",
		       "cannot start a thread");
}

struct ep_map_writer *ep_map_requests_add(struct ep_map_requests *requests, uint32_t pid,
					  const struct ep_compiler *compiler)
{
	if (!requests->is_started || !compiler->map_program)
		return NULL;
	struct ep_map_writer *writer = ep_new(struct ep_map_writer);
	writer->pid = pid;
	writer->compiler = compiler;
	pthread_mutex_lock(&requests->lock);
	ep_vec_push(&requests->writers, writer);
	pthread_mutex_unlock(&requests->lock);
	return writer;
}

uint64_t ep_map_requests_ask(struct ep_map_requests *requests)
{
	if (!requests->is_started)
		return 0;
	pthread_mutex_lock(&requests->lock);
	uint64_t request = requests->writers.count ? ++requests->asked : 0;
	pthread_mutex_unlock(&requests->lock);
	pthread_cond_signal(&requests->changed);
	return request;
}

bool ep_map_requests_done(struct ep_map_requests *requests, uint64_t request)
{
	if (!request)
		return true;
	pthread_mutex_lock(&requests->lock);
	bool is_done = requests->done >= request;
	pthread_mutex_unlock(&requests->lock);
	return is_done;
}

void ep_map_requests_take_notes(struct ep_map_requests *requests, struct ep_notes *notes)
{
	if (!requests->is_started)
		return;
	pthread_mutex_lock(&requests->lock);
	ep_vec_for(line, &requests->notes.lines)
		ep_note(notes, "%s", *line);
	pthread_mutex_unlock(&requests->lock);
}

void ep_map_requests_free(struct ep_map_requests *requests)
{
	if (!requests->is_started)
		return;
	pthread_mutex_lock(&requests->lock);
	requests->is_closed = true;
	pthread_mutex_unlock(&requests->lock);
	pthread_cond_signal(&requests->changed);
	pthread_join(requests->thread, NULL);
	ep_vec_for(writer, &requests->writers)
		free(*writer);
	ep_vec_free(&requests->writers);
	ep_notes_free(&requests->notes);
	ep_close(&requests->done_fd);
}
