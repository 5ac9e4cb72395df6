/* Tells when a process that was attached to left its work to children that it already had. */
#pragma once
#include "record/process/family.h"
#include "record/process/target.h"

/* Zero is empty. */
struct ep_children {
	ep_pid_vec pids; /* The target's, then theirs. */
	size_t attached;
	uint64_t own_ns, children_ns;
};

void ep_children_begin(struct ep_children *children, const struct ep_target *target);
/* Frees it too. */
void ep_children_end(struct ep_children *children, struct ep_notes *notes);
