#include "lib/base/reaper.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/relay.h"

static _Noreturn void reap_until_end_of(pid_t child, const sigset_t *all)
{
	/* A pipe must end when the child closes it. */
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	struct ep_relay relay;
	ep_relay_start(&relay);
	for (;;) {
		int status, number = sigwaitinfo(all, NULL);
		if (number > 0 && number != SIGCHLD)
			ep_relay_signal(&relay, child, number);
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
			if (ended == child)
				_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status)
							  : WEXITSTATUS(status));
	}
}

void ep_reap_if_first_process(void)
{
	if (getpid() != 1)
		return;
	sigset_t all, blocked;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &blocked);
	/* If it is ignored, the kernel keeps no exit status. */
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	if (child > 0)
		reap_until_end_of(child, &all);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}
