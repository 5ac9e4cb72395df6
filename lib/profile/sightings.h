/* Finds which of the recordings in a merged file saw which functions. */
#pragma once
#include "lib/profile/catalog.h"
#include "lib/profile/recording.h"

/* Whether the file was merged, and has functions that are known by their place in a source file. */
bool ep_needs_sightings(const struct ep_recording *recording, const struct ep_catalog *catalog);

/* Set the first two, and zero the rest. */
struct ep_sighter {
	struct ep_catalog *catalog;
	const struct ep_recording *recording;
	ep_u32_vec recordings;		 /* By run; from 1. */
	ep_u32_vec by_node, by_function; /* The last recording that had it. */
};

/* Adds to the catalog's sightings. */
void ep_sighter_add(struct ep_sighter *sighter, uint32_t run, uint32_t node);
void ep_sighter_free(struct ep_sighter *sighter);
