/* What a recording says about itself, whatever format it came in. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/event/sample.h"

struct ep_cpu {
	int32_t cpu, core, die, socket, node; /* -1 if unknown. */
};

#define EP_MAX_CLOCK_STEPS 1024

/* From this time on, the time of day is so much later than the header's start implies: the clock
 * was set, or the machine was suspended. */
struct ep_clock_step {
	uint64_t time;
	int64_t offset_ns;
};

/* Owns its strings, which are NULL if unknown. Numbers are 0 if unknown. */
struct ep_header {
	char *recorder;			/* "evprof 0.1.0", "perf 6.1.187" */
	ep_string_vec recorder_command; /* How the recorder was called. */
	ep_string_vec command;		/* What it ran; empty if it attached. */
	char *typed_command; /* The same as one line, if variables in it were then expanded. */
	char *target;	     /* What it attached to: "pid 12", "all CPUs". */
	char *sampler;	     /* Read it with ep_header_sampler(). */
	char *hostname, *kernel_release, *machine, *cpu_model;
	uint64_t memory_bytes;
	uint64_t max_callchain;	   /* kernel.perf_event_max_stack */
	uint64_t big_endian;	   /* 1 if tracepoint data is. Everything else is little-endian. */
	uint64_t started_wall_ns;  /* Since the epoch, */
	uint64_t started_clock_ns; /* and the same moment by the samples' clock, which the attrs
				      name. */
	EP_VEC(struct ep_clock_step) clock_steps; /* In order. */
	uint64_t series;	    /* With --switch-output: the first file's started_wall_ns. */
	uint64_t counts_only;	    /* 1 if `stat` made it. */
	uint64_t interval_ns;	    /* stat -I */
	char *aggregation;	    /* stat's: "cpu", "thread", "core", "die", "socket", "node". */
	EP_VEC(struct ep_cpu) cpus; /* Those online. */
	ep_string_vec notes;	    /* The recorder's fallbacks, as it said them. */
	ep_string_vec labels;	    /* See labels.h. */
};

void ep_header_free(struct ep_header *header);
/* Appends the command as one would type it in a shell, escaped. */
void ep_header_show_command(ep_buffer *out, const struct ep_header *header);

static inline bool ep_follows_other_files(const struct ep_header *header)
{
	return header->series && header->series != header->started_wall_ns;
}

static inline bool ep_has_time_of_day(const struct ep_header *header)
{
	return header->started_wall_ns && header->started_clock_ns;
}

/* From the samples' clock to nanoseconds since the Unix epoch. */
uint64_t ep_instant_of(const struct ep_header *header, uint64_t time);

/* Where the numbers came from: "perf", "ptrace", or for counts "accounting". */
static inline const char *ep_header_sampler(const struct ep_header *header)
{
	return header->sampler ? header->sampler : "perf";
}

/* How one run of the command ended. A file has several after --repeat. */
struct ep_run {
	bool ended;	 /* If not, nothing below is known. */
	bool has_status; /* False if the recorder attached, or stopped before the command did. */
	int exit_status; /* 128 + the signal, if one ended it. */
	uint64_t wall_ns, user_ns, system_ns, peak_memory_bytes;
	/* CPU time, and how much of it the first event's samples stand for. 0 if they cannot tell.
	 */
	uint64_t used_ns, sampled_ns;
	bool goes_on; /* It was only cut, and the next file has more of it. */
	bool lacks_start,
		has_gap;      /* Files of --switch-output are missing: the first, or later ones. */
	uint64_t duration_ns; /* The --duration that ended its recording, or 0. */
	/* In a file that was merged from others; the recording owns them: */
	struct ep_header *origin; /* That of the file that it came from. */
	ep_u32_vec events;	  /* The indexes of those that it recorded. Empty for all. */
	/* These are not stored: */
	bool filtered_out; /* By --labels. */
	bool is_left_out;  /* Of a comparison, as it failed. */
};

static inline bool ep_run_has_failed(const struct ep_run *run)
{
	return run->has_status && run->exit_status;
}

bool ep_run_has_event(const struct ep_run *run, uint32_t evsel);
void ep_run_free(struct ep_run *run);

struct ep_event_totals {
	uint64_t samples;
	int64_t period;
	uint64_t lost; /* By the kernel or by the recorder. */
	uint64_t throttles;
	uint64_t unread; /* Samples in blocks that lay outside the windows. */
};

