/* Serves two requests beside a pool of 16 idle threads. The second waits 300 ms for a lock. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;
static int never[2];
static volatile int done;

static NOINLINE void work(long ms)
{
	struct timespec start, now;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

static NOINLINE void *idle(void *unused)
{
	char byte;
	done = (int)read(never[0], &byte, 1);
	return unused;
}

static NOINLINE void *compact(void *unused)
{
	pthread_mutex_lock(&lock);
	pthread_barrier_wait(&locked);
	work(300);
	done = pthread_mutex_unlock(&lock);
	return unused;
}

static NOINLINE void request(void)
{
	pthread_mutex_lock(&lock);
	work(100);
	done = pthread_mutex_unlock(&lock);
}

static NOINLINE void nap(void)
{
	done = usleep(200000);
}

int main(void)
{
	pthread_t pool[16], holder;
	done = pipe(never);
	pthread_barrier_init(&locked, NULL, 2);
	for (int i = 0; i < 16; i++)
		pthread_create(&pool[i], NULL, idle, NULL);
	request();
	pthread_create(&holder, NULL, compact, NULL);
	pthread_barrier_wait(&locked);
	request();
	nap();
	close(never[1]);
	for (int i = 0; i < 16; i++)
		pthread_join(pool[i], NULL);
	return pthread_join(holder, NULL);
}
