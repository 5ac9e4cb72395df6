/* The main thread's work during one run: drains the sources, keeps the time, and reads signals,
 * until there is a reason to stop. */
#pragma once
#include "record/process/signals.h"
#include "record/process/workload.h"
#include "record/session/settings.h"
#include "record/source/sources.h"
#include "record/store/worker.h"

enum ep_stop_reason {
	EP_STOP_NOT_YET,
	EP_STOP_COMMAND_ENDED,
	EP_STOP_TARGET_ENDED,
	EP_STOP_SIGNAL,
	EP_STOP_DURATION,
	EP_STOP_FULL,
	EP_STOP_FAILURE, /* The worker's, or else the one in *err. */
};

/* All borrowed. */
struct ep_watch {
	const struct ep_record_settings *settings;
	const struct ep_target *target;
	struct ep_sources *sources;
	struct ep_workload *workload; /* Its pid is 0 if there is none. */
	struct ep_signals *signals;
	struct ep_worker *worker;
	struct ep_map_requests *map_requests;
	struct ep_notes *notes;
	clockid_t clock; /* The samples'. */
};

/* Enables what should run from the start. Call it before the command is let go. */
int ep_watch_begin(const struct ep_watch *watch, struct ep_error *err);
/* Returns with the events disabled, and the end of the run queued for the worker. */
enum ep_stop_reason ep_watch(const struct ep_watch *watch, struct ep_run *run,
			     struct ep_error *err);
