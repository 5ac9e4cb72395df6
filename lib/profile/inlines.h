#pragma once
#include "lib/profile/profile.h"

/* Makes each inlined call a frame of a function, as if the compiler had inlined nothing. */
void ep_profile_expand_inlines(struct ep_profile *profile);
