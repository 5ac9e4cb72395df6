/* The set of objects in a recording, and the search for their files. An object gets names only
 * from the file that was mapped: never from another that now has its path. */
#pragma once
#include "lib/base/options.h"
#include "lib/event/record.h"
#include "lib/symbol/dso.h"

/* Where the user says to look. Zero is the default. */
struct ep_symbol_paths {
	const char *symfs;
	const char *kallsyms;
	ep_string_vec debug_dirs; /* Besides /usr/lib/debug. */
	bool debuginfod;	  /* May ask the servers in DEBUGINFOD_URLS. */
};

/* --symfs, --debug-dir and --kallsyms. The caller frees debug_dirs. */
extern const struct ep_option ep_symbol_path_option_table[];
ep_option_setter ep_set_directories; /* ep_string_vec: one more each time, which must exist */

struct ep_dsos_options {
	const struct ep_symbol_paths *paths; /* Borrowed; may be NULL. */
	bool live;	      /* The processes are running here and now, so /proc speaks of them. */
	bool reads_jit_files; /* For the JIT objects of a finished recording. */
	bool keeps_problems_quiet; /* An object's `problem` is not noted. */
	/* When not live, these decide whether a file or kernel without a build ID can be trusted:
	 */
	const char *hostname, *kernel_release; /* Of the recording; NULL if unknown. */
	uint64_t recorded_at_ns;	       /* Wall clock; 0 if unknown. */
	struct ep_notes *notes;		       /* Borrowed; may be NULL. */
};

/* With fewer spare descriptors than this, objects cannot be read. */
#define EP_DSOS_MIN_DESCRIPTORS 8

struct ep_dsos; /* Use it from one thread at a time. */

struct ep_dsos *ep_dsos_new(const struct ep_dsos_options *options);
void ep_dsos_free(struct ep_dsos *dsos); /* Accepts NULL. */

/* The object behind an executable mapping, user or kernel. Never NULL. Asking twice gives the same
 * object. When live, this opens the file and keeps it, so call it as soon as the record is seen. A
 * mapping of a jitdump file also tells the process's JIT object where its names are. */
struct ep_dso *ep_dsos_for_mapping(struct ep_dsos *dsos, const struct ep_mmap_record *mapping);
/* The object for a BPF program or a trampoline: one function. */
struct ep_dso *ep_dsos_for_ksymbol(struct ep_dsos *dsos, const struct ep_ksymbol_record *ksymbol);
/* The JIT object of a process. Mappings of anonymous memory give this too. */
struct ep_dso *ep_dsos_for_jit(struct ep_dsos *dsos, uint32_t pid);
/* The process has ended or replaced its program: its pid will name another JIT object. */
void ep_dsos_forget_process(struct ep_dsos *dsos, uint32_t pid);
/* The object that a finished recording describes, found by its ID alone. Never NULL. With
 * EP_OBJECT_FILE_OFFSETS, pass its stored addresses through ep_dso_address() as file offsets. */
struct ep_dso *ep_dsos_for_stored(struct ep_dsos *dsos, const struct ep_dso_info *stored);

/* Whether the mapping is of this object, which has `offset` at the mapping's start. */
bool ep_dso_is_mapped_by(const struct ep_dso *dso, const struct ep_mmap_record *mapping,
			 uint64_t offset);

/* Frees the objects that nothing maps and that had no sample since the last call, as of the time
 * `now`. When short of memory it frees those that had samples too, and has the others drop what
 * they can read again. The caller must first drop all that it got from any object, addresses in JIT
 * code included. */
void ep_dsos_sweep(struct ep_dsos *dsos, uint64_t now, bool short_of_memory);

/* What a perf.data file says beside its records. Call these before the path is mapped. */
void ep_dsos_expect_build_id(struct ep_dsos *dsos, const char *path, struct ep_bytes build_id);
/* simpleperf's embedded symbols, with mangled names, which are copied. An ELF address is
 * file offset - text_offset + text_address. */
void ep_dsos_supply_symbols(struct ep_dsos *dsos, const char *path, uint64_t text_address,
			    uint64_t text_offset, const struct ep_symbol *symbols, size_t count);

/* The running kernel and its modules, as the mappings that a recorder makes up: start, length,
 * offset, path and build ID. Quick: it does not read all of /proc/kallsyms. The mapping lasts for
 * the call. */
void ep_kernel_mappings(void (*callback)(void *context, const struct ep_mmap_record *mapping),
			void *context);
