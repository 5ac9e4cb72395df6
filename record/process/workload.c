#include "record/process/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/libc.h"
#include "lib/base/options.h"
#include "lib/base/secrets.h"

/* Nearly every command's peak memory is above this, so a smaller forked evprof does not hide it. */
#define NEGLIGIBLE_BYTES (8 * EP_MIB)

struct ep_inherited_state {
	sigset_t blocked, ignored;
	struct rlimit open_files, locked_memory;
};

struct ep_inherited_state *ep_inherited_state_save(void)
{
	/* Keeps our own files out of the standard descriptors. These close again at the exec. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);

	struct ep_inherited_state *state = ep_new(struct ep_inherited_state);
	sigprocmask(SIG_BLOCK, NULL, &state->blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&state->ignored, number);
	}
	getrlimit(RLIMIT_NOFILE, &state->open_files);
	getrlimit(RLIMIT_MEMLOCK, &state->locked_memory);
	return state;
}

bool ep_inherited_ignores(const struct ep_inherited_state *state, int signal_number)
{
	return sigismember(&state->ignored, signal_number) == 1;
}

static void restore(const struct ep_inherited_state *state)
{
	setrlimit(RLIMIT_NOFILE, &state->open_files);
	setrlimit(RLIMIT_MEMLOCK, &state->locked_memory);
	for (int number = 1; number < NSIG; number++)
		signal(number, ep_inherited_ignores(state, number) ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &state->blocked, NULL);
}

static int status_for(int exec_errno)
{
	return exec_errno == ENOENT ? EP_EXIT_NOT_FOUND : EP_EXIT_CANNOT_EXECUTE;
}

/* If evprof ends before it writes to the pipe, the command never runs. */
static _Noreturn void hold_then_exec(int channel, char *const *argv,
				     const struct ep_inherited_state *inherited)
{
	char word;
	/* Yama lets a process trace only its descendants, and the tracer is a sibling. */
	prctl(PR_SET_PTRACER, getppid());
	send(channel, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(channel, &word, 1)) != 1)
		_exit(EP_EXIT_OWN_FAILURE);
	prctl(PR_SET_PTRACER, 0);
	restore(inherited);
	execvp(argv[0], argv);
	int cause = errno;
	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(status_for(cause));
}

static uint64_t resident_bytes(pid_t pid)
{
	EP_AUTO_FREE char *sizes = ep_read_line("/proc/%d/statm", pid);
	const char *resident = sizes ? strchr(sizes, ' ') : NULL;
	return resident ? strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
}

struct launch {
	char *const *argv;
	const ep_string_vec *variables;
	const struct ep_inherited_state *inherited;
	bool stdout_to_stderr;
};

enum {
	CHANNEL,
	INPUT,
};

static _Noreturn void launch(const void *context, const int fds[EP_SPAWN_FDS])
{
	const struct launch *l = context;
	struct stat input;
	if (fstat(fds[INPUT], &input) == 0 && S_ISFIFO(input.st_mode))
		dup2(fds[INPUT], STDIN_FILENO);
	if (l->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	for (size_t i = 0; l->variables && i < l->variables->count; i++)
		putenv(l->variables->items[i]);
	hold_then_exec(fds[CHANNEL], l->argv, l->inherited);
}

static int fail_start(const char *name, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_SYSTEM, errno,
		       "check the limits on processes and open files (ulimit -a)",
		       "cannot start a process for %s", name);
}

/* Returns the new process, and its channel in ends[0]; or -1. */
static pid_t fork_held(const struct launch *l, struct ep_repeater *repeater, int input, int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	/* The channel stands in for an input that stays as it is, and may be closed. */
	const int fds[] = {
		[CHANNEL] = ends[1], [INPUT] = input == STDIN_FILENO ? ends[1] : input
	};
	pid_t pid = repeater ? ep_spawner_fork(&repeater->spawner, fds) : fork();
	if (pid == 0) {
		close(ends[0]);
		launch(l, fds);
	}
	ep_close(&ends[1]);
	if (pid < 0)
		ep_close(&ends[0]);
	return pid;
}

