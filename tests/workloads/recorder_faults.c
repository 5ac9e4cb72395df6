/* A library to preload into the recorder. With FAIL_CLOSE set, closing an .evp file fails. With
 * FAIL_ALLOCATION=N, reallocarray(), which every vector grows by, fails from its Nth call on. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long calls_left = -1;
static int fails_close;

__attribute__((constructor)) static void read_settings(void)
{
	if (getenv("FAIL_ALLOCATION"))
		calls_left = atol(getenv("FAIL_ALLOCATION"));
	fails_close = getenv("FAIL_CLOSE") != NULL;
	unsetenv("LD_PRELOAD"); /* The command is spared. */
}

void *reallocarray(void *memory, size_t count, size_t size)
{
	if (calls_left > 0)
		__atomic_sub_fetch(&calls_left, 1, __ATOMIC_RELAXED);
	if (calls_left != 0)
		return realloc(memory, count * size);
	errno = ENOMEM;
	return NULL;
}

int close(int fd)
{
	char link[64], path[4096] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	int fails =
		fails_close && readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, ".evp");
	int result = (int)syscall(SYS_close, fd);
	if (fails)
		errno = EIO;
	return fails ? -1 : result;
}
