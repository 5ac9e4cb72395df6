/* The build ID of this machine's kernel. */
#pragma once
#include "lib/symbol/build_id.h"

static inline struct ep_object_id ep_running_kernel_id(void)
{
	return ep_build_id_in_file("/sys/kernel/notes");
}
