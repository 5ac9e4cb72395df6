#pragma once
#include "format/export.h"

/* Writes pprof's protocol buffer, which the caller gzips. */
int ep_export_pprof(struct ep_export *job, struct ep_error *err);
