/* named [wait | PROGRAM...]: takes its faults in two calls inlined into HOT(). With "wait" it first
 * says "ready" and waits for the end of its input; else it goes on to run the program. */
#include "touch.h"

#ifndef HOT
#define HOT hot
#endif

static inline __attribute__((always_inline)) void inner(char *memory)
{
	TOUCH(memory); /* Line of the faults. */
}

static inline __attribute__((always_inline)) void middle(char *memory)
{
	inner(memory);
}

KEEP static void HOT(char *memory)
{
	middle(memory);
}

KEEP void entry(void)
{
	HOT(fresh_memory());
}

#ifdef ALIASES
void __entry(void) __attribute__((alias("entry")));
void entry_by_a_longer_name(void) __attribute__((alias("entry")));
void weak(void) __attribute__((weak, alias("entry")));
#endif

KEEP int main(int argc, char **argv)
{
	char byte;
	int waits = argc > 1 && argv[1][0] == 'w';
	if (waits && (write(1, "ready\n", 6) < 0 || read(0, &byte, 1) < 0))
		return 1;
	entry();
	return argc > 1 && !waits ? execv(argv[1], argv + 1) : 0;
}
