/* What --runtime adds to a command's environment. */
#pragma once
#include "lib/runtime/runtime.h"

struct ep_environment {
	ep_string_vec variables; /* "NAME=VALUE", to be put in place of the user's. */
	/* The runtimes that write their files only because of these. */
	ep_runtime_set made_to_write;
};

/* Notes what it adds. */
void ep_environment_prepare(struct ep_environment *environment, ep_runtime_set runtimes,
			    char *const *command, struct ep_notes *notes);
