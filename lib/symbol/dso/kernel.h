/* Objects in the kernel: its image, modules and BPF programs. */
#pragma once
#include "lib/symbol/dso/dso_private.h"

struct ep_dso *ep_kernel_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id);
struct ep_dso *ep_kernel_for_stored(struct ep_dsos *set, const struct ep_dso_info *stored);
struct ep_dso *ep_kernel_for_ksymbol(struct ep_dsos *set, const struct ep_ksymbol_record *ksymbol);
