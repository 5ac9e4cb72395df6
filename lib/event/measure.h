/* What an event's numbers mean. All code after the reader asks this, and never which feature or
 * tool made the event. The enums are stored in files: never renumber. */
#pragma once
#include "lib/base/number.h"

enum ep_unit {
	EP_UNIT_COUNT, /* Of the event itself. The evsel's scale and unit may say more. */
	EP_UNIT_NANOSECONDS,
	EP_UNIT_BYTES,
};

enum ep_measure_kind {
	EP_MEASURE_POINT,    /* A moment, such as a sample. */
	EP_MEASURE_INTERVAL, /* It ends at its time, and its value is its length. */
	EP_MEASURE_CHANGE,   /* A rise or fall of a level, such as the memory in use. */
};

enum ep_precision {
	EP_PRECISION_SAMPLED, /* An estimate, whose error follows from the number of samples. */
	EP_PRECISION_EXACT,
	EP_PRECISION_UNKNOWN, /* The number of samples says nothing about the error. */
};

/* What the thread was doing. */
enum ep_activity {
	EP_ACTIVITY_WORKING,
	EP_ACTIVITY_WAITING,
	/* Ending the wait of the thread in the sample's addr. The value repeats that wait's. */
	EP_ACTIVITY_WAKING,
};

/* Which of a heap's blocks the samples are. Each has the block's size as its `weight` field, and as
 * its value the bytes that it stands for. */
enum ep_blocks {
	EP_BLOCKS_NONE,
	EP_BLOCKS_ALLOCATED,
	EP_BLOCKS_AT_PEAK,
	EP_BLOCKS_LIVE,
};

struct ep_measure {
	enum ep_unit unit;
	enum ep_measure_kind kind;
	enum ep_precision precision;
	enum ep_activity activity;
	bool losses_unknown; /* Its source does not tell of lost samples or cut stacks. */
	enum ep_blocks blocks;
};

/* Their names in JSON. */
const char *ep_measure_kind_name(enum ep_measure_kind kind);
const char *ep_precision_name(enum ep_precision precision);
