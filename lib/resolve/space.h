/* An address space: mappings that do not overlap. Copies share their memory until one
 * changes, so a fork costs nothing however much is mapped. Zero is empty. */
#pragma once
#include "lib/event/record.h"
#include "lib/symbol/dso/dso.h"

/* A copy of the record that made a mapping, shared by the pieces that are left of it. */
struct ep_origin {
	struct ep_record record;
	uint32_t users;
	uint8_t bytes[];
};

struct ep_mapping {
	uint64_t start, end;
	uint64_t offset;	  /* In the file, of `start`. */
	struct ep_dso *dso;	  /* May be NULL. The space holds a reference to it. */
	struct ep_origin *origin; /* May be NULL. The space frees it with its last user. */
};

struct ep_space {
	struct ep_space_node *root;
	uint64_t version; /* Set by the owner: spaces with equal versions have equal mappings. */
};

struct ep_origin *ep_origin_new(const struct ep_record *record);

/* The mapping replaces whatever it overlaps. */
void ep_space_map(struct ep_space *space, struct ep_mapping mapping);
/* NULL if nothing is there. It lasts until the space changes. */
const struct ep_mapping *ep_space_find(const struct ep_space *space, uint64_t address);
/* The lowest mapping that ends above the address, or NULL. */
const struct ep_mapping *ep_space_next(const struct ep_space *space, uint64_t address);
#define ep_space_for(mapping, space)                                                  \
	for (const struct ep_mapping *(mapping) = ep_space_next(space, 0); (mapping); \
	     (mapping) = ep_space_next(space, (mapping)->end))
struct ep_space ep_space_copy(const struct ep_space *space);
void ep_space_free(struct ep_space *space); /* Leaves it empty. */
