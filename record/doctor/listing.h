/* The events that this machine has names for, and whether each opens. */
#pragma once
#include <stdio.h>

#include "record/doctor/probe.h"

/* Tracepoints and vendors' events run to thousands, and closing a tracepoint makes the kernel wait
 * for tens of milliseconds. So more of one kind are not tried. */
#define EP_MAX_TRIED_OF_MANY 16

enum ep_event_kind {
	EP_KIND_HARDWARE,
	EP_KIND_CACHE,
	EP_KIND_SOFTWARE,
	EP_KIND_TOOL,
	EP_KIND_PMU,
	EP_KIND_VENDOR,
	EP_KIND_BREAKPOINT,
	EP_KIND_TRACEPOINT,
	EP_EVENT_KINDS,
};

const char *ep_event_kind_name(enum ep_event_kind kind);

struct ep_listed_event {
	enum ep_event_kind kind;
	char *name;
	const char *alias; /* Or NULL. */
	char *detail;	   /* What sysfs or its vendor says of it, or NULL. */
	struct ep_probe probe;
};

struct ep_event_list {
	EP_VEC(struct ep_listed_event) events; /* By kind. */
	bool is_everything;		       /* No pattern chose them. */
	struct ep_error tracefs;	       /* Its kind is set if tracepoints cannot be read. */
};

/* A pattern is a kind, a glob or part of a name, in any letter case. patterns ends with NULL, and
 * none means all. Fails if nothing matches. */
int ep_event_list_make(struct ep_event_list *listing, const struct ep_system *system,
		       char *const *patterns, struct ep_error *err);
void ep_event_list_try(struct ep_event_list *listing, const struct ep_system *system);
void ep_event_list_free(struct ep_event_list *listing);

/* listing_print.c */
void ep_event_list_print_text(const struct ep_event_list *listing, FILE *out);
void ep_event_list_print_json(const struct ep_event_list *listing, FILE *out);
void ep_event_list_print_names(const struct ep_event_list *listing, FILE *out);
