/* Splits an event string into its parts. It knows no names and reads no files.
 *
 *   list   = item {"," item}
 *   item   = event | [WORD] "{" event {"," event} "}" [":" MODIFIERS]
 *   event  = head ["/" [term {"," term}] "/"] [[":"] MODIFIERS]
 *   head   = WORD [":" WORD] | "mem:" ADDRESS ["/" LENGTH] [":" ACCESS]
 *          | "uprobe:" PATH ":" FUNCTION | "kprobe:" FUNCTION
 *   term   = WORD ["=" VALUE]
 */
#pragma once
#include "lib/base/error.h"

#define EP_MAX_EVENT_TEXT (128 * EP_KIB)

/* A piece of the string. */
struct ep_token {
	char *text; /* NULL if the piece is absent. */
	size_t at;
};

struct ep_term_syntax {
	struct ep_token name, value;
};

typedef EP_VEC(struct ep_term_syntax) ep_term_vec;

struct ep_event_syntax {
	struct ep_token whole;
	struct ep_token name;
	struct ep_token qualifier; /* Modifiers or a tracepoint: only the name can tell. */
	struct ep_token address, length, access; /* Of a breakpoint. */
	struct ep_token path, function;		 /* Of a probe. */
	bool has_slashes;
	ep_term_vec terms;
	struct ep_token modifiers;
};

/* An event outside braces is a group of one. */
struct ep_group_syntax {
	bool has_braces;
	struct ep_token name, modifiers;
	EP_VEC(struct ep_event_syntax) events;
};

/* Zero is empty. Free it after a failure too. */
struct ep_syntax {
	const char *text; /* Borrowed. */
	EP_VEC(struct ep_group_syntax) groups;
	ep_term_vec terms;
	ep_string_vec strings; /* Of every token. */
};

/* Fills in groups. */
int ep_syntax_parse(struct ep_syntax *syntax, const char *text, struct ep_error *err);
/* Fills in terms, from what would stand between the slashes. */
int ep_syntax_parse_terms(struct ep_syntax *syntax, const char *text, struct ep_error *err);
void ep_syntax_free(struct ep_syntax *syntax);

/* Puts the place in the string before the error's cause, and returns -1. */
int ep_syntax_locate_error(const struct ep_syntax *syntax, size_t at, struct ep_error *err);
