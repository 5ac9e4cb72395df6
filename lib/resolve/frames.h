/* Turns sampled addresses into the catalog's frames, and lists of frames into its nodes. */
#pragma once
#include "lib/resolve/machine.h"
#include "lib/resolve/namer.h"

/* Where an address is looked up, as a sample's mode or a callchain's marker says. */
enum ep_code_mode {
	EP_MODE_USER,
	EP_MODE_KERNEL,
	EP_MODE_OTHER
};

struct ep_frames;

/* Borrows both. */
struct ep_frames *ep_frames_new(struct ep_catalog *catalog, const struct ep_machine *machine);
void ep_frames_free(struct ep_frames *frames); /* Accepts NULL. */

/* Sets the process and the moment that the lookups below are for. */
void ep_frames_enter(struct ep_frames *frames, const struct ep_space *space, uint64_t time);
uint32_t ep_frames_at(struct ep_frames *frames, enum ep_code_mode mode, uint64_t address,
		      bool is_return);
void ep_frames_append_callers(struct ep_frames *frames, enum ep_code_mode mode,
			      struct ep_words returns, ep_u32_vec *list);
uint32_t ep_frames_for_interp(struct ep_frames *frames, const char *runtime,
			      const struct ep_interp_frame *frame);
ep_code_finder ep_frames_find_code; /* Its context is the ep_frames. */
/* An address resolves to the same frame until this version changes. The exception is a lookup that
 * depended on the sample's time, as in JIT code. The second call tells whether there was one since
 * ep_frames_enter(). */
uint64_t ep_frames_version(const struct ep_frames *frames, enum ep_code_mode mode);
bool ep_frames_time_mattered(const struct ep_frames *frames);

/* Finds the node for a list of frames, innermost first, in two steps. The first begins to fetch
 * what the second needs, so several lists may be queued before their nodes are taken, in the same
 * order.
 */
void ep_frames_queue_stack(struct ep_frames *frames, enum ep_stack_state state,
			   const uint32_t *list, size_t count);
uint32_t ep_frames_take_stack(struct ep_frames *frames);

/* As the ep_resolver_ functions that they serve. */
void ep_frames_finish(struct ep_frames *frames, bool with_lines, struct ep_progress *progress);
struct ep_dso *ep_frames_dso(const struct ep_frames *frames, uint32_t object);
size_t ep_frames_bytes(const struct ep_frames *frames);
