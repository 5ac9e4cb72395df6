/* waits SPIN SLEEP: compute() spins and then doze() sleeps, each for that many seconds. It prints
 * how long the sleep really took. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

KEEP void compute(double seconds)
{
	SPIN(seconds);
}

KEEP void doze(double seconds)
{
	usleep((useconds_t)(seconds * 1e6));
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

KEEP int main(int argc, char **argv)
{
	compute(atof(argv[1]));
	double start = now();
	doze(atof(argv[2]));
	printf("%f\n", now() - start);
	return 0;
}
