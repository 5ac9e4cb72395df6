#pragma once
#include "format/export.h"

/* Writes speedscope's JSON: one sampled profile for each thread and event. */
int ep_export_speedscope(struct ep_export *job, struct ep_error *err);
