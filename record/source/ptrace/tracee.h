/* A traced thread and its process, and what /proc says of them. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/runtime/runtime.h"
#include "record/process/procfs.h"
#include "record/source/ptrace/restart.h"

#define EP_CODE_FILTER_SIZE 1024
#define EP_CODE_FILTER_STEP (4 * EP_MIB)

/* A line of /proc/PID/maps that holds code, or may hold a thread's stack. */
struct ep_region {
	uint64_t start, end, offset, inode;
	uint64_t identity; /* A hash of a file's path and status; 0 if it needs no check. */
	uint64_t checked;  /* The process's `changes` when the identity last held. */
};

typedef EP_VEC(struct ep_region) ep_region_vec;

struct ep_traced_process {
	pid_t pid;
	size_t threads;
	/* Opened early, as they stay readable if the process makes itself undumpable. */
	int memory_fd, maps_fd;
	ep_region_vec code, stacks;	       /* By address. */
	uint8_t has_code[EP_CODE_FILTER_SIZE]; /* By ep_code_filter_slot(). */
	uint64_t changes; /* Counts the signs that the mappings may have changed. */
	uint64_t changes_seen, checked_ns, code_size;
	uint64_t changes_read, next_read_ns;
	const struct ep_interp_binary *interpreter; /* NULL if it has none. */
	uint64_t interpreter_bias;
	bool is_guarded; /* It may use ptrace itself, so each of its system calls is looked at. */
	bool is_leaving; /* Each thread is let go at its next stop. */
};

/* The scheduler's totals for a thread. Without schedstat there is only a coarse cpu_ns. */
struct ep_account {
	uint64_t cpu_ns, queued_ns, timeslices;
};

struct ep_tracee {
	struct ep_traced_process *process;
	pid_t tid;
	bool is_active;
	int schedstat_fd, stat_fd; /* -1 where descriptors are scarce. */
	uint64_t stack_top;	   /* 0 if it was not seen to start. */
	size_t index;		   /* In the tracer's `active` or `idle`. */

	/* As of the last look: */
	struct ep_account account;
	struct ep_thread_stat stat;
	uint64_t looked_ns;
	uint64_t ran_ns; /* When it was last found to have run. */

	/* The stop that the tracer has asked for: */
	enum ep_request {
		EP_REQUEST_NONE,
		EP_REQUEST_SAMPLE,
		EP_REQUEST_WAIT, /* For the registers of a blocked thread. */
		EP_REQUEST_RELEASE,
	} request;
	uint64_t tick_ns, requested_ns;
	bool shares_cpu;      /* With the tracer, at that time. */
	bool was_interrupted; /* Since its last return to the program. */
	struct ep_restart restart;

	bool is_new;	      /* Its first stop is yet to come. */
	bool is_stopped;      /* By job control. */
	bool was_stopped;     /* And the SIGCONT may be yet to come. */
	pid_t held_for;	      /* It is kept at a system call until this process has been let go. */
	uint64_t sampled_ns;  /* Its CPU time at the last sample. */
	double owed_ns;	      /* How much of that its samples do not account for. */
	uint64_t preemptions; /* Kept up only once it has been found in a system call. */
	bool was_in_call;
	bool has_sample;
	bool was_mid_change; /* Its interpreter's frames did not check out at the last stop. */

	struct ep_interp_thread interp;

	bool is_waiting; /* As far as the records say. */
	uint64_t switch_time;
	uint64_t learned_place;	    /* Where it was last stopped in a wait, until the next look. */
	struct ep_account recorded; /* The part of its account that records have told. */
	uint64_t wait_sp; /* Where it was blocked when it was asked to stop; 0 if unknown. */
	struct ep_map known_waits; /* Its registers, by a hash of the stack. */
};

static inline struct ep_thread_id ep_tracee_id(const struct ep_tracee *tracee)
{
	return (struct ep_thread_id){ tracee->process->pid, tracee->tid };
}

struct ep_traced_process *ep_traced_process_new(pid_t pid);
/* After an exec, or once a thread is known through which /proc shows the process. */
void ep_traced_process_open(struct ep_traced_process *process, pid_t tid);

struct ep_tracee *ep_tracee_new(struct ep_traced_process *process, pid_t tid);
/* Frees the process with its last thread. */
void ep_tracee_free(struct ep_tracee *tracee);
void ep_tracee_forget_waits(struct ep_tracee *tracee);

bool ep_has_schedstat(void);
/* Each returns false if the thread has gone. */
bool ep_tracee_read_account(const struct ep_tracee *tracee, struct ep_account *account);
bool ep_tracee_read_stat(const struct ep_tracee *tracee, struct ep_thread_stat *stat);

void ep_tracee_interrupt(struct ep_tracee *tracee, enum ep_request request);
