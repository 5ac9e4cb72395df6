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

/* The first check says whether anything can be profiled at all: "limited" is by ptrace. */
typedef EP_VEC(struct ep_check) ep_checks;

ep_checks ep_checks_run(const struct ep_system *system);
void ep_checks_free(ep_checks *checks);
void ep_checks_print_text(const ep_checks *checks, FILE *out);
void ep_checks_print_json(const ep_checks *checks, FILE *out);
