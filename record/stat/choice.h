/* The events that `stat` counts: those of -e or the usual ones, and what -d and -T add. */
#pragma once
#include "record/stat/settings.h"

/* Whether perf events are refused and the kernel's accounting can stand in. If so, it says so. */
bool ep_stat_must_account(const struct ep_stat_settings *settings, struct ep_notes *notes);
/* Borrows the settings and the notes. NULL on failure. */
struct ep_events *ep_stat_choose_events(const struct ep_stat_settings *settings, bool accounts,
					struct ep_notes *notes, struct ep_error *err);
