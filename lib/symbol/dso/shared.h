/* The state that all objects of a recording share. Private to this directory. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/symbol/describe.h"
#include "lib/symbol/dso/options.h"
#include "lib/symbol/search/search.h"
#include "lib/symbol/symtab.h"

struct ep_dso;

/* Objects that have open descriptors, oldest first. */
struct ep_open_dsos {
	struct ep_dso *oldest, *newest;
	size_t count;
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

	struct ep_open_dsos open_dsos, hard_to_reopen;
	size_t max_open_dsos;

	struct ep_dso *kernel; /* The latest. */
	struct ep_kallsyms *running_kallsyms;
	struct ep_symbol_texts texts; /* What ep_dso_demangle() last gave, */
	ep_buffer code;		      /* and ep_dso_code(). */
};

/* The number of a path in `paths`. */
uint32_t ep_dsos_path_number(struct ep_dsos *set, const char *path);
const struct ep_supplied *ep_dsos_supplied(struct ep_dsos *set, const char *path);
