/* Downloads from the servers in DEBUGINFOD_URLS. The client library brings in curl and TLS, which
 * would slow the start of every command, so it is loaded only here. */
#pragma once
#include "lib/base/error.h"
#include "lib/symbol/object.h"

struct ep_debuginfod;

/* Never NULL: without servers or without the library, it finds nothing. Borrows notes. */
struct ep_debuginfod *ep_debuginfod_new(struct ep_notes *notes);
/* The path of the binary or the debug file in the client's cache, or NULL. The caller frees it. */
char *ep_debuginfod_fetch(struct ep_debuginfod *debuginfod, const struct ep_object_id *id,
			  bool binary);
void ep_debuginfod_free(struct ep_debuginfod *debuginfod); /* Accepts NULL. */
