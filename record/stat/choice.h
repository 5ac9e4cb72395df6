/* The events that `stat` counts: those of -e or the usual ones, and what -d and -T add. */
#pragma once
#include "record/stat/settings.h"

/* Borrows both. NULL on failure. */
struct ep_events *ep_stat_choose_events(const struct ep_stat_settings *settings,
					struct ep_notes *notes, struct ep_error *err);
