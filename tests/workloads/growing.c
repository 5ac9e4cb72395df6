/* growing PAGES: says "ready", and keeps starting threads until the end of its input. Then each
 * takes that many faults in touch_pages(), and it prints how many threads there were. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define MAX_THREADS 400

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

KEEP void touch_pages(volatile char *memory, long pages, long page_size)
{
	for (long i = 0; i < pages; i++)
		memory[i * page_size] = 1;
}

KEEP void *member(void *count)
{
	long pages = *(long *)count, page_size = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
	pthread_rwlock_rdlock(&gate);
	touch_pages(memory, pages, page_size);
	return NULL;
}

KEEP int main(int argc, char **argv)
{
	long pages = atol(argv[1]);
	pthread_t threads[MAX_THREADS];
	int count = 0;
	pthread_rwlock_wrlock(&gate);
	puts("ready");
	fflush(stdout);
	struct pollfd input = { .events = POLLIN };
	while (!ppoll(&input, 1, &(struct timespec){ .tv_nsec = 200000 }, NULL))
		if (count < MAX_THREADS)
			pthread_create(&threads[count++], NULL, member, &pages);
	pthread_rwlock_unlock(&gate);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%d\n", count);
	return 0;
}
