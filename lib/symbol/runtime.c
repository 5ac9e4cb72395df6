#include "lib/symbol/runtime.h"

#include "lib/base/text.h"

#define NODE "run node with --perf-basic-prof"

const char *ep_runtime_advice(const char *path)
{
	static const struct {
		const char *prefix, *advice;
	} runtimes[] = {
		{ "libjvm.so", "run java with -XX:+PreserveFramePointer "
			       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
		{ "libnode.so", NODE },
		{ "libcoreclr.so", "set DOTNET_PerfMapEnabled=3" },
		{ "libjulia", "set ENABLE_JITPROFILING=1" },
		{ "beam.smp", "run erl with +JPperf true" },
		{ "libruby", "run ruby with --yjit-perf" },
		{ "luajit", "LuaJIT writes one if it is built with LUAJIT_USE_PERFTOOLS" },
	};
	const char *name = ep_basename(path);
	for (size_t i = 0; i < EP_ARRAY_LEN(runtimes); i++)
		if (ep_starts_with(name, runtimes[i].prefix))
			return runtimes[i].advice;
	return strcmp(name, "node") == 0 ? NODE : NULL;
}
