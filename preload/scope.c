#include "preload/scope.h"

#include <dlfcn.h>

#include "preload/sample.h"

static void *open_object_at(uintptr_t address)
{
	const char *path;
	return object_at(address, &path).size && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD)
						       : NULL;
}

void *find_in_scope(const char *name, uintptr_t caller)
{
	start();
	bool was_inside = enter();
	void *found = dlsym(RTLD_NEXT, name), *plugin = found ? NULL : open_object_at(caller);
	if (plugin) {
		found = dlsym(plugin, name);
		if (found) /* So that it stays loaded. */
			open_object_at((uintptr_t)found);
		dlclose(plugin);
	}
	if (!found || plugin)
		dlerror();
	leave(was_inside);
	return is_in(object_at((uintptr_t)find_in_scope, NULL), (uintptr_t)found) ? NULL : found;
}
