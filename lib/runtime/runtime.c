#include "lib/runtime/runtime.h"

#include <fnmatch.h>

#include "lib/base/text.h"

#define ADDRESS(name) &ep_##name,
const struct ep_runtime *const ep_runtimes[] = { EP_EACH_RUNTIME(ADDRESS) };

#define FILES(...) .files = ((const char *const[]){ __VA_ARGS__, NULL })

/* Of these, only the advice is known. */
static const struct ep_runtime others[] = {
	{ FILES("libjulia*"), .map_advice = "set ENABLE_JITPROFILING=1",
	  .heap_advice = "use Profile.Allocs" },
	{ FILES("beam.smp*"), .map_advice = "run erl with +JPperf true",
	  .heap_advice = "use erlang:memory or recon_alloc" },
	{ FILES("libruby*"), .map_advice = "run ruby with --yjit-perf",
	  .heap_advice = "use ObjectSpace.trace_object_allocations" },
	{ FILES("luajit*"),
	  .map_advice = "LuaJIT writes one if it is built with LUAJIT_USE_PERFTOOLS" },
};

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

static const struct ep_runtime *any_runtime_of_file(const char *path)
{
	static const struct ep_runtime none;
	for (size_t i = 0; i < EP_ARRAY_LEN(others); i++)
		if (matches_any(others[i].files, path))
			return &others[i];
	int runtime = ep_runtime_of_file(path);
	return runtime < 0 ? &none : ep_runtimes[runtime];
}

const char *ep_runtime_map_advice(const char *path)
{
	return any_runtime_of_file(path)->map_advice;
}

const char *ep_runtime_heap_advice(const char *path)
{
	return any_runtime_of_file(path)->heap_advice;
}

bool ep_runtime_has_source(const char *path)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (matches_any(ep_runtimes[i]->sources, path))
			return true;
	return false;
}

bool ep_runtime_is_standard_source(const char *path)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (ep_runtimes[i]->interpreter &&
		    ep_runtimes[i]->interpreter->is_standard_source(path))
			return true;
	return false;
}

bool ep_runtime_is_package_source(const char *path)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (ep_runtimes[i]->interpreter &&
		    strstr(path, ep_runtimes[i]->interpreter->packages))
			return true;
	return false;
}

static const struct ep_trampoline *find_trampoline(const char *name, bool is_callee)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++) {
		const struct ep_interpreter *interpreter = ep_runtimes[i]->interpreter;
		if (interpreter && interpreter->trampoline &&
		    ep_starts_with(name,
				   is_callee ? interpreter->loop : interpreter->trampoline->prefix))
			return interpreter->trampoline;
	}
	return NULL;
}

const struct ep_trampoline *ep_trampoline_named(const char *name)
{
	return find_trampoline(name, false);
}

const struct ep_trampoline *ep_trampoline_calling(const char *name)
{
	return find_trampoline(name, true);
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
