/* CoreCLR names a method "TYPE [Assembly] Namespace.Class::Method(TYPES)[Tier]". */
#include "lib/runtime/runtime.h"

static bool clean_name(const char *raw, struct ep_code_name *clean)
{
	const char *method = strstr(raw, "::"), *name = NULL;
	const char *open = method ? strchr(method, '(') : NULL, *close = strrchr(raw, ')');
	for (const char *at = raw; open && (at = strstr(at, "] ")) && at < method; at++)
		name = at + 2;
	if (!name || !close || close < open || (close[1] && close[1] != '['))
		return false;
	ep_buffer_put(&clean->name, name, (size_t)(open - name));
	ep_buffer_put(&clean->parameters, open, (size_t)(close + 1 - open));
	return true;
}

const struct ep_runtime ep_dotnet = {
	.name = "dotnet",
	.title = ".NET",
	.files = (const char *const[]){ "libcoreclr.so", NULL },
	.map_advice = "set DOTNET_PerfMapEnabled=3",
	.heap_advice = "use dotnet-gcdump",
	.compiler =
		&(const struct ep_compiler){
			.settings =
				(const struct ep_runtime_setting[]){
					{ "DOTNET_PerfMapEnabled", "3" }, { 0 } },
			.outputs =
				(const struct ep_runtime_output[]){ { "/tmp", "perf-", ".map" },
								    { "/tmp", "perfinfo-", ".map" },
								    { 0 } },
			.clean_name = clean_name,
		},
};
