/* evprof's commands are programs of their own. */
#pragma once
#include "lib/base/error.h"

/* The path of the one that was built or installed with this program. NULL on failure. */
char *ep_program_path(const char *command, struct ep_error *err);
