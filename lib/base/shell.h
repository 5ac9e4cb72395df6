/* Splits one plain command into words, as a shell would. Where it begins with an assignment, the
 * first word is "env". */
#pragma once
#include "lib/base/error.h"

/* Replaces variables, ~ and patterns, but runs nothing. */
int ep_shell_expand(ep_string_vec *words, const char *line, struct ep_error *err);
/* Leaves those as they were typed, so the words hold no value of a variable. */
void ep_shell_split(ep_string_vec *words, const char *line);
