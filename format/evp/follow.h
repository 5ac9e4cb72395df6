/* Follows a recording while it is written, and keeps its last seconds as a recording of their own.
 * So all that reads recordings can show a live one, and memory does not grow with its length. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct ep_follower;

/* Reads the files of one recording, or with "-" standard input, on a thread of its own. After
 * --switch-output it goes on in the next file. Borrows the paths. NULL on failure. */
struct ep_follower *ep_follower_start(const ep_string_vec *paths, uint64_t window_ns,
				      struct ep_error *err);
/* Waits until the recording has begun. Fails if it never does, or cannot be followed. */
int ep_follower_await(struct ep_follower *follower, struct ep_error *err);
/* Waits this long, or until the recording ends. Returns whether it has. */
bool ep_follower_sleep(struct ep_follower *follower, uint64_t ns);
/* Writes the window to temporary files, which have no end blocks, and replaces *paths with theirs.
 * They last until the next call. */
int ep_follower_write(struct ep_follower *follower, ep_string_vec *paths, struct ep_error *err);
void ep_follower_free(struct ep_follower *follower); /* Accepts NULL. */
