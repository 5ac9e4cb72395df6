#include "lib/base/relay.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/libc.h"

/* timeout(1) and systemd signal one process first, and the rest a moment later. */
#define MOMENT_NS (50 * EP_NS_PER_MS)
/* How long the parent may take to read its own copy of a signal. */
#define LATEST_NS (2 * EP_NS_PER_SECOND)
/* Without "evprof", so that a signal which is sent by that name does not look like the group's. */
#define NAME "signal-witness"

struct request {
	pid_t child;
	int number;
};

struct witness {
	int signal_fd;
	uint64_t child_has_it_until[NSIG];
};

static void take_signals(struct witness *w)
{
	for (struct signalfd_siginfo info; read(w->signal_fd, &info, sizeof(info)) > 0;)
		w->child_has_it_until[info.ssi_signo] = ep_now_ns() + LATEST_NS;
}

static void answer(struct witness *w, struct request request)
{
	uint64_t *until = &w->child_has_it_until[request.number], start = ep_now_ns();
	for (take_signals(w); *until <= start; take_signals(w)) {
		if (ep_now_ns() - start >= MOMENT_NS) {
			kill(request.child, request.number);
			return;
		}
		poll(&(struct pollfd){ w->signal_fd, POLLIN }, 1, MOMENT_NS / EP_NS_PER_MS);
	}
	*until = EP_MIN(*until, ep_now_ns() + MOMENT_NS);
}

/* pkill -f goes by the command line. */
static void take_name(void)
{
	size_t size = 0;
	prctl(PR_SET_NAME, NAME);
	free(ep_read_file("/proc/self/cmdline", 16 * EP_MIB, &size));
	if (size)
		strncpy(program_invocation_name, NAME, size - 1);
}

static _Noreturn void be_witness(int channel, const sigset_t *all)
{
	dup2(channel, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	take_name();
	struct witness w = { signalfd(-1, all, SFD_NONBLOCK) };
	for (struct request request;; take_signals(&w)) {
		struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { w.signal_fd, POLLIN } };
		if (poll(fds, EP_ARRAY_LEN(fds), -1) < 0 || !fds[0].revents)
			continue;
		if (read(STDIN_FILENO, &request, sizeof(request)) != sizeof(request))
			_exit(0);
		answer(&w, request);
	}
}

void ep_relay_start(struct ep_relay *relay)
{
	*relay = (struct ep_relay){ 0 };
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	pid_t witness = fork();
	if (witness == 0)
		be_witness(ends[1], &all);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (witness < 0)
		close(ends[0]);
	else
		*relay = (struct ep_relay){ witness, ends[0] };
}

void ep_relay_signal(struct ep_relay *relay, pid_t child, int number)
{
	struct request request = { child, number };
	relay->last_child = child;
	if (!relay->witness || getpgid(child) != getpgrp() ||
	    send(relay->channel, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		kill(child, number);
}

void ep_relay_stop(struct ep_relay *relay)
{
	if (!relay->witness)
		return;
	shutdown(relay->channel, SHUT_WR); /* Other children may have a copy of it. */
	close(relay->channel);
	/* A child that lives on may still be owed a signal. */
	bool is_owed = relay->last_child && kill(relay->last_child, 0) == 0;
	kill(relay->witness, is_owed ? SIGCONT : SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(relay->witness, NULL, 0));
	relay->witness = 0;
}
