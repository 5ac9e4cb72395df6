/* What the kinds of object (binary.c, kernel.c, jit.c) share with the set that holds them. Private
 * to lib/symbol. */
#pragma once
#include "lib/symbol/dsos.h"
#include "lib/symbol/search.h"
#include "lib/symbol/symtab.h"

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
	void (*release)(struct ep_dso *dso); /* Closes its descriptors. */
	/* Whether its files change or cannot be found again, so that it should be released last. */
	bool (*needs_descriptors)(const struct ep_dso *dso);
	void (*unmapped)(struct ep_dso *dso); /* Its last reference has gone. */
	/* It outlives a sweep, whose dead objects are marked and not yet freed. */
	void (*trim)(struct ep_dso *dso, bool short_of_memory);
	void (*destroy)(struct ep_dso *dso); /* Frees what it owns, but not itself. */
};

/* Objects that have open descriptors, oldest first. */
struct ep_holders {
	struct ep_dso *oldest, *newest;
	size_t count;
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
	struct ep_holders *holders; /* The list that it is on while it has descriptors. */
	struct ep_dso *older, *newer;
};

/* Symbols that came with the recording. */
struct ep_supplied {
	struct ep_symtab symtab;
	uint64_t text_address, text_offset;
};

struct ep_dsos {
	uint64_t made_ns; /* Wall clock. */
	struct ep_dsos_options options;
	bool same_host, other_host; /* Neither if the recording does not say. */
	bool same_release;
	struct ep_search search;
	struct ep_pool paths; /* Those in expected_ids and supplied. */
	EP_VEC(struct ep_dso *) all;

	struct ep_pool keys;
	EP_VEC(struct ep_dso *) by_key;
	struct ep_map jit_by_pid;
	struct ep_map advice_by_pid;	      /* For a runtime that has not named its code. */
	struct ep_map expected_ids, supplied; /* By the number of the path in `paths`. */

	struct ep_holders holders, needy_holders;
	size_t max_holders;

	struct ep_dso *kernel; /* The latest. */
	struct ep_kallsyms *running_kallsyms;
	ep_buffer name, parameters, code; /* What ep_dso_demangle() and ep_dso_code() last gave. */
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
const struct ep_supplied *ep_dsos_supplied(struct ep_dsos *set, const char *path);

/* descriptors.c */
void ep_descriptors_budget(struct ep_dsos *set);
/* Says that it has opened files. When too many objects have, another is released. */
void ep_dso_hold(struct ep_dso *dso);
void ep_dso_release(struct ep_dso *dso);
/* Takes it off its list, and closes nothing. */
void ep_dso_unhold(struct ep_dso *dso);

/* binary.c: an ELF file or the vdso. `known` is what the same identity gave before, or NULL. */
struct ep_dso *ep_binary_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id, struct ep_dso *known);
struct ep_dso *ep_binary_for_id(struct ep_dsos *set, const struct ep_dso_info *info);
/* For vmlinux and modules, whose absence is no news. NULL if no file has that ID. */
struct ep_dso *ep_binary_if_found(struct ep_dsos *set, const struct ep_object_id *id,
				  const char *path);
uint64_t ep_binary_symbol_address(struct ep_dso *dso, const char *name);

/* kernel.c */
struct ep_dso *ep_kernel_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id);
struct ep_dso *ep_kernel_for_stored(struct ep_dsos *set, const struct ep_dso_info *stored);
struct ep_dso *ep_kernel_for_ksymbol(struct ep_dsos *set, const struct ep_ksymbol_record *ksymbol);

/* jit.c. `known` is what the pid gave before, or NULL. */
struct ep_dso *ep_jit_for_process(struct ep_dsos *set, uint32_t pid, struct ep_dso *known);
struct ep_dso *ep_jit_for_stored(struct ep_dsos *set, const struct ep_dso_info *stored);
void ep_jit_add_dump(struct ep_dso *dso, const struct ep_mmap_record *mapping);
void ep_jit_end(struct ep_dso *dso);
