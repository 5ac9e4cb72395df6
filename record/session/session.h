/* One `evprof record`, from the settings to the exit status. */
#pragma once
#include "record/process/workload.h"
#include "record/session/settings.h"

/* Returns the status to exit with. If recording could not begin, it fills *err. Later failures are
 * printed here, and leave err->kind 0. */
int ep_record(const struct ep_record_settings *settings, const struct ep_inherited_state *inherited,
	      struct ep_error *err);
