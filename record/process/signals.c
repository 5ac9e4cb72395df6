#include "record/process/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

/* timeout(1) sends two signals at once, and a key may be pressed twice by mistake. */
#define ONE_REQUEST_NS EP_NS_PER_SECOND

int ep_signals_open(struct ep_signals *signals, const struct ep_inherited_state *inherited,
		    bool has_command, struct ep_error *err)
{
	static const int handled[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR2, SIGCHLD };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < EP_ARRAY_LEN(handled); i++)
		sigaddset(&set, handled[i]);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	/* All but the first two are for the command, and come when they are sent to its group. */
	static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGUSR1, SIGALRM,  SIGVTALRM,
				       SIGPROF, SIGIO,	 SIGPWR,  SIGSTKFLT };
	for (size_t i = 0; i < EP_ARRAY_LEN(ignored); i++)
		signal(ignored[i], SIG_IGN);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		signal(number, SIG_IGN);
	*signals = (struct ep_signals){ .fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC),
					.inherited = inherited };
	if (signals->fd < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot listen for signals");
	if (has_command)
		ep_relay_start(&signals->relay);
	return 0;
}

static void take_stop(struct ep_signals *signals, int number, bool by_key, pid_t command,
		      bool is_held)
{
	/* nohup and a shell's background jobs ignore the terminal's signals, but kill -INT must
	 * work. */
	if ((by_key || number == SIGHUP) && ep_inherited_ignores(signals->inherited, number))
		return;
	if (command && is_held) /* It has the signal blocked, so two would merge. */
		kill(command, number);
	else if (command && !(by_key && getpgid(command) == getpgrp()))
		ep_relay_signal(&signals->relay, command, number);
	if (!signals->stop) {
		signals->stop = number;
		signals->stop_ns = ep_now_ns();
	} else if (ep_now_ns() - signals->stop_ns > ONE_REQUEST_NS) {
		signals->repeated = number;
		signals->repeated_by_key = by_key;
	}
}

static void read_all(struct ep_signals *signals, pid_t command, bool is_held)
{
	struct signalfd_siginfo info;
	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;
		if (number == SIGUSR2)
			signals->triggered = true;
		else if (number != SIGCHLD)
			take_stop(signals, number, info.ssi_code == SI_KERNEL && number != SIGHUP,
				  command, is_held);
	}
}

void ep_signals_read(struct ep_signals *signals, pid_t command)
{
	read_all(signals, command, false);
}

void ep_signals_read_before_start(struct ep_signals *signals, pid_t command)
{
	read_all(signals, command, true);
}

void ep_signals_close(struct ep_signals *signals)
{
	ep_relay_stop(&signals->relay);
	ep_close(&signals->fd);
}
