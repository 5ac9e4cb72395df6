#pragma once
#include "lib/profile/profile.h"

/* Makes each inlined call a frame of a function, as if the compiler had inlined nothing. With
 * `only`, it does so just for the functions that have those names. */
void ep_profile_expand_inlines(struct ep_profile *profile, const struct ep_pool *only);
