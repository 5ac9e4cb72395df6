/* maze THREADS SECONDS: each thread wanders for that much CPU time through 256 functions that call
 * each other unevenly, so that a few stacks are common and very many are rare, as in a compiler.
 * maze mappings COUNT: maps that many pieces of code, and spins. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "spin.h"

#define ROOMS 256
#define DEPTH 16
#define MAX_THREADS 4096

typedef void room(uint64_t *state, int depth);
static room *const rooms[ROOMS];

static inline __attribute__((always_inline)) void wander(unsigned here, uint64_t *state, int depth)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	unsigned dice = (unsigned)(*state >> 56);
	for (unsigned turn = 0; turn < (depth ? 8 : 200 + here); turn++)
		__asm__ volatile("");
	unsigned door = dice < 216 ? 0 : dice < 248 ? 1 : 2;
	if (depth)
		rooms[(here * 5 + 1 + door * 37) % ROOMS](state, depth - 1);
	__asm__ volatile("");
}

/* clang-format off */
#define SIXTEEN(X, h) X(h##0) X(h##1) X(h##2) X(h##3) X(h##4) X(h##5) X(h##6) X(h##7) \
	X(h##8) X(h##9) X(h##a) X(h##b) X(h##c) X(h##d) X(h##e) X(h##f)
#define EACH_ROOM(X) SIXTEEN(X, 0) SIXTEEN(X, 1) SIXTEEN(X, 2) SIXTEEN(X, 3) SIXTEEN(X, 4) \
	SIXTEEN(X, 5) SIXTEEN(X, 6) SIXTEEN(X, 7) SIXTEEN(X, 8) SIXTEEN(X, 9) SIXTEEN(X, a) \
	SIXTEEN(X, b) SIXTEEN(X, c) SIXTEEN(X, d) SIXTEEN(X, e) SIXTEEN(X, f)
#define DEFINE(n) KEEP void room_##n(uint64_t *state, int depth) { wander(0x##n, state, depth); }
#define NAME(n) room_##n,
EACH_ROOM(DEFINE)
static room *const rooms[ROOMS] = { EACH_ROOM(NAME) };
/* clang-format on */

KEEP void *explore(void *seconds)
{
	uint64_t state = (uintptr_t)&state;
	while (thread_seconds() < *(double *)seconds)
		for (int trip = 0; trip < 2000; trip++)
			rooms[trip % 8](&state, DEPTH);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	double seconds = atof(argv[2]);
	if (strcmp(argv[1], "mappings") == 0) {
		int fd = open(argv[0], O_RDONLY);
		for (int i = 0; i < atoi(argv[2]); i++) {
			if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) ==
			    MAP_FAILED)
				return 1;
			for (int turn = 0; turn < 50000; turn++)
				__asm__ volatile("");
		}
		return 0;
	}
	static pthread_t threads[MAX_THREADS];
	int count = atoi(argv[1]) < MAX_THREADS ? atoi(argv[1]) : MAX_THREADS;
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, explore, &seconds) != 0)
			return 1;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
