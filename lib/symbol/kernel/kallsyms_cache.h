/* The running kernel's own functions, kept in the user's cache folder so that only the first
 * command after an upgrade pays for /proc/kallsyms. It holds offsets, and so does not tell where
 * the kernel is. */
#pragma once
#include "lib/symbol/symtab.h"

/* Zero is empty. */
struct ep_kallsyms_cache {
	struct ep_bytes file;
	size_t count;
};

/* False unless the user has a cache for this very kernel. */
bool ep_kallsyms_cache_open(struct ep_kallsyms_cache *cache);
/* False outside the kernel's own code. The entry has no name where no function is. */
bool ep_kallsyms_cache_find(const struct ep_kallsyms_cache *cache, uint64_t base, uint64_t address,
			    struct ep_symtab_entry *entry);
void ep_kallsyms_cache_close(struct ep_kallsyms_cache *cache);

/* Takes the sorted symbols from `base` on. A cache that cannot be written is done without. */
void ep_kallsyms_cache_write(const struct ep_symtab *core, uint64_t base);