int ep_workload_prepare(struct ep_workload *workload, const char *name, char *const *argv,
			const ep_string_vec *variables, const struct ep_inherited_state *inherited,
			struct ep_repeater *repeater, bool stdout_to_stderr, struct ep_error *err)
{
	*workload = (struct ep_workload){ .channel = -1 };
	EP_AUTO_FREE char *masked = ep_mask_line(name);
	snprintf(workload->name, sizeof(workload->name), "%s", masked);
	signal(SIGCHLD, SIG_DFL); /* If it is ignored, the kernel keeps no exit status. */
	const struct launch l = { argv, variables, inherited, stdout_to_stderr };
	if (repeater && !repeater->spawner.pid &&
	    ep_spawner_start(&repeater->spawner, launch, &l) < 0)
		return fail_start(workload->name, err);
	int input = repeater ? ep_replay_next(&repeater->input, err) : STDIN_FILENO, ends[2];
	if (input < 0)
		return -1;
	pid_t pid = fork_held(&l, repeater, input, ends);
	if (input != STDIN_FILENO)
		ep_close(&input);
	if (pid < 0)
		return fail_start(workload->name, err);
	char is_ready;
	TEMP_FAILURE_RETRY(read(ends[0], &is_ready, 1));
	workload->pid = pid;
	workload->channel = ends[0];
	workload->forked_bytes = resident_bytes(pid);
	return 0;
}

void ep_repeater_free(struct ep_repeater *repeater)
{
	ep_spawner_stop(&repeater->spawner);
	ep_replay_free(&repeater->input);
}

static const char *exec_remedy(const char *name, int cause)
{
	if (cause == EACCES)
		return "it must be a file with execute permission";
	if (cause != ENOENT)
		return NULL;
	if (name[strcspn(name, "=/ ")] == '=')
		return "to set a variable, put env before it";
	if (access(name, F_OK) < 0)
		return strchr(name, '/') ? "check the path" : "check the name and PATH";
	return strchr(name, '/') ? "the file is there, but its interpreter or loader is not"
				 : "it is in this directory, so put ./ before its name";
}

int ep_workload_start(struct ep_workload *workload, struct ep_error *err)
{
	int cause = 0;
	workload->started_ns = ep_now_ns();
	/* The exec closes the other end. So does a signal that ends the child: wait4() tells. */
	send(workload->channel, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(workload->channel, &cause, sizeof(cause))) <= 0) {
		ep_close(&workload->channel);
		return 0;
	}
	ep_workload_cancel(workload);
	ep_fail(err, cause == ENOENT ? EP_ERR_NOT_FOUND : EP_ERR_SYSTEM, cause,
		exec_remedy(workload->name, cause), "cannot run %s", workload->name);
	return status_for(cause);
}

void ep_workload_cancel(struct ep_workload *workload)
{
	if (!workload->pid || workload->channel < 0)
		return;
	ep_close(&workload->channel);
	TEMP_FAILURE_RETRY(waitpid(workload->pid, NULL, 0));
	workload->pid = 0;
}

/* The kernel's figure includes the copy of evprof that the command replaced. Where that copy is
 * what set it, the command's own peak is unknown. */
static uint64_t peak_memory(const struct ep_workload *workload, const struct rusage *usage)
{
	uint64_t peak = (uint64_t)usage->ru_maxrss * EP_KIB, ours = workload->forked_bytes;
	return ours > NEGLIGIBLE_BYTES && peak < ours + 2 * EP_MIB ? 0 : peak;
}

bool ep_workload_wait(struct ep_workload *workload, bool block, struct ep_run *run)
{
	int status;
	struct rusage usage;
	if (!workload->pid ||
	    TEMP_FAILURE_RETRY(wait4(workload->pid, &status, block ? 0 : WNOHANG, &usage)) <= 0)
		return false;
	workload->pid = 0;
	workload->usage = usage;
	*run = (struct ep_run){
		.ended = true,
		.has_status = true,
		.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
		.wall_ns = ep_now_ns() - workload->started_ns,
		.user_ns = ep_timeval_ns(usage.ru_utime),
		.system_ns = ep_timeval_ns(usage.ru_stime),
		.peak_memory_bytes = peak_memory(workload, &usage),
	};
	return true;
}
