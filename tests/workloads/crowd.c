/* crowd THREADS SECONDS: starts threads named crowd-N and says "ready". At the end of its input,
 * each spins in toil() for that long. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

static pthread_barrier_t start;

KEEP void toil(double seconds)
{
	SPIN(seconds);
}

KEEP void *member(void *seconds)
{
	pthread_barrier_wait(&start);
	toil(*(double *)seconds);
	return NULL;
}

KEEP int main(int argc, char **argv)
{
	int count = atoi(argv[1]);
	double seconds = atof(argv[2]);
	pthread_t threads[count];
	pthread_barrier_init(&start, NULL, count + 1);
	for (int i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof(name), "crowd-%d", i);
		pthread_create(&threads[i], NULL, member, &seconds);
		pthread_setname_np(threads[i], name);
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	pthread_barrier_wait(&start);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
