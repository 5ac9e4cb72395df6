/* Tracepoints, as tracefs describes them. Names here are "system:event". */
#pragma once
#include "lib/event/evlist.h"
#include "record/events/system.h"

#define EP_USUAL_TRACEFS "/sys/kernel/tracing"

/* The directory of the systems, which the caller frees. NULL, with the cause and the remedy, if
 * tracefs is not mounted or may not be read. */
char *ep_tracefs_find(const struct ep_system *system, struct ep_error *err);
/* Appends the names that match two globs, in any letter case. */
void ep_tracefs_match(const char *directory, const char *system_glob, const char *event_glob,
		      ep_string_vec *names);
/* Gives the evsel a tracepoint's type, config and format. */
int ep_tracefs_describe(const char *directory, const char *name, struct ep_evsel *evsel,
			struct ep_error *err);
/* Whether it is hit with the registers of user code, so that it works without the kernel. */
bool ep_tracepoint_fires_in_user_mode(const char *name);
/* Appends the fields that a filter may name. */
void ep_tracepoint_fields(const char *format, ep_string_vec *fields);
