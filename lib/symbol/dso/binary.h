/* Objects that are an ELF file, or the vdso. */
#pragma once
#include "lib/symbol/dso/dso_private.h"

/* `known` is what the same identity gave before, or NULL. */
struct ep_dso *ep_binary_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id, struct ep_dso *known);
struct ep_dso *ep_binary_for_id(struct ep_dsos *set, const struct ep_dso_info *info);
/* For vmlinux and modules, whose absence needs no note. NULL if no file has that ID. */
struct ep_dso *ep_binary_if_found(struct ep_dsos *set, const struct ep_object_id *id,
				  const char *path);
uint64_t ep_binary_symbol_address(struct ep_dso *dso, const char *name);
