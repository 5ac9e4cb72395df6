/* Profiles merged into one tree of functions, with weights by thread and time: what the page and
 * the picture draw. Each stack starts with its command's name, and inlined calls are nodes too. */
#pragma once
#include "lib/profile/profile.h"

/* The page knows these numbers. */
enum ep_flame_kind {
	EP_FLAME_COMMAND,
	EP_FLAME_MARKER,
	EP_FLAME_KERNEL,
	EP_FLAME_USER,
	EP_FLAME_INLINED
};
enum ep_flame_side {
	EP_FLAME_NEW,
	EP_FLAME_BASE
};

struct ep_flame_function {
	uint32_t name, object, kind;
};

struct ep_flame_node {
	uint32_t parent, function;
};

struct ep_flame_line {
	uint32_t function, file, line;
};

struct ep_flame_thread {
	uint32_t name; /* Its latest. */
	int32_t pid, tid;
	uint64_t named_at;
};

struct ep_flame_cell {
	uint32_t event, side, thread, node, line;
	uint64_t time;
	struct ep_weight weight;
};

/* Zero is empty. Entry 0 of the functions and nodes is the root. */
struct ep_flame {
	uint64_t axis_first,
		axis_last; /* What the timeline should span, from the recording's start. */
	struct ep_pool names, objects, files;
	EP_VEC(struct ep_flame_function) functions;
	EP_VEC(struct ep_flame_node) nodes;
	EP_VEC(struct ep_flame_line) lines;
	EP_VEC(struct ep_flame_thread) threads;
	EP_VEC(struct ep_flame_cell) cells;
	struct ep_pool function_keys, line_keys, thread_keys;
	struct ep_map children;
};

#define EP_FLAME_NO_EVENT UINT32_MAX

struct ep_flame_source {
	const struct ep_profile *profile; /* Of its sort keys, comm, pid, tid and time are used. */
	enum ep_flame_side side;
	const uint32_t
		*events; /* The flame's number for each of the profile's, or EP_FLAME_NO_EVENT. */
	/* Leaves out inlined calls and lines. They change from build to build, which in a diff
	 * would show as a change of cost. */
	bool whole_functions;
};

/* For a diff, by side: what turns a weight into a cost, and what one sample adds to that cost. */
struct ep_flame_scaling {
	double scales[2], steps[2];
};

void ep_flame_add(struct ep_flame *flame, const struct ep_flame_source *source);
/* Renumbers the nodes in preorder, siblings by name. Add nothing afterwards. */
void ep_flame_finish(struct ep_flame *flame);
void ep_flame_free(struct ep_flame *flame);
