/* An address space: executable mappings that do not overlap. Copies share their memory until one
 * changes, so a fork costs nothing however much is mapped. Zero is empty. */
#pragma once
#include "lib/symbol/dso.h"

struct ep_mapping {
	uint64_t start, end;
	uint64_t offset; /* In the file, of `start`. */
	struct ep_dso *dso;
};

struct ep_space {
	struct ep_space_node *root;
	uint64_t version; /* Set by the owner: spaces with equal versions have equal mappings. */
};

/* The mapping replaces whatever it overlaps. */
void ep_space_map(struct ep_space *space, struct ep_mapping mapping);
/* NULL if nothing is there. It lasts until the space changes. */
const struct ep_mapping *ep_space_find(const struct ep_space *space, uint64_t address);
struct ep_space ep_space_copy(const struct ep_space *space);
void ep_space_free(struct ep_space *space); /* Leaves it empty. */
