/* What each kind of object (binary.c, kernel.c, jit.c) implements, and what it may call. */
#pragma once
#include "lib/event/record.h"
#include "lib/symbol/dso/dso.h"
#include "lib/symbol/dso/shared.h"

/* The calls of dso.h. Any may be NULL, for a kind that has no answer. */
struct ep_dso_ops {
	typeof(ep_dso_address) *address;
	typeof(ep_dso_function) *function;
	typeof(ep_dso_refresh) *refresh;
	typeof(ep_dso_lines) *lines;
	typeof(ep_dso_code) *code;
	typeof(ep_dso_elf) *elf;
	typeof(ep_dso_fde) *fde;
	typeof(ep_dso_debug_fde) *debug_fde;
	struct ep_symtab *(*symtab)(struct ep_dso *dso); /* That ep_dso_function() has read. */
	void (*release)(struct ep_dso *dso);		 /* Closes its descriptors. */
	/* Whether its files change or cannot be found again, so that it should be released last. */
	bool (*needs_descriptors)(const struct ep_dso *dso);
	void (*unmapped)(struct ep_dso *dso); /* Its last reference has gone. */
	/* It outlives a sweep, whose dead objects are marked and not yet freed. */
	void (*trim)(struct ep_dso *dso, bool short_of_memory);
	void (*destroy)(struct ep_dso *dso); /* Frees what it owns, but not itself. */
};

/* The first member of each kind's own struct. */
struct ep_dso {
	struct ep_dso_info info;
	const struct ep_dso_ops *ops;
	struct ep_dsos *set;
	uint32_t references;
	uint64_t kept_until;
	bool sampled; /* Since the last sweep. */
	bool dead;
	struct ep_open_dsos *list; /* The list that it is on while it has descriptors. */
	struct ep_dso *older, *newer;
};

/* Adds a zeroed object of `size` bytes to the set. Copies the strings of info. */
void *ep_dso_new(struct ep_dsos *set, size_t size, const struct ep_dso_ops *ops,
		 const struct ep_dso_info *info);
void ep_dso_free(struct ep_dso *dso);
/* Sets the reason for its lack of names, and notes it with the remedy, which may be NULL. */
void ep_dso_set_problem(struct ep_dso *dso, const char *problem, const char *remedy);
void ep_dso_set_unchecked(struct ep_dso *dso, const char *source);
/* Fills *symbol from an entry, if that is not NULL. */
bool ep_symbol_of_entry(const struct ep_symtab_entry *entry, struct ep_symbol *symbol);

/* descriptors.c */
void ep_descriptors_budget(struct ep_dsos *set);
/* Says that it has opened files. When too many objects have, another is released. */
void ep_dso_mark_open(struct ep_dso *dso);
void ep_dso_release(struct ep_dso *dso);
/* Takes it off its list, and closes nothing. */
void ep_dso_mark_closed(struct ep_dso *dso);
