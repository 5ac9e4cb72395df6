/* The tracer's state: its threads and their processes. Each part of a thread belongs to the file
 * of its name. */
#pragma once
#include "lib/base/map.h"
#include "record/source/ptrace/tracer/aim.h"
#include "record/source/ptrace/tracer/allowance.h"
#include "record/source/ptrace/tracer/detour.h"
#include "record/source/ptrace/tracer/ticks.h"
#include "record/source/ptrace/tracer/tracer.h"

/* Where a thread is, from one stop to the next. Only in EP_IN_PROGRAM is it certain to be outside
 * a system call, and to stop before it enters one. */
enum ep_tracee_state {
	EP_UNWATCHED,
	EP_UNBORN, /* Its first stop is to come. */
	EP_IN_PROGRAM,
	EP_IN_CALL,
	EP_BEFORE_CALL, /* It is about to make its last call again. */
	EP_BEFORE_OWN_CALL,
	EP_IN_OWN_CALL,
	EP_SUSPENDED, /* By job control. */
	EP_HELD,      /* At a call's entry, until other threads are ready for that call. */
	EP_EXITING,
};

/* The last system call that a thread was seen in. */
struct ep_seen_call {
	struct ep_syscall syscall;
	struct ep_user_regs regs;
	uint64_t began_ns; /* It began no later. */
	enum {
		EP_AGAIN_NO,
		EP_AGAIN_BY_KERNEL,
		EP_AGAIN_BACKED_OUT,
		EP_AGAIN_FOR_EINTR,
	} again;
	uint64_t piece;	  /* The size of the part of it that the thread is moving for the tracer. */
	bool is_outdated; /* The thread has run unwatched since. */
	bool is_put_off;  /* It has been backed out of once. */
	bool follows_suspension; /* Job control ends some calls, with or without a tracer. */
};

struct ep_sampling {
	bool is_metered;  /* Otherwise its timer samples it, if it has one. */
	bool needs_timer; /* The tracer keeps coming too late to interrupt it. */
	uint64_t misses;  /* A score of that. */
	struct ep_aim program;
	struct ep_meter calls;
	uint64_t unspent_ns;   /* By which its last stops cost less than usual. */
	uint64_t interrupt_ns; /* When to interrupt it; 0 for never. */
};

struct ep_timer {
	bool is_armed;
	bool is_taken; /* Its pending signal has been sampled already. */
	int id;
	struct ep_ticks ticks;
	struct ep_pace pace;
	struct ep_density density;
	bool is_lenient; /* Watching would distort the thread more than uneven ticks do. */
	uint64_t next_try_ns, distrust_ns, biased_until_ns;
};

/* A call that a thread is to make for the tracer. */
struct ep_errand {
	enum {
		EP_ERRAND_NONE,
		EP_ERRAND_NOTHING, /* It shows what a stop costs. */
		EP_ERRAND_IGNORE_SIGNAL,
		EP_ERRAND_CREATE_TIMER,
		EP_ERRAND_START_TIMER,
		EP_ERRAND_DELETE_TIMER,
	} kind;
	pid_t tid, own_tid; /* Whose timer it is. */
	int timer;
};

struct ep_look {
	uint64_t at_ns, next_ns, ran_ns;
	struct ep_account account;
	bool is_asleep;
	bool knows_call, knows_start; /* Of the sleep that it was found in. */
	bool has_from;
	struct ep_task_totals from; /* When it was found to need a stop. */
	uint64_t user_ns;	    /* At the last look since then. */
};

struct ep_wait {
	bool is_open;
	uint64_t cpu_ns, queued_ns; /* When it was opened. */
	struct ep_account reported; /* What the listener has been told of. */
};

