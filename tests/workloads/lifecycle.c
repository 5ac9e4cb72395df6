/* lifecycle KIND: does what a tracer could get wrong, prints what it saw, and exits with 7. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define STATUS 7
#define SIGNALS 2000

static volatile sig_atomic_t count, in_order, traps;
static char *self;

static void on_queued(int number, siginfo_t *info, void *context)
{
	in_order += info->si_value.sival_int == count++ && info->si_code == SI_QUEUE;
}

static void on_trap(int number)
{
	traps++;
}

static void take_signals(void)
{
	sigaction(SIGRTMIN,
		  &(struct sigaction){ .sa_sigaction = on_queued,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
	signal(SIGTRAP, on_trap);
	if (fork() == 0) {
		for (int i = 0; i < SIGNALS; i++)
			while (sigqueue(getppid(), SIGRTMIN, (union sigval){ i }) < 0)
				usleep(100);
		_exit(0);
	}
	while (waitpid(-1, NULL, WNOHANG) == 0)
		SPIN(0.001);
	raise(SIGTRAP);
	printf("%d signals, %d in order, %d traps\n", count, in_order, traps);
}

static void report_child(pid_t child, int options)
{
	siginfo_t info = { 0 };
	waitid(P_PID, (id_t)child, &info, options);
	printf("code %d, status %d\n", info.si_code, info.si_status);
}

static void control_job(void)
{
	pid_t child = fork();
	while (!child)
		SPIN(1);
	for (int i = 0; i < 3; i++) {
		SPIN(0.02);
		kill(child, SIGSTOP);
		report_child(child, WSTOPPED);
		clockid_t clock;
		struct timespec before, after;
		clock_getcpuclockid(child, &clock);
		SPIN(0.02);
		clock_gettime(clock, &before);
		SPIN(0.05);
		clock_gettime(clock, &after);
		long ran_ns = (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec -
			      before.tv_nsec;
		puts(ran_ns > 5000000 ? "it ran on" : "it stood still");
		kill(child, SIGCONT);
		report_child(child, WCONTINUED);
	}
	kill(child, SIGTERM);
	report_child(child, WEXITED);
}

static void use_vfork(void)
{
	for (int i = 0; i < 20; i++) {
		pid_t child = vfork(); /* NOLINT */
		if (!child) {
			execl(self, self, "brief", (char *)NULL);
			_exit(1);
		}
		report_child(child, WEXITED);
	}
}

KEEP void *toil(void *unused)
{
	SPIN(0.2);
	return unused;
}

static void *exec_again(void *unused)
{
	SPIN(0.02);
	execl(self, self, "toil", (char *)NULL);
	return unused;
}

static void *outlive_main(void *unused)
{
	toil(NULL);
	puts("outlived main");
	exit(STATUS);
}

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	pthread_t thread;
	self = argv[0];
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (strcmp(kind, "signals") == 0) {
		take_signals();
	} else if (strcmp(kind, "job") == 0) {
		control_job();
	} else if (strcmp(kind, "vfork") == 0) {
		use_vfork();
	} else if (strcmp(kind, "exec") == 0) {
		pthread_create(&thread, NULL, toil, NULL);
		pthread_create(&thread, NULL, exec_again, NULL);
		for (;;)
			SPIN(1);
	} else if (strcmp(kind, "orphan") == 0) {
		pthread_create(&thread, NULL, outlive_main, NULL);
		pthread_exit(NULL);
	} else if (strcmp(kind, "user") == 0) {
		printf("user %u\n", geteuid());
	} else if (strcmp(kind, "toil") == 0) {
		toil(NULL);
		puts("toiled");
	}
	return STATUS;
}
