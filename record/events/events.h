/* From what the user typed to open descriptors: parse, configure, open. Shared by `record`, `stat`
 * and `list`. */
#pragma once
#include "lib/event/evlist.h"
#include "record/events/system.h"
#include "record/process/target.h"

/* Not 1000, which would keep step with timers. */
#define EP_DEFAULT_FREQUENCY 999
#define EP_MAX_DUMP_SIZE 65528

struct ep_event_argument {
	enum {
		EP_ARGUMENT_EVENTS,
		EP_ARGUMENT_FILTER,
		EP_ARGUMENT_EXCLUDE_SELF,
		EP_ARGUMENT_CGROUPS
	} kind;
	const char *text;
};

/* Zero is empty. */
struct ep_event_options {
	EP_VEC(struct ep_event_argument) arguments; /* -e, --filter and -G, whose order matters. */
	bool all_user, all_kernel;
	unsigned verbose;		/* -v: print each attr that is tried. */
	const struct ep_system *system; /* NULL for this machine. */
};

extern const struct ep_option ep_event_option_table[];
void ep_event_options_free(struct ep_event_options *options);

enum ep_call_graph {
	EP_CALL_GRAPH_DEFAULT, /* dwarf, but none for events that are sampled by hit count. */
	EP_CALL_GRAPH_NONE,
	EP_CALL_GRAPH_FP,
	EP_CALL_GRAPH_DWARF,
	EP_CALL_GRAPH_LBR,
};

/* What `record` asks of every event. Zero is the default. */
struct ep_sampling_options {
	/* The recorder reads or sets these: */
	enum ep_call_graph call_graph;
	uint32_t dump_size;	    /* As the user chose it; else 0. */
	uint32_t default_dump_size; /* For events with no size of their own; 0 for the largest. */
	uint32_t burst_dump_size;   /* The same, for those sampled by hit count. */
	uint32_t wakeup_bytes;	    /* Each ring's watermark; 0 for the kernel's. */
	bool overwrite;		    /* write_backward, for all but a tracking event. */
	bool start_disabled;	    /* -D: no enable_on_exec, but for a tracking event. */
	bool off_cpu;		    /* Adds what ep_events_off_cpu() describes. */
	bool wakers, argv;
	struct ep_heap_choice {
		bool is_wanted, takes_all;
		uint32_t interval;  /* The mean bytes between samples; 0 to adapt. */
		uint64_t registers; /* Those that its samples have. */
	} heap;			    /* Adds the events that have blocks. */
	bool no_buffering;
	bool cpu_copies; /* See enum ep_descriptor_use. */
	/* The rest is set by ep_sampling_option_table. */
	uint64_t frequency, period; /* A frequency of UINT64_MAX is the highest allowed. */
	bool strict_frequency;
	uint16_t max_stack;
	uint64_t fields; /* More bits for sample_type. */
	uint64_t branch_filter;
	uint64_t interrupt_registers, user_registers;
	bool user_callchains, kernel_callchains;
	bool thread_counts, running_time;
	bool switch_events, namespaces, no_bpf_event;
	struct ep_clock_choice {
		bool chosen;
		clockid_t id;
	} clock;
};

/* -F, -c, -g, --call-graph, and the options that add sample fields and records. */
extern const struct ep_option ep_sampling_option_table[];

enum ep_descriptor_use {
	EP_DESCRIPTOR_STEADY,
	EP_DESCRIPTOR_REPLACEABLE, /* Disabled while the CPU copies sample. */
	EP_DESCRIPTOR_CPU_COPY,
	/* Where there are no CPU copies, the first event has these, which follow its tasks: */
	EP_DESCRIPTOR_SWITCHES,	 /* It reports only their context switches. */
	EP_DESCRIPTOR_FAST_COPY, /* It samples faster, and starts disabled. */
};

struct ep_descriptor {
	int fd;
	struct ep_evsel *evsel;
	int cpu;   /* -1 for any. */
	pid_t tid; /* -1 for any. */
	uint64_t id;
	enum ep_descriptor_use use;
	bool is_enabled; /* By the recorder. */
	/* See ep_events_reopen_cpu(): */
	uint64_t known_id; /* What stands for its ID in the evlist; 0 if that has its own. */
	bool has_ended, is_replacement;
};

typedef EP_VEC(struct ep_descriptor) ep_descriptor_vec;

struct ep_events; /* Owns the evlist and the descriptors. */

/* default_events is used if there is no -e. Borrows options and notes. NULL on failure. */
struct ep_events *ep_events_parse(const struct ep_event_options *options,
				  const char *default_events, struct ep_notes *notes,
				  struct ep_error *err);
void ep_events_free(struct ep_events *events); /* Accepts NULL. */
/* Appends more events, in the last one's cgroup, before they are configured. After a failure the
 * list is as it was. */
int ep_events_add(struct ep_events *events, const char *text, struct ep_error *err);
/* Makes one group of them all, before they are configured. */
int ep_events_join_in_group(struct ep_events *events, struct ep_error *err);
bool ep_events_have_cgroup(const struct ep_events *events);
/* Whether it is cpu-clock or task-clock, on user code, and asks for no more than a rate and stacks.
 */
