/* A row is one system call, set up so that a signal or a stop would end it early. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SIZE (256 << 10) /* More than any pipe or socket here holds. */
#define SOME 100

enum kind {
	BLOCKS,	   /* Until the row's `end` function, which runs in another thread. */
	TIMES_OUT, /* After timeout_ms. It is repeated until the disturbance has come. */
	RUNS_LONG, /* It is repeated all through the disturbance. */
};

struct row {
	const char *name;
	long number;
	enum kind kind;
	const char *kernel_function; /* That returns early if a signal is pending. */
	void (*prepare)(void);	     /* It ends with ARGUMENTS(). */
	void (*end)(void);
};

void add_row(const struct row *row);

/* The body of `prepare` follows. */
#define ROW(name, call, kind, kernel_function, end)                                               \
	static void prepare_##name(void);                                                         \
	__attribute__((constructor)) static void add_##name(void)                                 \
	{                                                                                         \
		add_row(&(struct row){ #name, SYS_##call, kind, #kernel_function, prepare_##name, \
				       end });                                                    \
	}                                                                                         \
	static void prepare_##name(void)

/* Each row has a process of its own, and so its own copy of these. */
extern long arguments[6];
extern int ends[2]; /* The caller's and the other thread's. The first is closed after the call. */
extern unsigned char sent[SIZE], received[SIZE];
extern atomic_bool has_returned;
extern long timeout_ms;
extern struct timespec timeout, monotonic_deadline, realtime_deadline; /* Set before each call. */
/* If set, it runs after each call, and returns what to print as the result. */
extern long (*after_call)(long result);

#define SIX(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define ARGUMENTS(...) \
	memcpy(arguments, (long[]){ SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0) }, sizeof(arguments))

/* A copy that outlasts `prepare`, and is restored before each call. */
void *keep(const void *value, size_t size);
#define KEPT(type, ...) ((type *)keep(&(type){ __VA_ARGS__ }, sizeof(type)))
#define KERNEL_SIGSET_SIZE 8
/* The set with only that signal. */
#define SIGNAL_SET(number) KEPT(uint64_t, UINT64_C(1) << ((number)-1))

/* For a step of `prepare`. The row is skipped if the machine lacks it or forbids it. */
long check(long result, const char *step);
#define CHECK(step) check((long)(step), #step)
/* Adds to the row's outcome. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Runs it in a thread that takes no signal, so that each goes to the one that calls. */
pthread_t start_thread_for(void (*function)(void));
void nap(long milliseconds);

/* What several families use: */
void pipe_to_read(void);
void pipe_to_write(void);
int file_of_data(void);
struct iovec *three_parts(unsigned char *buffer);
long is_descriptor(long result); /* For after_call: which descriptor it is may vary. */
void send_some(void);
void send_the_rest(void);
void drain(void);
void keep_draining(void); /* In another thread, which checks the bytes. */
void close_other_end(void);
void send_handled_signal(void);
