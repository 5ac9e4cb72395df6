/* What the packer and the unpacker agree on: the columns of a block of packed samples. */
#pragma once
#include "lib/event/sample.h"

#define EP_MAX_BLOCK_SAMPLES 65536
#define EP_MAX_COLUMN_WORDS 8192 /* In one array of one sample: no record holds more. */

/* Stored in files: never renumber. */
enum ep_column {
	EP_COLUMN_CONTEXTS = 1,
	EP_COLUMN_CONTEXT,
	EP_COLUMN_STACK,
	EP_COLUMN_PERIOD,
	EP_COLUMN_TIME_LOW,
	EP_COLUMN_TIME_HIGH,
	EP_COLUMN_IP,
	EP_COLUMN_RECORD_PLACES,
	EP_COLUMN_RECORDS,
	EP_COLUMN_BRANCH_FRAMES,
	EP_COLUMN_FIRST_OPTIONAL, /* Then one for each of ep_optional_fields. */
};

/* The fields that are there only if the sample's `fields` has their bit. */
struct ep_optional_field {
	uint64_t bit;
	enum ep_field_shape {
		EP_FIELD_NUMBER,
		EP_FIELD_WORDS,
		EP_FIELD_BRANCHES,
		EP_FIELD_BYTES,
	} shape;
	size_t offset; /* In struct ep_sample. */
};

#define EP_OPTIONAL_FIELDS 18
#define EP_COLUMN_COUNT (EP_COLUMN_FIRST_OPTIONAL + EP_OPTIONAL_FIELDS) /* In a block of sums. */
#define EP_COLUMNS (EP_COLUMN_COUNT + 1)
#define EP_OPTIONAL_BITS                                                              \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC |          \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |       \
	 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_READ | \
	 PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR |   \
	 PERF_SAMPLE_RAW | PERF_SAMPLE_AUX)

extern const struct ep_optional_field ep_optional_fields[EP_OPTIONAL_FIELDS];

/* What many samples of a block share. Each is stored as differences from the one before. */
enum ep_context_part {
	EP_CONTEXT_ID,
	EP_CONTEXT_STREAM_ID,
	EP_CONTEXT_FIELDS,
	EP_CONTEXT_MISC,
	EP_CONTEXT_PID,
	EP_CONTEXT_TID,
	EP_CONTEXT_CPU,
	EP_CONTEXT_LANE,
	EP_CONTEXT_STEP, /* The time expected between two samples of the lane. */
	EP_CONTEXT_PARTS,
};

/* The samples of one descriptor resemble each other, so values are differences within a lane. */
struct ep_lane {
	uint64_t time, period;
	ep_u64_vec *last; /* By optional field; NULL until one is used. */
};

typedef EP_VEC(struct ep_lane) ep_lanes;

/* The lane's last values of a field, extended with zeros to at least count. */
uint64_t *ep_lane_last(struct ep_lane *lane, size_t field, size_t count);
void ep_lanes_clear(ep_lanes *lanes);
