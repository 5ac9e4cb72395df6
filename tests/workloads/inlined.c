/* Spends its time in inlined calls, in two threads. The one named "helper" has a large frame, whose
 * callers a small stack dump does not reach. */
#include <pthread.h>

#include "spin.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void inner(void)
{
	SPIN(0.03);
}

INLINE void outer(void)
{
	inner();
}

KEEP void work(void)
{
	outer();
}

KEEP void *help(void *unused)
{
	volatile char large[16384];
	pthread_setname_np(pthread_self(), "helper");
	large[0] = 0;
	work();
	return large[0] ? unused : NULL;
}

KEEP int main(void)
{
	pthread_t helper;
	pthread_create(&helper, NULL, help, NULL);
	work();
	return pthread_join(helper, NULL);
}
