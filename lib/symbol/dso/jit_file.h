/* Finds a process's perf map and jitdump files, and follows them as they grow. They lie in places
 * where anyone can write, and the reader is often root. */
#pragma once
#include "lib/symbol/dso/dso_private.h"
#include "lib/symbol/jit/jit_formats.h"

/* Where a process keeps its perf map, noted while it runs: some write it only as they exit. */
struct ep_jit_home {
	uint32_t pid;	  /* As the process knows itself. */
	bool has_own_tmp; /* In another mount namespace or root. */
	int tmp_fd;	  /* That directory; -1 once released. */
	bool has_owner;
	uid_t owner;
	uint64_t started_ns; /* Wall clock; 0 if unknown. */
};

/* Leaves *home as it is if the process has gone. */
void ep_jit_home_locate(struct ep_jit_home *home, uint32_t pid);

struct ep_jit_file {
	struct ep_jit_log log;
	ep_jit_parser *parse;
	char *path;		       /* For messages. */
	int fd;			       /* -1 while it is not open. */
	struct ep_mmap_record mapping; /* A jitdump's, to open it again. */
	bool stale;	  /* It was closed and then lost, so newer code may have its addresses. */
	uint64_t read_at; /* By the samples' clock: when it was last seen to have no more. */
	bool is_buffered; /* It has been seen to end inside a line. */
	uint64_t offset;  /* Of the end of `unread`. */
	ep_buffer unread; /* The start of a line or record. */
	ep_buffer last_read; /* The bytes before `offset`, which change if the file is written anew.
			      */
};

/* Each returns why the file that is there cannot be used, or NULL; and sets file->fd if it can. */
const char *ep_jit_file_open_map(struct ep_jit_file *file, const struct ep_jit_home *home,
				 const struct ep_dsos *set);
const char *ep_jit_file_open_dump(struct ep_jit_file *file, const struct ep_mmap_record *mapping,
				  const struct ep_dsos *set);
/* Parses what has been added. Does nothing if it is not open. */
void ep_jit_file_read_on(struct ep_jit_file *file);
/* The same for a perf map that is being written, which also notes when its new lines came. */
void ep_jit_file_follow_map(struct ep_jit_file *file, clockid_t clock);
void ep_jit_file_free(struct ep_jit_file *file);

/* For both kinds of JIT object: the symbol of named code that holds the address. */
struct ep_symbol ep_jit_symbol(const struct ep_jit_code *code, uint64_t inner_address);
