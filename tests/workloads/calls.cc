// calls N: shapes::hit() is called N times by main(), 2N times in a thread and 3N times in a child.
#include <cstdlib>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "spin.h"

namespace shapes
{
KEEP void hit()
{
	__asm__ volatile("nop");
}
} // namespace shapes

KEEP void twin(int)
{
}

KEEP void twin(long)
{
}

#define CALLER(name)                     \
	KEEP static void name(int count) \
	{                                \
		while (count--)          \
			shapes::hit();   \
	}

CALLER(in_main)
CALLER(in_thread)
CALLER(in_child)

int main(int argc, char **argv)
{
	int count = atoi(argv[1]), status = 1;
	in_main(count);
	std::thread(in_thread, 2 * count).join();
	if (fork() == 0) {
		in_child(3 * count);
		_exit(0);
	}
	wait(&status);
	return status;
}
