/* The events of a profile from a hybrid CPU. */
#pragma once
#include "lib/profile/profile.h"

/* Makes one event of those that are one event on several kinds of core, such as cpu_core/cycles/
 * and cpu_atom/cycles/. Unless `always`, only where two of them have samples. */
void ep_profile_join_kinds_of_core(struct ep_profile *profile, bool always);
