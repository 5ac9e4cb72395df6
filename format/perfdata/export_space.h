/* Gives exported frames addresses. A frame is only an object and an address inside it, so each file
 * gets a range of its own, the same in every process, and a process maps it just before its first
 * sample there. Other code, and a program with a fixed address, keep the addresses at which they
 * were sampled. */
#pragma once
#include "lib/event/build.h"
#include "lib/profile/catalog.h"

/* Set the first three, and zero the rest. */
struct ep_perf_space {
	const struct ep_catalog *catalog;
	struct ep_record_builder *records; /* Mappings go here, for the thread in its trailer. */
	ep_buffer *build_ids;		   /* BUILD_ID records go here. */

	EP_VEC(struct ep_perf_placement) placements; /* By object. */
	struct ep_pool paths;
	EP_VEC(struct ep_perf_extent) extents; /* By path. */
	ep_u64_vec biases;	 /* By path: where its last mapping put file offset 0. */
	struct ep_map processes; /* By pid: a map of what it has mapped. */
	uint64_t ranges_used;
};

/* Learns from one of the original mappings which part of a file is code. */
void ep_perf_space_note_mapping(struct ep_perf_space *space, const struct ep_mmap_record *mapping);
/* The frame's address in the process, where it is then mapped. */
uint64_t ep_perf_space_address(struct ep_perf_space *space, const struct ep_frame *frame);
/* The process has begun, ended or replaced its program. */
void ep_perf_space_reset_process(struct ep_perf_space *space, uint32_t pid);
void ep_perf_space_free(struct ep_perf_space *space);
