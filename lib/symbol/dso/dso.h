/* One piece of code (an ELF file, the kernel, a module, a process's JIT output) and what is known
 * of addresses in it. Everything is loaded on first use. A fault in a file costs only its own
 * names: it becomes a note and the object's `problem`, never an error. */
#pragma once
#include "lib/symbol/elf/frame_table.h"
#include "lib/symbol/object.h"
#include "lib/symbol/symbol.h"

struct ep_dso; /* Made by, and lasts no longer than, an ep_dsos. Use it from one thread. */

struct ep_dso_info {
	enum ep_object_kind kind;
	uint32_t flags;	  /* enum ep_object_flag. Final once ep_dso_address() has been called. */
	uint32_t serial;  /* Counts the set's objects from 0; ep_dsos_sweep() renumbers them. */
	const char *path; /* As it was mapped. */
	const char *name; /* As perf spells it: libc.so.6, [kernel.kallsyms], [JIT] tid 7. */
	struct ep_object_id id;
	/* Kernel and modules: where the code was loaded. Files: an address in their code less its
	 * offset in the file; final when the flags are. */
	uint64_t base;
	const char *problem; /* Why it has no names, or NULL. */
};

const struct ep_dso_info *ep_dso_info(const struct ep_dso *dso);

/* An object outlives ep_dsos_sweep() while it has references. Both accept NULL. */
void ep_dso_ref(struct ep_dso *dso);
void ep_dso_unref(struct ep_dso *dso);
/* It also does while a mapping record of this time waits for its turn. */
void ep_dso_keep_until(struct ep_dso *dso, uint64_t time);

/* Turns a sampled address into an address inside the object, which is the same in every process.
 * file_offset is address - mapping start + mapping offset. Only JIT objects look at the time: code
 * that took the place of other code gets different addresses inside the object. */
uint64_t ep_dso_address(struct ep_dso *dso, uint64_t address, uint64_t file_offset, uint64_t time);

/* The function that holds the address. False if not even its range is known. */
bool ep_dso_function(struct ep_dso *dso, uint64_t address, struct ep_symbol *symbol);
/* Gives that function the name that people see. It costs far more than finding the function. */
void ep_dso_demangle(struct ep_dso *dso, struct ep_symbol *symbol);
/* Reads what may have grown since (a perf map). True if ep_dso_function() may now know more. */
bool ep_dso_refresh(struct ep_dso *dso);

/* Looks up a batch of ascending addresses, and calls back at most once for each, in any order. */
void ep_dso_lines(struct ep_dso *dso, const uint64_t *addresses, size_t count,
		  ep_lines_callback *callback, void *context);

/* The machine code from address on: at most size bytes; none if the binary is not at hand. */
struct ep_bytes ep_dso_code(struct ep_dso *dso, uint64_t address, size_t size);

Elf *ep_dso_elf(struct ep_dso *dso); /* NULL if there is none. */
/* How to unwind the function that holds the address. It lasts until the next call. The second looks
 * in the debug file, which can be slow to find, so ask it only where the first has no answer. */
bool ep_dso_fde(struct ep_dso *dso, uint64_t address, struct ep_fde *fde);
bool ep_dso_debug_fde(struct ep_dso *dso, uint64_t address, struct ep_fde *fde);
