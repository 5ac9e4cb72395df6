/* A list in the form of /proc/kallsyms. The kernel takes 50 ms to write it all, so it is read only
 * as far as each question needs, and not at all where its cache has the answer. */
#pragma once
#include "lib/symbol/symtab.h"

#define EP_KERNEL_NAME "[kernel.kallsyms]"
#define EP_RUNNING_KALLSYMS "/proc/kallsyms"

struct ep_kallsyms;

/* Never NULL: a file that cannot be read lists nothing. */
struct ep_kallsyms *ep_kallsyms_open(const char *path);
void ep_kallsyms_free(struct ep_kallsyms *kallsyms); /* Accepts NULL. */

/* The address of _text or _stext; 0 if it is not listed, or if addresses are hidden. */
uint64_t ep_kallsyms_reference(struct ep_kallsyms *kallsyms, const char *name);
/* The function that holds the address, or NULL. It lasts until the next call. with_modules also
 * looks in modules and BPF programs, which move apart from the kernel at each boot. */
const struct ep_symtab_entry *ep_kallsyms_find(struct ep_kallsyms *kallsyms, uint64_t address,
					       bool with_modules);
