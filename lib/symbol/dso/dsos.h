/* The set of objects in a recording, and the search for their files. An object gets names only
 * from the file that was mapped: never from another that now has its path. */
#pragma once
#include "lib/event/record.h"
#include "lib/symbol/dso/dso.h"
#include "lib/symbol/dso/options.h"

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
