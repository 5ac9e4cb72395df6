/* Stores to `watched` 1,000 times in store(), and loads it 300 times in load(). Then it calls
 * write() 500 times on descriptor 7 in chatter(), and 200 times on descriptor 8. */
#include <fcntl.h>
#include <unistd.h>

#include "spin.h"

/* Not zero, or the kernel might write to it while it clears the end of a page. */
volatile long watched = 1;

KEEP void store(void)
{
	for (long i = 0; i < 1000; i++)
		watched = i;
}

KEEP void load(void)
{
	for (long i = 0; i < 300; i++)
		(void)watched;
}

KEEP int chatter(int fd, int times)
{
	int failures = dup2(open("/dev/null", O_WRONLY), fd) < 0;
	for (int i = 0; i < times; i++)
		failures += write(fd, "abc", 3) != 3;
	return failures;
}

int main(void)
{
	store();
	load();
	return chatter(7, 500) + chatter(8, 200);
}
