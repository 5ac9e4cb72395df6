/* Joins the events of a profile that measure the same thing. */
#pragma once
#include "lib/profile/profile.h"

/* Makes one event of those that are one event on several kinds of core, such as cpu_core/cycles/
 * and cpu_atom/cycles/. Unless `always`, only where two of them have samples. */
void ep_profile_join_kinds_of_core(struct ep_profile *profile, bool always);
/* Makes one event of those that differ only in their scale, as folded stacks with and without
 * decimals do. Gives each event the least precision that any file has for it. */
void ep_profile_reconcile_measures(struct ep_profile *profile);
