/* On a hybrid CPU, one event is opened once for each kind of core: cpu_core/cycles/u and
 * cpu_atom/cycles/u. */
#pragma once
#include "lib/event/evlist.h"

/* The kind of core, or NULL if the event is not one kind's. The caller frees it. */
char *ep_evsel_core_pmu(const struct ep_evsel *evsel);
/* "cycles:u" for either of those. */
EP_ALLOCATES char *ep_evsel_name_without_pmu(const struct ep_evsel *evsel);