bool ep_events_is_plain_clock(const struct ep_events *events, const struct ep_evsel *evsel);

/* If there was no -e, hardware events ask for the most precision, and keep their names. */
void ep_events_make_defaults_precise(struct ep_events *events);

/* Sets each attr for sampling. Every event gets IDENTIFIER, sample_id_all, FORMAT_LOST, and
 * CLOCK_MONOTONIC unless -k says otherwise. One event per ring carries the task and mapping
 * records: the first, or where that cannot (it starts late, overwrites, or does not cover every CPU
 * and task) an added one flagged EP_EVSEL_TRACKING. May be called again after ep_events_close(), as
 * when the rings turn out smaller than hoped. */
int ep_events_configure_sampling(struct ep_events *events,
				 const struct ep_sampling_options *options,
				 const struct ep_target *target, struct ep_error *err);

/* Sets each attr for counting. A read() gives the times enabled and running and the ID; on the
 * leader of a group it gives every member that opened (FORMAT_GROUP). Tasks are counted on any CPU
 * (cpu -1) unless -C chose some, and an uncore PMU on its own CPUs whatever the target. The clocks
 * get the unit "msec". With start_disabled, a command's exec starts nothing.
 *
 * An event that does not open is then no failure: it has no descriptor, and is flagged
 * EP_EVSEL_NOT_SUPPORTED or EP_EVSEL_NOT_PERMITTED. Opening may change who leads a group. */
void ep_events_configure_counting(struct ep_events *events, const struct ep_target *target,
				  bool start_disabled);
/* Why an event was flagged so; NULL if it was not. */
const struct ep_error *ep_events_refusal(const struct ep_events *events,
					 const struct ep_evsel *evsel);

/* Opens every event on the target, falling back where it may and noting each fallback, applies the
 * filters, and finishes the evlist. Events start disabled; for a command they start at its exec.
 * Threads that have gone are skipped. Called again, it opens only the target's new threads; after
 * ep_events_close(), all of them, with the attrs that worked. IDs accumulate in the evlist. */
int ep_events_open(struct ep_events *events, const struct ep_target *target, struct ep_error *err);
void ep_events_close(struct ep_events *events);

struct ep_evlist *ep_events_evlist(struct ep_events *events);
const ep_descriptor_vec *ep_events_descriptors(const struct ep_events *events);

enum ep_event_selection {
	EP_ALL_EVENTS,
	EP_TRACKING_EVENTS, /* The one that carries the task and mapping records. */
	EP_EVENTS_NOT_STARTED_BY_EXEC,
};

int ep_events_enable(struct ep_events *events, enum ep_event_selection which, struct ep_error *err);
void ep_events_disable(struct ep_events *events);
/* With the option cpu_copies, and where it is permitted, a command's clocks and hardware events are
 * also opened on each CPU, disabled. This switches sampling to those copies, or back to the
 * originals. A copy samples every task on its CPU. */
void ep_events_use_cpu_copies(struct ep_events *events, bool use);
void ep_events_enable_use(struct ep_events *events, enum ep_descriptor_use use, bool enable);

/* The CPU time that a sample of a clock or of cycles stands for; 0 for any other event. */
uint64_t ep_evsel_tick_ns(const struct ep_evsel *evsel);
/* The same for its fast copy; 0 if it is too fast to have one. */
uint64_t ep_events_fast_tick_ns(const struct ep_events *events, const struct ep_evsel *evsel);
void ep_events_use_fast_copies(struct ep_events *events, bool use);
/* False if the user left the kernel out, and true even if sampling it was refused. */
bool ep_events_want_kernel(const struct ep_events *events, const struct ep_evsel *evsel);

/* For a CPU that has come online: opens on it, disabled, what was opened on all of model_cpu, which
 * may be itself. The evlist stays as it is. Returns how many descriptors it has appended, or -1
 * with errno set. */
ssize_t ep_events_reopen_cpu(struct ep_events *events, int cpu, int model_cpu);
/* Once those have rings: enables the ones whose models are enabled. */
void ep_events_resume_cpu(struct ep_events *events, int cpu);

/* With off_cpu, some event has attr.context_switch, and the evlist has: */
struct ep_off_cpu_events {
	/* "off-cpu", flagged EP_EVSEL_OFF_CPU, with one made-up ID and no descriptor. */
	const struct ep_evsel *result;
	/* Samples each switch away, with a stack; flagged EP_EVSEL_TRACKING. NULL if not permitted.
	 */
	const struct ep_evsel *switches;
	/* With wakers: the same pair for wake-ups, flagged EP_EVSEL_WAKERS and EP_EVSEL_TRACKING.
	 */
	const struct ep_evsel *wakers, *wakings;
};

struct ep_off_cpu_events ep_events_off_cpu(const struct ep_events *events);
/* For an event that the recorder makes itself, the option that asks for it: "--heap". Else NULL. */
const char *ep_option_that_adds_event(const char *name);
