/* No mapping records come to a tracer. It makes them from /proc/PID/maps, and as that is slow to
 * read, reads it again only on a sign that what a sample touches has changed. */
#pragma once
#include "record/source/ptrace/emitter/thread.h"

/* Records the code that is new since the last time. */
void ep_mappings_read(struct ep_emitter *emitter, const struct ep_emitter_thread *thread);
/* Makes sure that the records are true for the pc, and for the return addresses among the words. */
void ep_mappings_check(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
		       uint64_t pc, struct ep_words stack);
/* NULL if the address is in none. */
struct ep_region *ep_region_find(const ep_region_vec *regions, uint64_t address);

static inline size_t ep_code_filter_slot(uint64_t address)
{
	return address / EP_CODE_FILTER_STEP % EP_CODE_FILTER_SIZE;
}

/* The same for code. Quick for most words of a stack, which point nowhere near any. */
static inline struct ep_region *ep_code_find(const struct ep_emitter_process *process,
					     uint64_t word)
{
	return process->has_code[ep_code_filter_slot(word)] ? ep_region_find(&process->code, word)
							    : NULL;
}
