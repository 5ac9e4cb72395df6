/* A sample, as the one parser reads it and as every later stage passes it on. */
#pragma once
#include "lib/event/record.h"

#define EP_WORDS_PER_BRANCH 3 /* From, to, flags. */
/* Times that are multiples of this take less room in a file: their low byte says nothing. */
#define EP_TIME_GRAIN_NS 1024

struct ep_registers {
	uint64_t abi;		/* PERF_SAMPLE_REGS_ABI_NONE if there are no values. */
	struct ep_words values; /* One per bit of the attr's mask, lowest first. */
};

/* Who ended a wait. */
struct ep_waker {
	uint64_t time;
	uint32_t tid, comm, stack;
};

/* A block that comes or goes. */
struct ep_block_change {
	bool is_free; /* By the program, which then had it for this long: */
	uint64_t lifetime;
};

/* A field that was not recorded is zero or empty. The arrays belong to whoever made the sample. */
struct ep_sample {
	const struct ep_evsel *evsel;
	uint64_t fields; /* The PERF_SAMPLE_ bits of those that were recorded. */
	uint64_t id, stream_id;
	uint32_t pid, tid, cpu;
	uint16_t misc;
	uint64_t ip, time;
	int64_t period; /* Its value. Always set, from the attr if it was not recorded. */
	/* A sum stands for `count` samples, whose values add up to its period. Only a sum may be
	 * negative. The later pieces of an interval that was cut are sums of no samples. */
	bool is_sum;
	uint64_t count;

	/* Set by the resolver; numbers in its catalog: */
	uint32_t stack;			      /* The node of the innermost frame. */
	uint32_t comm;			      /* A string. */
	const uint32_t *branch_frames;	      /* From and to, for each branch. */
	uint32_t run;			      /* Set by the reader; from 0. */
	const struct ep_waker *waker;	      /* The same, for a wait; NULL if it is not known. */
	const struct ep_block_change *change; /* Only for a reader that asked for changes. */

	uint64_t addr, weight, data_src, transaction, phys_addr, cgroup;
	uint64_t data_page_size, code_page_size, branch_hw_index;
	struct ep_words read; /* Laid out by read_format; see counts.h. */
	struct ep_words branches, branch_counters;
	struct ep_registers user_regs, intr_regs;
	struct ep_bytes raw, aux;

	/* The resolver replaces these, and user_regs unless they are to be kept, with `stack`: */
	struct ep_words callchain;
	struct ep_bytes stack_dump; /* Only the valid part. */
	struct ep_bytes interp;	    /* See lib/runtime/interp_stack.h. */
};

/* Parses by the evsel's layout. False if the record is too short for it. */
bool ep_sample_parse(const struct ep_evsel *evsel, const struct ep_record *record,
		     struct ep_sample *sample);

/* Faster, as it may leave all fields beyond the callchain as they were. */
bool ep_sample_parse_head(const struct ep_evsel *evsel, const struct ep_record *record,
			  struct ep_sample *sample);

static inline uint64_t ep_sample_count(const struct ep_sample *sample)
{
	return sample->is_sum ? sample->count : 1;
}

/* A block of `size` bytes that was sampled with probability p stands for size / p bytes and for
 * 1 / p blocks. It adds (1 - p) bytes^2 to the variance of any sum that it is in. */
static inline double ep_block_count(int64_t bytes, uint64_t size)
{
	return size ? (double)bytes / (double)size : 1;
}

static inline double ep_block_variance(int64_t bytes, uint64_t size)
{
	uint64_t all = ep_magnitude(bytes);
	return (double)all * (double)(all - EP_MIN(all, size));
}

/* An interval is booked at its end, and began this much earlier. Any other sample is a moment. */
static inline uint64_t ep_sample_start(const struct ep_sample *sample)
{
	uint64_t length = ep_evsel_has_intervals(sample->evsel) ? (uint64_t)sample->period : 0;
	return length <= sample->time ? sample->time - length : sample->time;
}

static inline unsigned ep_sample_cpumode(const struct ep_sample *sample)
{
	return sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* Finds the register with this perf number, given the attr's mask. */
static inline bool ep_register_get(const struct ep_registers *regs, uint64_t mask, unsigned number,
				   uint64_t *value)
{
	size_t index = (size_t)__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1));
	if (!(mask >> number & 1) || index >= regs->values.count)
		return false;
	*value = ep_word(regs->values, index);
	return true;
}
