/* One row for each sample, in time order. */
#pragma once
#include "format/export.h"

int ep_export_csv(struct ep_export *job, struct ep_error *err);
int ep_export_json_lines(struct ep_export *job, struct ep_error *err);
