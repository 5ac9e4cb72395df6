/* Says whether a recording is sound, and whether it is good enough. */
#pragma once
#include <stdio.h>

#include "format/inputs.h"
#include "lib/profile/profile.h"

/* Percentages; negative where no gate is set. */
struct ep_gates {
	double min_complete_stacks, min_named, max_lost, min_sampled;
};

#define EP_NO_GATES ((struct ep_gates){ -1, -1, -1, -1 })

/* Prints the verdict on the profile's first file. False if a gate failed. */
bool ep_verify_print(const struct ep_profile *profile, const struct ep_gates *gates, bool as_json,
		     FILE *out);
