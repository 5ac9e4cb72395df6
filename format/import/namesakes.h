/* perf prints a function without its parameters, so only its start tells it from an overload. */
#pragma once
#include "lib/profile/catalog.h"

/* Gives its address as its parameters to each function of a binary that shares its name and source
 * file with one that starts elsewhere. A start of 0 is unknown. */
void ep_tell_namesakes_apart(struct ep_catalog *catalog);
