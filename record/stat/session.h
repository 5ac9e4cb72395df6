/* `stat` and `stat record` from start to end: every run, and then the results. */
#pragma once
#include "record/process/workload.h"
#include "record/stat/settings.h"

/* Returns the status to exit with. Fills *err if nothing was counted; later failures it says
 * itself.
 */
int ep_stat(const struct ep_stat_settings *settings, const struct ep_inherited_state *inherited,
	    struct ep_error *err);
