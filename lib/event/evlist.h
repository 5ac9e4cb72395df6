/* Events, and how a record finds the one that it belongs to. */
#pragma once
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/event/abi.h"
#include "lib/event/measure.h"

#define EP_MAX_ATTR_SIZE 1024
#define EP_MAX_EVENTS 16384
#define EP_NO_POSITION (-1)

/* Stored in files: never renumber. */
enum ep_evsel_flag {
	EP_EVSEL_TRACKING = 1 << 0,	  /* Opened only to carry task and mapping records. */
	EP_EVSEL_KEEP_USER_REGS = 1 << 1, /* Asked for by the user, and not only for unwinding. */
	EP_EVSEL_OFF_CPU = 1 << 2,	  /* Only ep_measure() and the recorder test it. */
	EP_EVSEL_NOT_SUPPORTED = 1 << 3,  /* A counted event that did not open. */
	EP_EVSEL_NOT_PERMITTED = 1 << 4,  /* One that cannot count without privilege. */
	EP_EVSEL_PER_CORE = 1 << 5,	  /* The percore term. */
	EP_EVSEL_PER_PACKAGE = 1 << 6,	  /* sysfs .per-pkg */
	EP_EVSEL_SNAPSHOT = 1 << 7,	  /* sysfs .snapshot */
	EP_EVSEL_TOOL = 1 << 8,		  /* duration_time and its kin: has no descriptor. */
	EP_EVSEL_HYBRID = 1 << 9,	  /* One core PMU's part of a generic event. */
	EP_EVSEL_INTERP_FRAMES = 1 << 10, /* Its samples may end in an interpreter's frames. */
	EP_EVSEL_WAKERS = 1 << 11,	  /* Like EP_EVSEL_OFF_CPU. */
	EP_EVSEL_LABELS = 1 << 12, /* Its raw data are labels; see lib/profile/sample_labels.h. */
};

/* One event. It owns its strings; all but the name may be NULL. */
struct ep_evsel {
	union {
		struct perf_event_attr attr;	      /* As it finally opened. */
		uint8_t attr_bytes[EP_MAX_ATTR_SIZE]; /* attr.size of them; the rest is zero. */
	};
	uint32_t index;	 /* In the evlist. */
	uint32_t leader; /* The index of its group's leader; its own if it has none. */
	uint32_t flags;
	struct ep_measure measure; /* Read it with ep_measure(). */
	bool has_measure;
	char *name;
	char *group_name;
	char *pmu;
	char *unit;
	double scale; /* Counts times this are in `unit`. */
	char *filter;
	char *cgroup;
	char *tracepoint_format; /* The text of tracefs's format file. */
	char *pprof_types;	 /* See format/pprof_types.h. */
	ep_u64_vec ids;		 /* The kernel's ID for each of its descriptors. */
};

/* Zero is empty. Once complete, it may be read from several threads. */
struct ep_evlist {
	EP_VEC(struct ep_evsel *) evsels;
	struct ep_map by_id;
	/* Set by ep_evlist_finish(): */
	int id_pos; /* A sample's ID is this word of its body, counted from 0. */
	int is_pos; /* Any other record's is this word from its end, counted from 1. */
};

int ep_id_pos(uint64_t sample_type);
int ep_is_pos(uint64_t sample_type);

/* Appends an event whose attr is zero but for its size. Its address never changes. */
struct ep_evsel *ep_evlist_add(struct ep_evlist *evlist, const char *name);
/* Appends a copy of an event, IDs included, as its own leader. */
struct ep_evsel *ep_evlist_add_copy(struct ep_evlist *evlist, const struct ep_evsel *original);
void ep_evlist_add_id(struct ep_evlist *evlist, struct ep_evsel *evsel, uint64_t id);
/* Call it once the attrs are final. Fails if their records could not be told apart or parsed. */
int ep_evlist_finish(struct ep_evlist *evlist, struct ep_error *err);
void ep_evlist_free(struct ep_evlist *evlist); /* Leaves it empty and usable. */

