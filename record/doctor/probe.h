/* Finds out whether events open here, by opening them for counting. */
#pragma once
#include "record/events/events.h"

struct ep_probe {
	const char *event; /* As typed. */
	/* The answer: */
	enum ep_probe_result {
		EP_PROBE_NOT_TRIED,
		EP_PROBE_OPENS,
		EP_PROBE_USER_ONLY, /* It opens with the kernel left out. */
		EP_PROBE_REFUSED,
	} result;
	char *cause, *remedy; /* Of a refusal. The cause does not name the event. */
};

/* Tries each on this process, or on every CPU. */
void ep_probes_run(const struct ep_system *system, struct ep_probe *const *probes, size_t count,
		   bool cpu_wide);
void ep_probe_free(struct ep_probe *probe);
