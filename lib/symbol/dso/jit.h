/* Objects that are the code which a process compiled as it ran. */
#pragma once
#include "lib/symbol/dso/dso_private.h"

/* `known` is what the pid gave before, or NULL. */
struct ep_dso *ep_jit_for_process(struct ep_dsos *set, uint32_t pid, struct ep_dso *known);
struct ep_dso *ep_jit_for_stored(struct ep_dsos *set, const struct ep_dso_info *stored);
void ep_jit_add_dump(struct ep_dso *dso, const struct ep_mmap_record *mapping);
void ep_jit_end(struct ep_dso *dso);
