/* Traces a child of its own, once it has made so many calls that a sampler has stopped watching.
 * With -DLIBRARY it is only the part that calls ptrace, and with -DPROGRAM only the rest. */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

long attach_to(pid_t child);

#ifndef PROGRAM
long attach_to(pid_t child)
{
	return ptrace(PTRACE_ATTACH, child, 0, 0);
}
#endif

#ifndef LIBRARY
static void make_calls(void)
{
	for (int i = 0; i < 2000; i++)
		getppid();
}

int main(void)
{
	make_calls();
	pid_t child = fork();
	make_calls();
	while (!child)
		pause();
	int status = 0;
	if (attach_to(child) == 0)
		waitpid(child, &status, 0);
	printf("stopped by %d\n", WSTOPSIG(status));
	return kill(child, SIGKILL);
}
#endif
