#pragma once
#include "lib/base/buffer.h"
#include "lib/event/abi.h"

/* Appends " NAME=VALUE" for the type, the config and each other field that is not zero. The names
 * are the kernel's. */
void ep_attr_text(ep_buffer *out, const struct perf_event_attr *attr);
