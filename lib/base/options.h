/* Command lines. One table per group of options drives parsing, --help, and through --describe the
 * manual pages and completions. A module that several commands share exports its own table. */
#pragma once
#include <stdio.h>

#include "lib/base/error.h"

enum ep_exit_status {
	EP_EXIT_OK = 0,
	EP_EXIT_FAILED = 1,
	EP_EXIT_USAGE = 2,
	EP_EXIT_RECOVERED = 3, /* The input is truncated or damaged. */
	EP_EXIT_GATE = 4,
	/* For the commands that pass on another program's status: */
	EP_EXIT_OWN_FAILURE = 125,
	EP_EXIT_CANNOT_EXECUTE = 126,
	EP_EXIT_NOT_FOUND = 127,
};

struct ep_option;

/* Stores text (NULL if no value was given) in the field. Returns 0, or -1 with *err filled. */
typedef int ep_option_setter(void *field, const char *text, const struct ep_option *option,
			     struct ep_error *err);

/* A table ends with a zeroed row. */
struct ep_option {
	char letter;	   /* Or 0. */
	const char *name;  /* Without the dashes. */
	const char *value; /* NULL for a flag, "FILE" for a value, "[MODE]" for an optional one. */
	ep_option_setter *set;
	size_t offset;	  /* Of the field, in the group's struct. */
	const char *help; /* NULL hides the option. */
};

ep_option_setter ep_set_true;	    /* bool */
ep_option_setter ep_set_false;	    /* bool */
ep_option_setter ep_set_counter;    /* unsigned: one more each time */
ep_option_setter ep_set_string;	    /* const char *, pointing into argv */
ep_option_setter ep_set_append;	    /* ep_string_vec: one more item each time */
ep_option_setter ep_set_list;	    /* ep_string_vec: the items between commas */
ep_option_setter ep_set_u64;	    /* uint64_t */
ep_option_setter ep_set_positive;   /* uint64_t, not 0 */
ep_option_setter ep_set_size;	    /* uint64_t bytes */
ep_option_setter ep_set_seconds;    /* uint64_t ns; a bare number is seconds */
ep_option_setter ep_set_millis;	    /* uint64_t ns; a bare number is milliseconds */
ep_option_setter ep_set_percent;    /* double */
ep_option_setter ep_set_confidence; /* double: a percentage from 50 to below 100 */
ep_option_setter ep_set_choice;	    /* int or enum: the word's place in a value like "text|json" */
ep_option_setter ep_set_nothing;    /* Accepted for perf's sake, with nothing to change. */

/* Makes a group of another command's options. Each is checked by its setter as usual, and also kept
 * as a word to run that command with. Hidden options are left out, and so is a name or a letter
 * that an earlier group has. */
struct ep_forwarding {
	size_t words;		   /* The offset of an ep_string_vec, in the command's settings. */
	const char *only, *except; /* Names with spaces between them, or NULL. */
};

/* A list of groups ends with a zeroed row. */
struct ep_option_group {
	const char *title;
	const struct ep_option *options;
	size_t offset; /* Of the group's struct, in the command's settings. */
	const struct ep_forwarding *forwarding; /* NULL unless they are another command's. */
};

struct ep_command {
	const char *name;
	const char *usage;	 /* What follows "evprof NAME"; several forms on several lines. */
	const char *description; /* One paragraph per line. */
	const char *examples;	 /* One command line per line. */
	const struct ep_option_group *groups;
	bool runs_program; /* Options end at the first plain argument, and wrong usage exits 125. */
};

struct ep_command_option {
	struct ep_option option;
	const struct ep_option_group *group;
};

typedef EP_VEC(struct ep_command_option) ep_command_options;

/* The options that the command takes, in order. The caller frees the vector. */
ep_command_options ep_command_list_options(const struct ep_command *command);
/* Sets the process up for text, and parses argv into settings. Returns the index of the first
 * plain argument, all of which it has moved to the end. Exits after --help, --version or an error.
 */
int ep_command_parse(const struct ep_command *command, int argc, char **argv, void *settings);
/* Prints the error and returns the exit status that goes with it. */
int ep_command_fail(const struct ep_command *command, const struct ep_error *err);
void ep_command_help(const struct ep_command *command, FILE *out);
/* `evprof NAME --describe`: the same for tools/manual and tools/completion. Each line is one of
 * these, with tabs between its fields and "-" for a field that is absent:
 *
 *     usage FORM    text PARAGRAPH    group TITLE    example LINE    runs-program
 *     option -LETTER --NAME VALUE HELP */
void ep_command_describe(const struct ep_command *command, FILE *out);
