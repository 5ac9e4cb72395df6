/* What the emitter knows of a thread and its process. */
#pragma once
#include "record/source/ptrace/emitter/emitter.h"

#define EP_CODE_FILTER_SIZE 1024
#define EP_CODE_FILTER_STEP (4 * EP_MIB)
/* A new thread's first frame may lie a few words above the stack pointer that it starts with. */
#define EP_ABOVE_FIRST_SP 64

/* A line of /proc/PID/maps that holds code, or may hold a thread's stack. */
struct ep_region {
	uint64_t start, end, offset, inode;
	uint64_t identity; /* A hash of a file's path and status; 0 if it needs no check. */
	uint64_t checked;  /* The process's `changes` when the identity last held. */
};

typedef EP_VEC(struct ep_region) ep_region_vec;

struct ep_emitter_process {
	size_t threads;
	ep_region_vec code, stacks;	       /* By address. */
	uint8_t has_code[EP_CODE_FILTER_SIZE]; /* By ep_code_filter_slot(). */
	uint64_t changes; /* Counts the signs that the mappings may have changed. */
	uint64_t changes_seen, checked_ns, code_size;
	uint64_t changes_read, next_read_ns;
	const struct ep_interp_binary *interpreter; /* NULL if it has none. */
	uint64_t interpreter_bias;
};

struct ep_emitter_thread {
	struct ep_thread_id id;
	struct ep_emitter_process *process;
	struct ep_thread_stat stat; /* As of its last sample. */
	uint64_t stack_top;	    /* 0 if it was not seen to start. */
	uint64_t switch_time;
	struct ep_interp_thread interp;
	uint64_t put_off_ns;	    /* The weight of a sample whose frames did not check out. */
	struct ep_stack_copy *exit; /* NULL until it exits. */
};

struct ep_emitter_thread *ep_emitter_thread_add(struct ep_emitter *emitter, struct ep_thread_id id);
void ep_emitter_thread_remove(struct ep_emitter *emitter, struct ep_emitter_thread *thread);
/* Reads its stat again, and records a new name. */
void ep_emitter_thread_refresh(struct ep_emitter *emitter, struct ep_emitter_thread *thread);
/* For a record about it, made now. */
struct ep_record_builder ep_emitter_builder(struct ep_emitter *emitter,
					    const struct ep_emitter_thread *thread);

static inline int ep_emitter_memory_fd(struct ep_emitter *emitter,
				       const struct ep_emitter_thread *thread)
{
	return ep_proc_fd(&emitter->host->files, thread->id, EP_PROC_MEM);
}
