/* The last resort for an unwatched thread whose transfer a signal has cut short, although the
 * program ignores that signal: the call that moves the rest. */
#pragma once
#include "record/source/ptrace/tracer/detour.h"

/* Fills *piece with the same call for the next bytes after `done`, and returns how many those are.
 * 0 if there are none, or the call may have ended there by itself. */
uint64_t ep_transfer_next_piece(const struct ep_detour_site *site, const struct ep_syscall *call,
				uint64_t done, struct ep_own_call *piece);
