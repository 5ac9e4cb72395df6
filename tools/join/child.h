/* Runs one of evprof's own commands, or another program. */
#pragma once
#include <sys/types.h>

#include "lib/base/options.h"

struct ep_child {
	const char *command;   /* One of evprof's, or a program's whole path. */
	ep_string_vec words;   /* Its arguments. */
	const char *directory; /* To run it in; may be NULL. */
	int out, errors;       /* Its stdout and stderr. */
	int in;		       /* Its stdin; 0 for an empty one. */
	bool keeps_stdin;      /* In place of that empty one. */
	bool ends_with_parent;
};

void ep_child_add(struct ep_child *child, const char *word);
void ep_child_add_all(struct ep_child *child, const ep_string_vec *words);
/* Frees the words. Returns its pid, or -1. */
pid_t ep_child_start(struct ep_child *child, struct ep_error *err);
/* Passes the last interrupt on to it, unless it got that too. */
void ep_child_interrupt(pid_t pid);
/* Passes interrupts on to it. Returns its exit status, or 128 + a signal. */
int ep_child_wait(pid_t pid);
/* Both. */
int ep_child_run(struct ep_child *child, struct ep_error *err);

/* From now on, Ctrl-C, SIGTERM and SIGHUP do not end this program. */
void ep_catch_interrupts(void);
/* The last of those signals that came, or 0. */
int ep_interrupt(void);
