/* A recording's facts, as `info` shows them. */
#pragma once
#include "format/json.h"
#include "lib/base/terminal.h"
#include "lib/profile/profile.h"

/* Both describe the profile's first file. */
json_t *ep_facts_json(const struct ep_profile *profile);
void ep_facts_print(const struct ep_profile *profile, const struct ep_terminal *terminal,
		    FILE *out);

/* Its name, samples, period, losses and quality: the start of an event in every JSON output. */
json_t *ep_event_json(const struct ep_profile_event *event);
/* Adds "stacks" and "unnamed_samples". */
void ep_quality_to_json(json_t *object, const struct ep_quality *quality);

/* Appends the ID in hexadecimal. */
void ep_object_id_show(ep_buffer *out, const struct ep_object_id *id);
