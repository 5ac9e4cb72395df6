#pragma once
#include "format/export.h"

#define EP_PPROF_SORT "comm,pid,tid,run,labels"

/* Writes pprof's protocol buffer, which the caller gzips. */
int ep_export_pprof(struct ep_export *job, struct ep_error *err);
