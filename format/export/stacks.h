#pragma once
#include "format/export.h"

#define EP_STACKS_SORT "run,comm"

/* JSON Lines for a query engine: one row for each run, event, command and distinct stack. */
int ep_export_stacks(struct ep_export *job, struct ep_error *err);
