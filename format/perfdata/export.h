/* Writes any recording as a perf.data file that perf 6.1 reads, with its stacks as callchains. */
#pragma once
#include "format/export.h"

/* Uses the file layout where job->out can seek, and the pipe layout elsewhere. */
int ep_export_perfdata(struct ep_export *job, struct ep_error *err);