/* NULL if no event has the ID. ID 0, and any ID where there is only one event, is the first. */
static inline const struct ep_evsel *ep_evlist_find(const struct ep_evlist *evlist, uint64_t id)
{
	if (evlist->evsels.count == 1 || (!id && evlist->evsels.count))
		return evlist->evsels.items[0];
	return ep_map_get_pointer(&evlist->by_id, id);
}

/* Its own, or else the one that a perf event's attr and flags imply. */
static inline struct ep_measure ep_measure(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	if (evsel->has_measure)
		return evsel->measure;
	if (evsel->flags & EP_EVSEL_OFF_CPU)
		return (struct ep_measure){ EP_UNIT_NANOSECONDS, EP_MEASURE_INTERVAL,
					    EP_PRECISION_EXACT, EP_ACTIVITY_WAITING };
	if (evsel->flags & EP_EVSEL_WAKERS)
		return (struct ep_measure){ EP_UNIT_NANOSECONDS, EP_MEASURE_POINT,
					    EP_PRECISION_EXACT, EP_ACTIVITY_WAKING };
	if (attr->type == PERF_TYPE_SOFTWARE &&
	    (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK))
		return (struct ep_measure){ EP_UNIT_NANOSECONDS };
	bool takes_all = !attr->freq && attr->sample_period == 1;
	return (struct ep_measure){ .precision =
					    takes_all ? EP_PRECISION_EXACT : EP_PRECISION_SAMPLED };
}

static inline void ep_evsel_set_measure(struct ep_evsel *evsel, struct ep_measure measure)
{
	evsel->measure = measure;
	evsel->has_measure = true;
}

/* Other formats know the events of waits only by their names. Returns the flag of one, or 0. */
uint32_t ep_wait_flag_of_name(const char *name);
/* Sets the measure, if the name is such an event's. Without times, a wait is no interval. */
void ep_measure_of_waits(const char *name, bool has_times, struct ep_measure *measure);

/* Its unit in JSON: "ns", "bytes", "count", or the event's own, such as "Joules". */
const char *ep_unit_name(const struct ep_evsel *evsel);
/* What a value is multiplied by to be in the unit that ep_unit_name() gives. */
double ep_value_scale(const struct ep_evsel *evsel);
/* "3.01 s", "-64.0 MiB", "1,234" or "30.15 Joules". The unit is not escaped. */
struct ep_shown ep_show_value(const struct ep_evsel *evsel, int64_t value);

static inline bool ep_evsel_counts_time(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).unit == EP_UNIT_NANOSECONDS;
}

/* Whether its stacks are where threads blocked. A sample may be the sum of several waits. */
static inline bool ep_evsel_is_waiting(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).activity == EP_ACTIVITY_WAITING;
}

/* Whether each of its samples is one wait, with a start and an end. */
static inline bool ep_evsel_has_waits(const struct ep_evsel *evsel)
{
	return ep_evsel_is_waiting(evsel) && ep_measure(evsel).kind == EP_MEASURE_INTERVAL;
}

static inline bool ep_evsel_has_wakers(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).activity == EP_ACTIVITY_WAKING;
}

static inline bool ep_evsel_has_intervals(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).kind == EP_MEASURE_INTERVAL;
}

static inline enum ep_blocks ep_evsel_blocks(const struct ep_evsel *evsel)
{
	return evsel->measure.blocks; /* No attr implies any. */
}

static inline bool ep_evsel_has_blocks(const struct ep_evsel *evsel)
{
	return ep_evsel_blocks(evsel) != EP_BLOCKS_NONE;
}

/* The first such event, or NULL. */
static inline const struct ep_evsel *ep_evlist_find_blocks(const struct ep_evlist *evlist,
							   enum ep_blocks blocks)
{
	ep_vec_for(evsel, &evlist->evsels)
		if (ep_evsel_blocks(*evsel) == blocks)
			return *evsel;
	return NULL;
}

static inline bool ep_evlist_any(const struct ep_evlist *evlist,
				 bool (*test)(const struct ep_evsel *))
{
	ep_vec_for(evsel, &evlist->evsels)
		if (test(*evsel))
			return true;
	return false;
}
