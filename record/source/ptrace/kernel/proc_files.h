/* The files under /proc of traced threads. They are kept open while descriptors are plentiful,
 * which is faster, and keeps a process readable that later makes itself undumpable. */
#pragma once
#include "lib/base/map.h"
#include "record/process/procfs.h"

enum ep_proc_file {
	EP_PROC_SCHEDSTAT,
	EP_PROC_STAT,
	EP_PROC_STATUS,
	EP_PROC_SYSCALL,
	/* One for all threads of a process: */
	EP_PROC_MEM,
	EP_PROC_MAPS,
	EP_PROC_FILES,
};

/* Zero is empty. */
struct ep_proc_files {
	struct ep_map open;		 /* By kind and ID: the descriptor plus 1. */
	uint64_t on_loan[EP_PROC_FILES]; /* The key of the one that is open only until the next. */
	uint64_t most_kept;
};

/* -1 on failure. It is valid until the next call for that kind of file. */
int ep_proc_fd(struct ep_proc_files *files, struct ep_thread_id id, enum ep_proc_file kind);
/* Reads the start of the file as a string. False if that is empty. */
bool ep_proc_read(struct ep_proc_files *files, struct ep_thread_id id, enum ep_proc_file kind,
		  char *text, size_t room);
/* The whole text of the process's maps, which the caller frees. */
char *ep_proc_read_maps(struct ep_proc_files *files, struct ep_thread_id id);
/* From the text of a status. It changes with each library that comes or goes, unless another of
 * its size takes its place. */
uint64_t ep_status_code_size(const char *status);
void ep_proc_close_thread(struct ep_proc_files *files, struct ep_thread_id id);
void ep_proc_close_process(struct ep_proc_files *files, struct ep_thread_id id);
