/* fat_frame SECONDS: once a line is read, spins for that long below 48 KiB of stack. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

KEEP static void spin_below(double seconds)
{
	volatile char frame[48 << 10];
	while (thread_seconds() < seconds)
		for (size_t i = 0; i < sizeof(frame); i++)
			frame[i] = 1;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	getchar();
	spin_below(atof(argv[1]));
	puts("done");
	return 0;
}
