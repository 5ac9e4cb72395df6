/* What the feature sections say. A section that is malformed gives what can be read of it. */
#pragma once
#include "format/perfdata/file.h"
#include "lib/symbol/dso/dsos.h"

/* Fills in the recording's header and times, and its events' names, groups, PMUs and formats. */
void ep_perf_read_features(struct ep_perf_file *file);
void ep_perf_pass_build_ids(const struct ep_perf_file *file, struct ep_dsos *dsos);

/* The steps of ep_perf_read_features() that have files of their own: */

void ep_perf_read_topology(const struct ep_perf_file *file);
/* Finds the command and the target in header->recorder_command. */
void ep_perf_read_command_line(struct ep_header *header);
/* Gives tracepoints their formats, and names those that have none. */
void ep_perf_read_tracing_data(const struct ep_perf_file *file);
