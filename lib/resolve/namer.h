/* Puts what objects know of their addresses into a catalog, each thing once. */
#pragma once
#include "lib/base/progress.h"
#include "lib/profile/catalog.h"
#include "lib/runtime/runtime.h"

/* Set `catalog`, and zero the rest. */
struct ep_namer {
	struct ep_catalog *catalog;
	struct ep_pool function_keys, location_keys, interp_keys;
	ep_u32_vec functions, locations, interp_frames; /* By key. */
	EP_VEC(struct ep_map) by_start;	   /* Named functions, by object and then by start. */
	struct ep_map interpreted_objects; /* Objects, by path. */
	struct ep_code_name clean;	   /* Scratch. */
};

/* The function of `object` that holds the address, as the dso names it. dso may be NULL. */
uint32_t ep_namer_function(struct ep_namer *namer, uint32_t object, struct ep_dso *dso,
			   uint64_t address);

/* The frame, with its function, object and line. */
uint32_t ep_namer_interp_frame(struct ep_namer *namer, const char *runtime,
			       const struct ep_interp_frame *frame);

/* Sets the location of each of the frames, for which dso_of() must know the object's dso or give
 * NULL. One batch per object. */
void ep_namer_add_lines(struct ep_namer *namer, const ep_u32_vec *frames,
			struct ep_dso *(*dso_of)(const void *context, uint32_t object),
			const void *context, struct ep_progress *progress);

size_t ep_namer_bytes(const struct ep_namer *namer);
void ep_namer_free(struct ep_namer *namer); /* Leaves it empty and usable. */
