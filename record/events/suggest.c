#include "record/events/suggest.h"

#include <stdio.h>

#include "lib/base/text.h"

#define MAX_EDITS 6

struct ep_suggestion ep_suggestion_start(const char *typed, const char *otherwise)
{
	struct ep_suggestion suggestion = { typed, EP_MIN(strlen(typed) / 3 + 2, MAX_EDITS) };
	snprintf(suggestion.remedy, sizeof(suggestion.remedy), "%s", otherwise);
	return suggestion;
}

void ep_suggest(struct ep_suggestion *suggestion, const char *known)
{
	if (strlen(suggestion->typed) > strlen(known) + MAX_EDITS)
		return;
	size_t distance = ep_text_distance(suggestion->typed, known);
	if (distance >= suggestion->distance)
		return;
	suggestion->distance = distance;
	snprintf(suggestion->remedy, sizeof(suggestion->remedy), "did you mean '%s'?", known);
}

void ep_suggest_each(struct ep_suggestion *suggestion, const ep_string_vec *known)
{
	ep_vec_for(name, known)
		ep_suggest(suggestion, *name);
}
