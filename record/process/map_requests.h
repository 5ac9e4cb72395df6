/* Asks running processes to write their perf maps, as jcmd asks a JVM. That can take seconds, so it
 * has a thread of its own. Between starting and freeing, any thread may use it. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "lib/runtime/runtime.h"

/* A process that can be asked. */
struct ep_map_writer {
	uint32_t pid;
	const struct ep_compiler *compiler;
	atomic_bool has_ended; /* Set by the caller. */
	atomic_bool was_asked;
	atomic_bool had_map; /* Before it was first asked. */
};

/* Zero is one that has not been started: it has no processes, and every request is done at once. */
struct ep_map_requests {
	bool is_started;
	int done_fd; /* An eventfd that counts up when requests are done. */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	/* Under the lock: */
	EP_VEC(struct ep_map_writer *) writers;
	uint64_t asked, done;
	bool is_closed;
	struct ep_notes notes;
};

/* Does nothing unless one of these runtimes can be asked. */
int ep_map_requests_start(struct ep_map_requests *requests, ep_runtime_set runtimes,
			  struct ep_error *err);
/* The result lasts until ep_map_requests_free(). NULL if such a process cannot be asked. */
struct ep_map_writer *ep_map_requests_add(struct ep_map_requests *requests, uint32_t pid,
					  const struct ep_compiler *compiler);
/* Has every process that still runs write its map. Returns at once, with the request's number. */
uint64_t ep_map_requests_ask(struct ep_map_requests *requests);
bool ep_map_requests_done(struct ep_map_requests *requests, uint64_t request);
/* Copies what went wrong so far. */
void ep_map_requests_take_notes(struct ep_map_requests *requests, struct ep_notes *notes);
/* Waits for a request that is under way. */
void ep_map_requests_free(struct ep_map_requests *requests);
