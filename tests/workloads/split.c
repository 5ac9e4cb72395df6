/* split [SECONDS [threads|forks]]: three functions take 60, 30 and 10% of the time. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define COPIES 3

KEEP void sixty(double seconds)
{
	SPIN(0.6 * seconds);
}

KEEP void thirty(double seconds)
{
	SPIN(0.3 * seconds);
}

KEEP void ten(double seconds)
{
	SPIN(0.1 * seconds);
}

KEEP void *work(void *seconds)
{
	sixty(*(double *)seconds);
	thirty(*(double *)seconds);
	ten(*(double *)seconds);
	return NULL;
}

KEEP int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 1;
	const char *mode = argc > 2 ? argv[2] : "";
	if (strcmp(mode, "threads") == 0) {
		pthread_t threads[COPIES];
		for (int i = 0; i < COPIES; i++)
			pthread_create(&threads[i], NULL, work, &seconds);
		for (int i = 0; i < COPIES; i++)
			pthread_join(threads[i], NULL);
	} else if (strcmp(mode, "forks") == 0) {
		for (int i = 0; i < COPIES; i++)
			if (fork() == 0)
				_exit(work(&seconds) != NULL);
		while (wait(NULL) > 0)
			;
	} else {
		work(&seconds);
	}
	return 0;
}
