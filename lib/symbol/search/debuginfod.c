#include "lib/symbol/search/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

#include "lib/base/file.h"

#define USUAL_TIMEOUT "10" /* Seconds, until a server begins to answer. */

typedef int finder(void *client, const unsigned char *id, int id_size, char **path);

struct ep_debuginfod {
	struct ep_notes *notes;
	const char *servers;
	void *client;
	bool has_given_up;
	finder *find_debug_file, *find_binary;
	void (*end)(void *client);
};

struct ep_debuginfod *ep_debuginfod_new(struct ep_notes *notes)
{
	struct ep_debuginfod *debuginfod = ep_new(struct ep_debuginfod);
	debuginfod->notes = notes;
	debuginfod->servers = getenv("DEBUGINFOD_URLS");
	if (!debuginfod->servers || !debuginfod->servers[0])
		return debuginfod;
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!library) {
		ep_note(notes, "cannot use DEBUGINFOD_URLS: %s; install libdebuginfod1", dlerror());
		return debuginfod;
	}
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	debuginfod->find_debug_file = dlsym(library, "debuginfod_find_debuginfo");
	debuginfod->find_binary = dlsym(library, "debuginfod_find_executable");
	debuginfod->end = dlsym(library, "debuginfod_end");
	/* The library's own defaults are 90 s and two retries, for each file. */
	setenv("DEBUGINFOD_TIMEOUT", USUAL_TIMEOUT, false);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
	debuginfod->client = begin();
	if (!debuginfod->client)
		ep_note(notes, "cannot use DEBUGINFOD_URLS: libdebuginfod does not start; it may "
			       "have been built without its client");
	return debuginfod;
}

char *ep_debuginfod_fetch(struct ep_debuginfod *debuginfod, const struct ep_object_id *id,
			  bool binary)
{
	if (!debuginfod->client || debuginfod->has_given_up)
		return NULL;
	char *path = NULL;
	finder *find = binary ? debuginfod->find_binary : debuginfod->find_debug_file;
	EP_AUTO_CLOSE int fd = find(debuginfod->client, id->bytes, id->size, &path);
	debuginfod->has_given_up = fd == -ETIME || fd == -ETIMEDOUT;
	if (debuginfod->has_given_up)
		ep_note(debuginfod->notes,
			"%s did not answer in time, and is not asked again; check DEBUGINFOD_URLS, "
			"or raise DEBUGINFOD_TIMEOUT",
			debuginfod->servers);
	else if (fd < 0 && fd != -ENOENT)
		ep_note(debuginfod->notes, "cannot download from %s: %s; check DEBUGINFOD_URLS",
			debuginfod->servers, strerror(-fd));
	return fd < 0 ? NULL : path;
}

void ep_debuginfod_free(struct ep_debuginfod *debuginfod)
{
	if (debuginfod && debuginfod->client)
		debuginfod->end(debuginfod->client);
	free(debuginfod);
}
