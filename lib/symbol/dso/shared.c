#include "lib/symbol/dso/shared.h"

#include "lib/base/text.h"
#include "lib/symbol/kernel/kallsyms.h"

/* The kernel's mapping is named like "[kernel.kallsyms]_text". The tables leave the symbol out. */
uint32_t ep_dsos_path_number(struct ep_dsos *set, const char *path)
{
	return ep_pool_add_string(&set->paths,
				  ep_starts_with(path, EP_KERNEL_NAME) ? EP_KERNEL_NAME : path);
}

const struct ep_supplied *ep_dsos_supplied(struct ep_dsos *set, const char *path)
{
	return set->supplied.used
		       ? ep_map_get_pointer(&set->supplied, ep_dsos_path_number(set, path))
		       : NULL;
}
