/* Turns sampled addresses into the catalog's frames, and lists of frames into its nodes, each once.
 */
#pragma once
#include "lib/resolve/machine.h"
#include "lib/resolve/namer.h"

/* Where an address is looked up, as a sample's mode or a callchain's marker says. */
enum ep_realm {
	EP_REALM_USER,
	EP_REALM_KERNEL,
	EP_REALM_ELSEWHERE
};

struct ep_frames;

/* Borrows both. */
struct ep_frames *ep_frames_new(struct ep_catalog *catalog, const struct ep_machine *machine);
void ep_frames_free(struct ep_frames *frames); /* Accepts NULL. */

/* Sets the process and the moment that the lookups below are for. */
void ep_frames_enter(struct ep_frames *frames, const struct ep_space *space, uint64_t time);
uint32_t ep_frames_at(struct ep_frames *frames, enum ep_realm realm, uint64_t address,
		      bool is_return);
ep_code_finder ep_frames_find_code; /* Its context is the ep_frames. */

/* The node for a list of frames, innermost first. */
uint32_t ep_frames_stack(struct ep_frames *frames, enum ep_stack_state state, const uint32_t *list,
			 size_t count);

/* As the ep_resolver_ functions that they serve. */
void ep_frames_finish(struct ep_frames *frames, bool with_lines, struct ep_progress *progress);
struct ep_dso *ep_frames_dso(const struct ep_frames *frames, uint32_t object);
size_t ep_frames_bytes(const struct ep_frames *frames);
