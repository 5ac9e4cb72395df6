/* counted N [THREADS]: writes `watched`, calls getppid() and touches a new page, N times each.
 * With THREADS it says "ready" and waits for input to end; then thread k does that k times over. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

volatile long watched;
static long times;
static pthread_barrier_t start;

static void work(long count)
{
	long page_size = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, count * page_size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, count * page_size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++) {
		watched = i;
		getppid();
		memory[i * page_size] = 1;
	}
}

static void *worker(void *number)
{
	pthread_barrier_wait(&start);
	work(times * (long)number);
	return NULL;
}

int main(int argc, char **argv)
{
	times = atol(argv[1]);
	long count = argc > 2 ? atol(argv[2]) : 0;
	if (!count) {
		work(times);
		return 0;
	}
	pthread_barrier_init(&start, NULL, count + 1);
	for (long k = 1; k <= count; k++) {
		pthread_t thread;
		pthread_create(&thread, NULL, worker, (void *)k);
		pthread_setname_np(thread, "worker");
	}
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&start);
	pthread_exit(NULL);
}
