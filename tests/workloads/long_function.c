/* Spends a fifth of a second in one function of about 10,000 instructions. */
#include "spin.h"

static volatile unsigned long values[64];

#define STEP values[__COUNTER__ % 64] += values[__COUNTER__ % 61] * 3 ^ values[1] >> 3;
#define TEN(code) code code code code code code code code code code
#define STEPS_10 STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP

KEEP void long_function(void){ TEN(TEN(STEPS_10)) }

KEEP int main(void)
{
	while (thread_seconds() < 0.2)
		for (int turn = 0; turn < 100; turn++)
			long_function();
	return 0;
}
