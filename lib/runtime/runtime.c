#include "lib/runtime/runtime.h"

#include <fnmatch.h>

#include "lib/base/text.h"

const struct ep_runtime *const ep_runtimes[] = { &ep_python, &ep_node, &ep_java, &ep_dotnet };

static bool matches_any(const char *const *patterns, const char *path)
{
	for (; patterns && *patterns; patterns++)
		if (fnmatch(*patterns, ep_basename(path), 0) == 0)
			return true;
	return false;
}

int ep_runtime_of_file(const char *path)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (matches_any(ep_runtimes[i]->files, path))
			return i;
	return -1;
}

bool ep_runtime_has_source(const char *path)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (matches_any(ep_runtimes[i]->sources, path))
			return true;
	return false;
}

ep_runtime_set ep_interpreted_runtimes(void)
{
	ep_runtime_set set = 0;
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		set |= (ep_runtime_set)(ep_runtimes[i]->interpreter != NULL) << i;
	return set;
}

bool ep_runtime_clean_name(const char *name, struct ep_code_name *clean)
{
	clean->name.count = clean->parameters.count = clean->file.count = clean->line = 0;
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (ep_runtimes[i]->compiler && ep_runtimes[i]->compiler->clean_name(name, clean))
			return true;
	return false;
}

void ep_code_name_free(struct ep_code_name *clean)
{
	ep_buffer_free(&clean->name);
	ep_buffer_free(&clean->parameters);
	ep_buffer_free(&clean->file);
}
