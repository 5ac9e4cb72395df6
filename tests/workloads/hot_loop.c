/* One line of `churn` takes nearly all the time, and `main` calls it 3:1 from two lines. */
#include <stdio.h>

#include "spin.h"

static inline __attribute__((always_inline)) uint64_t scramble(uint64_t value, uint64_t divisor)
{
	return (value * 31 + 7) % divisor % (divisor - 2) % (divisor - 4); /* The hot line. */
}

KEEP uint64_t churn(double seconds, uint64_t divisor)
{
	uint64_t value = 1;
	for (double end = thread_seconds() + seconds; thread_seconds() < end;)
		for (int turn = 0; turn < 20000; turn++)
			value = scramble(value, divisor);
	return value;
}

KEEP int main(int argc, char **argv)
{
	uint64_t sum = churn(0.15, 1000002 + (uint64_t)argc); /* Three parts. */
	sum += churn(0.05, 1000032 + (uint64_t)argc);	      /* One part. */
	return puts(sum ? "done" : "zero") < 0;
}
