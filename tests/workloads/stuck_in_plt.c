/* Spends a tenth of a second in a PLT entry that jumps to itself. Build it with -fno-pie -no-pie,
 * where the entry is also the function's address. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "spin.h"

void stuck(void) __attribute__((ifunc("resolve")));

static void (*resolve(void))(void)
{
	return stuck;
}

static void finish(int number)
{
	_exit(0);
}

KEEP void caller(void)
{
	stuck();
}

KEEP int main(void)
{
	signal(SIGPROF, finish);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 100000 }, NULL);
	caller();
	return 0;
}
