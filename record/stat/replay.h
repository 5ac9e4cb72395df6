/* `stat report`: prints stored counts. */
#pragma once
#include "record/stat/settings.h"

/* Returns 0, EP_EXIT_RECOVERED after saying why, or -1 with *err filled. */
int ep_stat_replay(const struct ep_stat_settings *settings, struct ep_error *err);
