/* The options that say where binaries and debug files are. */
#pragma once
#include "lib/base/options.h"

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
