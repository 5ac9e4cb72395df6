/* What this machine lets this user profile, and how to get the rest. */
#pragma once
#include <stdio.h>

#include "record/events/system.h"

struct ep_check {
	const char *name;
	enum ep_check_state {
		EP_CHECK_OK,
		EP_CHECK_LIMITED,
		EP_CHECK_MISSING,
	} state;
	char *finding;
	char *remedy; /* NULL if there is nothing to gain. */
};

/* The first check says whether anything can be profiled at all. */
typedef EP_VEC(struct ep_check) ep_checkup;

ep_checkup ep_checkup_run(const struct ep_system *system);
void ep_checkup_free(ep_checkup *checkup);
void ep_checkup_print_text(const ep_checkup *checkup, FILE *out);
void ep_checkup_print_json(const ep_checkup *checkup, FILE *out);
