/* An object that is an ELF file, or the vdso. binary_open.c finds its files and binary.c reads
 * them. Private to those two. */
#pragma once
#include "lib/symbol/dso/binary.h"
#include "lib/symbol/dwarf/debug_info.h"
#include "lib/symbol/elf/go_table.h"

struct ep_binary {
	struct ep_dso dso;
	struct ep_mmap_record mapping; /* The first that was seen; zero for a stored object. */
	struct ep_binary *earlier;     /* What the same inode held before it was rewritten. */
	uint64_t first_mapped_ns, last_mapped_ns;
	int open_errno;
	bool saw_other_build;
	bool quiet;

	bool is_loaded; /* Its ID, flags and segments are final. */
	ep_segments segments;
	const struct ep_supplied *supplied;

	struct ep_elf *file, *debug_file;
	bool sought_file, sought_debug_file;
	EP_VEC(struct ep_elf *) retired; /* Closed, but tables may lie in their sections. */
	bool was_closed, was_replaced;	 /* One of its files: to spare a descriptor; on disk. */

	struct ep_symtab symbols, stubs;
	struct ep_go_table go;
	struct ep_frame_table eh_frame, bolt_eh_frame, debug_frame;
	struct ep_debug_info *debug_frame_owner;
	bool read_symbols, read_eh_frame, read_debug_frame;
	struct ep_debug_info *debug_info;
	bool keeps_debug_info;
	bool was_unloaded;
};

extern const struct ep_dso_ops ep_binary_ops;

/* Decides, once, which file it is. */
void ep_binary_load(struct ep_binary *binary);
/* Each is open and unchanged as of now, or NULL. The second may be the same as the first. */
struct ep_elf *ep_binary_file(struct ep_binary *binary);
struct ep_elf *ep_binary_debug_file(struct ep_binary *binary);
void ep_binary_report_missing(struct ep_binary *binary);