struct ep_traced_process {
	pid_t pid;
	size_t threads;
	uint64_t trampoline;
	ep_signal_set ignored; /* As last seen. */
	uint64_t watched_until_ns;
	uint64_t status_ns, interrupted_ns;	     /* When a look last did each. */
	ep_u32_vec timers_to_make, timers_to_delete; /* Threads' IDs; timers' IDs. */
	uint32_t coming_filters; /* Calls under way that give a seccomp filter to every thread. */
	bool has_execed;
	bool is_spawning; /* It is the child of a vfork, and so about to exec. */
	uint64_t scanned_code_size;
	bool library_uses_ptrace, missed_privilege;
	uint64_t name; /* Of a program that missed its privilege: see struct ep_program_traits. */
	bool is_leaving;
};

struct ep_tracee {
	struct ep_thread_id id;
	struct ep_traced_process *process;
	enum ep_tracee_state state;
	bool is_interrupted, skips_calls, allows_own_calls;
	bool delays_filter; /* A coming filter waits until it needs no call of the tracer's. */
	pid_t held_for;
	enum ep_tracee_state held_in;
	uint64_t stopped_ns, stopped_pc; /* At its last stop, */
	struct ep_account account;	 /* and this too. */
	uint64_t watched_until_ns;

	struct ep_seen_call call;
	struct ep_detour detour;
	struct ep_allowance allowance;
	struct ep_sampling sampling;
	struct ep_timer timer;
	struct ep_errand errand;
	struct ep_look look;
	struct ep_wait wait;
};

typedef EP_VEC(struct ep_tracee *) ep_tracee_vec;

/* The CPU time that stops take from the threads themselves. */
struct ep_overhead {
	uint64_t per_stop_ns;
	uint64_t calls;	      /* Since that was last measured. */
	int64_t lead_ns;      /* How long before its target an interrupt is to be sent. */
	uint64_t unshared_ns; /* What no sample has taken its part of. */
};

struct ep_tracer {
	struct ep_tracer_options options;
	struct ep_kernel *kernel;
	struct ep_listener *listener;
	struct ep_map threads, processes; /* By ID. */
	bool is_sampling, is_leaving;
	struct ep_call_pool pool;
	struct ep_overhead overhead;
	struct ep_tick_tally ended;
	uint64_t seed, next_look_ns;
	uint64_t timer_calls;
	ep_tracee_vec to_interrupt, held;
	EP_VEC(struct ep_sampling) spare_meters;
};

/* A stop that is being handled. */
struct ep_visit {
	struct ep_tracer *tracer;
	struct ep_tracee *tracee;
	uint64_t now;
	struct ep_user_regs regs;
	struct ep_account account;
	bool was_interrupted;
};

struct ep_tracee *ep_tracee_find(const struct ep_tracer *tracer, pid_t tid);
struct ep_tracee *ep_tracee_add(struct ep_tracer *tracer, struct ep_thread_id id);
/* Frees its process too, if it was the last thread. */
void ep_tracee_remove(struct ep_tracer *tracer, struct ep_tracee *tracee);
void ep_tracee_vec_remove(ep_tracee_vec *tracees, const struct ep_tracee *tracee);

void ep_tracee_interrupt(struct ep_tracer *tracer, struct ep_tracee *tracee);
/* Also renews allows_own_calls, and the process's ignored signals. */
bool ep_tracee_read_status(struct ep_tracer *tracer, struct ep_tracee *tracee,
			   struct ep_thread_status *status);
/* Notes the text after the thread's name. */
void ep_tracee_note(struct ep_tracer *tracer, const struct ep_tracee *tracee, const char *text);

/* With the trampoline, if that is wanted and the thread may make the calls in it. */
struct ep_detour_site ep_visit_site(struct ep_visit *visit, bool wants_trampoline);
/* Whether there is a call instruction at the thread's pc, or just before it. */
bool ep_visit_is_at_call(const struct ep_visit *visit, bool is_before_pc);
/* At a stop that is no syscall-stop: whether the thread is on its way out of a call. */
bool ep_visit_leaves_call(const struct ep_visit *visit);
