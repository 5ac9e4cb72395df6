/* Counter values: as read() and samples give them, and as `stat` stores them. */
#pragma once
#include "lib/base/vec.h"
#include "lib/event/abi.h"

/* What read_format leaves out is 0. */
struct ep_read_value {
	uint64_t value, enabled, running, id, lost;
};

/* Takes one reading, single or of a group. */
struct ep_words ep_read_take(struct ep_cursor *c, uint64_t read_format);
/* Value number index of a reading, the leader's first. False past the last. */
bool ep_read_get(struct ep_words reading, uint64_t read_format, size_t index,
		 struct ep_read_value *out);

#define EP_COMM_SIZE 16

/* One event's unscaled count on one CPU and thread. */
struct ep_count {
	uint32_t evsel; /* Its index. */
	int32_t cpu;	/* -1: wherever the thread ran. */
	int32_t tid;	/* -1: whatever ran on the CPU. */
	char comm[EP_COMM_SIZE];
	uint64_t value, enabled, running; /* Since counting began in this run. */
};

/* All counts at one moment. */
struct ep_counts {
	uint32_t run;
	uint64_t elapsed_ns; /* Since counting began in this run. */
	bool final;	     /* The run's last reading, and not only an interval's. */
	EP_VEC(struct ep_count) values;
};
