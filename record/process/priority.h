/* A recorder that waits its turn behind a busy program loses samples. These act on the calling
 * thread, and as far as the kernel and the user's privileges allow. */
#pragma once
#include "lib/base/util.h"

/* Lowers the nice value by `steps`. If urgent, also asks to run as soon as the thread wakes.
 * Returns the nice value that it had. */
int ep_priority_raise(int steps, bool urgent);
/* Call it before forking, or the child would inherit the difference. */
void ep_priority_restore(int nice_value);
