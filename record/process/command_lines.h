/* --argv: records of each process's command line. */
#pragma once
#include "lib/event/build.h"

/* Appends the record, if the process has a command line to read. */
bool ep_command_line_record(const struct ep_record_builder *builder, uint32_t pid);

/* The kernel tells only that a process has called exec, so it is a race to read the rest. Set the
 * first, and zero the other. */
struct ep_exec_watch {
	const struct ep_evlist *evlist;
	EP_VEC(struct ep_pending_exec) pending;
};

void ep_exec_watch_see(struct ep_exec_watch *watch, const ep_buffer *records);
/* Appends a record for each of those execs whose process still runs. */
void ep_exec_watch_read(struct ep_exec_watch *watch, ep_buffer *out);
