/* Finds the programs that a tracer would change: those that gain privilege, and those that call
 * ptrace themselves. */
#pragma once
#include "record/source/ptrace/kernel/kernel.h"
#include "record/source/ptrace/kernel/proc_files.h"

/* Set `files`, and zero the rest. */
struct ep_programs {
	struct ep_proc_files *files;
	struct ep_map known; /* By device and inode: whether the file uses ptrace, plus 1. */
};

/* As the members of struct ep_kernel. */
struct ep_program_traits ep_program_inspect(struct ep_programs *programs, struct ep_thread_id id);
bool ep_program_gives_privilege(struct ep_programs *programs, struct ep_thread_id id,
				uint64_t path);
bool ep_library_uses_ptrace(struct ep_programs *programs, struct ep_thread_id id);

/* An entry of the process's auxiliary vector; 0 if it has none. */
uint64_t ep_auxv_entry(pid_t tid, uint64_t type);
/* Such as Fedora's sudo. */
bool ep_path_has_unreadable_setuid(void);
