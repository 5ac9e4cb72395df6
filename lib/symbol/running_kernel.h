/* What /proc and /sys say of this machine's kernel. */
#pragma once
#include "lib/symbol/object.h"

struct ep_object_id ep_running_kernel_id(void);
/* Where the module "[name]" is loaded, and its build ID. 0 if it is not, or if that is hidden. */
uint64_t ep_running_module(const char *name, struct ep_object_id *id);
