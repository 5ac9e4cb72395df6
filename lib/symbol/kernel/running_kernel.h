/* What /proc and /sys say of this machine's kernel. */
#pragma once
#include "lib/event/record.h"
#include "lib/symbol/kernel/kernel_id.h"

/* Where the module "[name]" is loaded, and its build ID. 0 if it is not, or if that is hidden. */
uint64_t ep_running_module(const char *name, struct ep_object_id *id);

/* The running kernel and its modules, as the mappings that a recorder makes up: start, length,
 * offset, path and build ID. Quick: it does not read all of /proc/kallsyms. The mapping lasts for
 * the call. */
void ep_kernel_mappings(void (*callback)(void *context, const struct ep_mmap_record *mapping),
			void *context);
