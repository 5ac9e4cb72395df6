/* shapes KIND SECONDS: seventy() and thirty() share the CPU time so, in a pattern that is hard to
 * sample fairly. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "spin.h"

#define THREADS 12
#define FRAME_SIZE 1000

static double seconds, turns_per_second;

#define TURNS(time)                                                             \
	for (uint64_t turn = (uint64_t)((time)*turns_per_second); turn; turn--) \
	__asm__ volatile("" : "+r"(turn))

static KEEP void burn(double time)
{
	TURNS(time);
}

KEEP void seventy(double time)
{
	burn(0.7 * time);
}

KEEP void thirty(double time)
{
	burn(0.3 * time);
}

static KEEP void both(double time)
{
	seventy(time);
	thirty(time);
}

static void *share_of_crowd(void *unused)
{
	for (int i = 0; i < 20; i++)
		both(seconds / THREADS / 20);
	return unused;
}

static KEEP void until_microsecond(long end)
{
	for (struct timespec now = { 0 }; clock_gettime(CLOCK_MONOTONIC, &now) == 0 &&
					  (now.tv_nsec / 1000 % 1000 < 700) == (end == 700);)
		;
}

/* The names say where in each millisecond of the clock they run. */
KEEP void first_seventy(void)
{
	until_microsecond(700);
}

KEEP void last_thirty(void)
{
	until_microsecond(1000);
}

KEEP void descend(int depth)
{
	volatile char frame[FRAME_SIZE];
	frame[0] = 0;
	if (depth)
		descend(depth - 1);
	else /* In turns, as the machine's speed may change. */
		for (int i = 0; i < 50; i++)
			both(seconds / 50);
	frame[1] = frame[0];
}

KEEP int main(int argc, char **argv)
{
	const char *kind = argv[1];
	seconds = atof(argv[2]);
	turns_per_second = 1e9;
	double start = thread_seconds();
	burn(0.005);
	turns_per_second *= 0.005 / (thread_seconds() - start);
	if (strcmp(kind, "bursts") == 0) {
		int poller = epoll_create1(0);
		for (int i = 0; i < seconds / 500e-6; i++) {
			both(500e-6);
			epoll_wait(poller, &(struct epoll_event){ 0 }, 1, 1);
		}
	} else if (strcmp(kind, "crowd") == 0) {
		pthread_t threads[THREADS];
		for (int i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, share_of_crowd, NULL);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	} else if (strcmp(kind, "rhythm") == 0) {
		while (thread_seconds() < seconds)
			for (int i = 0; i < 50; i++) {
				first_seventy();
				last_thirty();
			}
	} else {
		descend(200);
	}
	return 0;
}
