/* brief_threads COUNT: runs that many threads in turn, each for half a millisecond. */
#include <pthread.h>
#include <stdlib.h>

#include "spin.h"

KEEP static void *brief(void *unused)
{
	while (thread_seconds() < 0.0005)
		;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	for (int left = atoi(argv[1]); left; left--)
		if (pthread_create(&thread, NULL, brief, NULL) || pthread_join(thread, NULL))
			return 1;
	return 0;
}
