/* brief_threads COUNT [spin]: runs that many threads in turn, each for half a millisecond. With
 * `spin`, they spend little of it in the kernel. */
#include <pthread.h>
#include <stdlib.h>

#include "spin.h"

KEEP static void *brief(void *spins)
{
	while (thread_seconds() < 0.0005)
		for (volatile int i = 0; spins && i < 20000; i++)
			;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	for (int left = atoi(argv[1]); left; left--)
		if (pthread_create(&thread, NULL, brief, argv[2]) || pthread_join(thread, NULL))
			return 1;
	return 0;
}
