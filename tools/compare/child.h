/* Runs one of evprof's own commands. */
#pragma once
#include "lib/base/error.h"

struct ep_child {
	const char *command;
	ep_string_vec words;   /* Its arguments. */
	const char *directory; /* To run it in; may be NULL. */
	int out, errors;       /* Its stdout and stderr. Its stdin is empty. */
};

void ep_child_add(struct ep_child *child, const char *word);
void ep_child_add_all(struct ep_child *child, const ep_string_vec *words);
/* Waits for it, and frees the words. Returns its exit status, 128 + a signal, or -1. */
int ep_child_run(struct ep_child *child, struct ep_error *err);

/* From now on, Ctrl-C, SIGTERM and SIGHUP do not end this program. */
void ep_catch_interrupts(void);
/* The last of those signals that came, or 0. */
int ep_interrupt(void);