static inline void ep_totals_add(struct ep_event_totals *totals, const struct ep_sample *sample)
{
	totals->samples = ep_add_saturating(totals->samples, ep_sample_count(sample));
	totals->period = ep_add_signed(totals->period, sample->period);
}

enum ep_file_state {
	EP_FILE_COMPLETE,
	EP_FILE_TRUNCATED,
	EP_FILE_DAMAGED,
};

const char *ep_file_state_name(enum ep_file_state state);

/* A part of the file that could not be used. */
struct ep_damage {
	uint64_t offset, size;
	uint64_t from_time, to_time; /* The samples that it may have held. to_time 0: to the end. */
	bool holds_samples;	     /* False if it is known to have held none. */
	char what[120];
};

/* A time that was chosen with --time, by the samples' clock. Both ends are included. */
struct ep_window {
	uint64_t first, last;
	uint32_t first_run, last_run;
	bool is_time_of_day; /* It was chosen as such. */
};

typedef EP_VEC(struct ep_window) ep_windows; /* None stands for all the time. */

static inline bool ep_window_has_run(const struct ep_window *window, uint32_t run)
{
	return run >= window->first_run && run <= window->last_run;
}

bool ep_windows_contain(const ep_windows *windows, uint64_t time, uint32_t run);
/* How much of the time from `start` up to `end` lies in them. */
uint64_t ep_windows_length(const ep_windows *windows, uint64_t start, uint64_t end, uint32_t run);
bool ep_windows_overlap(const ep_windows *windows, uint64_t first, uint64_t last);

/* `totals` grows as the file is read. Look at `state`, `damage` and the skipped counts only before
 * the first item or after the last. All else is known once the file is open. */
struct ep_recording {
	const char *format; /* "evp", "perf.data", "pprof" or "folded" */
	unsigned version;
	uint64_t size;
	size_t files, files_read; /* If it is a series of several; otherwise 0. */
	uint64_t blocks;	  /* evp: how many have a sound header. */
	bool verbatim; /* It holds kernel records, so stacks and names need the binaries. */
	struct ep_header header;
	struct ep_evlist evlist;
	EP_VEC(struct ep_run) runs;	       /* At least one. */
	EP_VEC(struct ep_event_totals) totals; /* By event: what has been read so far. */
	uint64_t first_time, last_time;	       /* Of the samples; 0 until known. */
	uint64_t start_time, end_time;	       /* Its time axis; see ep_reader_find_span(). */
	ep_windows windows;
	_Atomic enum ep_file_state state; /* A thread that reads ahead may worsen it at any time. */
	EP_VEC(struct ep_damage) damage;
	/* What a file that this one was converted from lacked. It does not make this one unsound.
	 */
	enum ep_file_state source_state;
	uint64_t missing_samples; /* In damaged blocks, where the file's own totals tell. */
	uint64_t skipped_records; /* Of unknown types, malformed, or of no event. */
	uint64_t skipped_blocks;  /* Of unknown, ignorable types. */
	uint64_t skipped_aux_bytes;
};

/* Notes the damage, and worsens the state to at least `state`. */
void ep_recording_add_damage(struct ep_recording *recording, enum ep_file_state state,
			     struct ep_damage damage, const char *what_format, ...) EP_PRINTF(4);
/* The host, start and labels of one of its runs. */
static inline const struct ep_header *ep_run_header(const struct ep_recording *recording,
						    size_t run)
{
	const struct ep_header *origin =
		run < recording->runs.count ? recording->runs.items[run].origin : NULL;
	return origin ? origin : &recording->header;
}

/* Whether it is one run, which lasted exactly until then. */
bool ep_recording_ends_at(const struct ep_recording *recording, uint64_t time);
/* The part of the time from first to last that its windows span, or all of it if they miss it. */
struct ep_window ep_recording_narrow(const struct ep_recording *recording, uint64_t first,
				     uint64_t last);
/* Whether any run has a label. */
bool ep_recording_has_labels(const struct ep_recording *recording);
/* Gives every run these labels. */
void ep_recording_add_labels(struct ep_recording *recording, const ep_string_vec *labels);
/* The sum of its runs' used_ns and sampled_ns. */
struct ep_run ep_recording_cpu_time(const struct ep_recording *recording);
void ep_recording_free(struct ep_recording *recording);
