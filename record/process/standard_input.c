#include "record/process/standard_input.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/libc.h"

#define CHUNK_SIZE (64 * EP_KIB) /* A pipe's usual capacity. */
#define STOP_SIGNAL SIGURG

/* The feeder is a process, so that the command's input does not end early if evprof is killed. It
 * exits with the errno of a failure to keep the copy. */
enum {
	SOURCE_FD,
	PIPE_FD,
	COPY_FD,
	STOP_FD,
};

struct feeder {
	int failure;
	char chunk[CHUNK_SIZE];
};

/* Exits instead if the run is over. */
static void await(const struct feeder *f, int fd, short events)
{
	struct pollfd fds[] = { { fd, events }, { PIPE_FD }, { STOP_FD, POLLIN } };
	TEMP_FAILURE_RETRY(poll(fds, EP_ARRAY_LEN(fds), -1));
	if (fds[1].revents || fds[2].revents)
		_exit(f->failure);
}

static void give(const struct feeder *f, size_t from, size_t to)
{
	while (from < to) {
		await(f, PIPE_FD, POLLOUT);
		ssize_t wrote = write(PIPE_FD, f->chunk + from, to - from);
		from += (size_t)EP_MAX(wrote, 0);
	}
}

/* Returns 0 at the end. */
static size_t take(struct feeder *f)
{
	ssize_t got;
	do {
		await(f, SOURCE_FD, POLLIN);
		got = read(SOURCE_FD, f->chunk, sizeof(f->chunk));
	} while (got < 0 && errno == EAGAIN);
	if (got > 0 && !f->failure && ep_write_full(COPY_FD, f->chunk, (size_t)got) < 0)
		f->failure = errno;
	return (size_t)EP_MAX(got, 0);
}

/* A command that never reads must not use up what is meant for another, as in a shell's "while
 * read" loop. So the first bytes are only shown to it, through a pipe that they fill. Returns how
 * many they were, once it has read them. */
static size_t show_first_bytes(struct feeder *f)
{
	await(f, SOURCE_FD, POLLIN);
	fcntl(PIPE_FD, F_SETPIPE_SZ, 1);
	ssize_t shown = tee(SOURCE_FD, PIPE_FD, PIPE_BUF, 0);
	if (shown < 0 && (shown = recv(SOURCE_FD, f->chunk, PIPE_BUF, MSG_PEEK)) > 0)
		give(f, 0, (size_t)shown);
	await(f, PIPE_FD, POLLOUT);
	fcntl(PIPE_FD, F_SETPIPE_SZ, CHUNK_SIZE);
	return (size_t)EP_MAX(shown, 0);
}

static _Noreturn void feed(int pipe_fd, int copy_fd, const sigset_t *stop)
{
	setpgid(0, 0); /* A signal to the group is for the command. */
	dup2(pipe_fd, PIPE_FD);
	dup2(copy_fd, COPY_FD);
	closefrom(STOP_FD);
	signalfd(-1, stop, 0);
	fcntl(PIPE_FD, F_SETFL, O_NONBLOCK);
	struct feeder f = { 0 };
	uint64_t given = 0;
	for (ssize_t got; (got = ep_pread_full(COPY_FD, f.chunk, CHUNK_SIZE, given)) > 0;
	     given += (uint64_t)got)
		give(&f, 0, (size_t)got);
	size_t shown = given ? 0 : show_first_bytes(&f);
	for (size_t got; (got = take(&f)); shown -= EP_MIN(shown, got))
		give(&f, shown, got);
	_exit(f.failure);
}

static int fail_copy(int cause, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_SYSTEM, cause,
		       "set TMPDIR to a directory with room, or redirect the input from a file",
		       "cannot keep standard input for the next run");
}

static int start_feeder(struct ep_replay *replay, struct ep_error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot make a pipe");
	sigset_t stop, before;
	sigemptyset(&stop);
	sigaddset(&stop, STOP_SIGNAL);
	pthread_sigmask(SIG_BLOCK, &stop, &before);
	pid_t feeder = fork();
	if (feeder == 0)
		feed(ends[1], replay->copy_fd, &stop);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	ep_close(&ends[1]);
	if (feeder < 0) {
		ep_close(&ends[0]);
		return ep_fail(err, EP_ERR_SYSTEM, errno,
			       "check the limit on processes (ulimit -u)",
			       "cannot start a process to repeat standard input");
	}
	replay->feeder = feeder;
	return ends[0];
}

static int stop_feeder(struct ep_replay *replay, struct ep_error *err)
{
	int status = 0;
	if (replay->feeder) {
		kill(replay->feeder, STOP_SIGNAL);
		TEMP_FAILURE_RETRY(waitpid(replay->feeder, &status, 0));
	}
	replay->feeder = 0;
	return status ? fail_copy(WIFEXITED(status) ? WEXITSTATUS(status) : 0, err) : 0;
}

static int begin(struct ep_replay *replay, struct ep_error *err)
{
	struct stat status = { 0 };
	fstat(STDIN_FILENO, &status);
	replay->has_begun = true;
	replay->start = S_ISCHR(status.st_mode) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return 0;
	replay->copy_fd = ep_open_temporary();
	replay->has_copy = replay->copy_fd >= 0;
	return replay->has_copy ? 0 : fail_copy(errno, err);
}

int ep_replay_next(struct ep_replay *replay, struct ep_error *err)
{
	if ((replay->has_begun ? stop_feeder(replay, err) : begin(replay, err)) < 0)
		return -1;
	if (replay->start >= 0)
		lseek(STDIN_FILENO, replay->start, SEEK_SET);
	return replay->has_copy ? start_feeder(replay, err) : STDIN_FILENO;
}

void ep_replay_free(struct ep_replay *replay)
{
	if (replay->has_copy)
		close(replay->copy_fd);
}
