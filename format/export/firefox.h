#pragma once
#include "format/export.h"

/* Writes the Firefox Profiler's processed format: one of its threads for each thread and event. */
int ep_export_firefox(struct ep_export *job, struct ep_error *err);
