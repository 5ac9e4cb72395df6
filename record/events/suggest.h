/* Finds the known name that is nearest to a mistyped one. */
#pragma once
#include "lib/base/vec.h"

struct ep_suggestion {
	const char *typed;
	size_t distance;
	char remedy[256]; /* "did you mean 'NAME'?", or what was given at the start. */
};

struct ep_suggestion ep_suggestion_start(const char *typed, const char *otherwise);
void ep_suggest(struct ep_suggestion *suggestion, const char *known);
void ep_suggest_each(struct ep_suggestion *suggestion, const ep_string_vec *known);
