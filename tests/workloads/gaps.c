/* gaps THREADS SECONDS: each thread reads the clock without pause, 16 KiB deep in its stack. Prints
 * the share of their time that was taken from them, which the processor's speed does not change. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_THREADS 4096
#define SHORTEST_GAP 1e-6

static double seconds;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *add_gaps(void *sum)
{
	volatile char depth[16384] = { 0 };
	for (double last = now(), end = last + seconds, next; last < end; last = next) {
		next = now();
		if (next - last > SHORTEST_GAP)
			*(double *)sum += next - last + depth[0];
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	static double gaps[MAX_THREADS];
	int count = argc == 3 ? atoi(argv[1]) : 0;
	if (count < 1 || count > MAX_THREADS)
		return 2;
	seconds = atof(argv[2]);
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, add_gaps, &gaps[i]) != 0)
			return 1;
	double sum = 0;
	for (int i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		sum += gaps[i];
	}
	fprintf(stderr, "lost %f\n", sum / count / seconds);
	return 0;
}
