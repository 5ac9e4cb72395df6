/* V8 names code "KIND:", a sign for the tier, the function's name, and " FILE:LINE:COLUMN". */
#include <ctype.h>

#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

static const char *after_kind(const char *name, bool *is_top_level)
{
	static const char *const kinds[] = { "Eval:",	  "Script:",	  "JS:",
					     "Function:", "LazyCompile:", "InterpretedFunction:" };
	for (size_t i = 0; i < EP_ARRAY_LEN(kinds); i++) {
		*is_top_level = i < 2;
		if (ep_starts_with(name, kinds[i]))
			return name + strlen(kinds[i]) + strspn(name + strlen(kinds[i]), "~^+*'");
	}
	return NULL;
}

/* Both the name and the path may hold spaces. */
static const char *space_before_file(const char *text)
{
	for (const char *at = text; (at = strchr(at, ' ')); at++)
		if (at[1] == '/' || ep_starts_with(at, " file:") || ep_starts_with(at, " node:") ||
		    ep_is_data_url(at + 1))
			return at;
	bool is_accessor = ep_starts_with(text, "get ") || ep_starts_with(text, "set ");
	return strchr(text + (is_accessor ? strlen("get ") : 0), ' ');
}

static void take_place(const char *place, struct ep_code_name *clean)
{
	if (ep_is_data_url(place))
		place = EP_DATA_URL;
	if (ep_starts_with(place, "file://"))
		place += strlen("file://");
	ep_buffer_printf(&clean->parameters, "(%s)", place);
	ep_buffer_text(&clean->file, place);
	for (int numbers = 0; numbers < 2; numbers++) {
		char *colon = strrchr(ep_buffer_string(&clean->file), ':');
		if (!colon || !isdigit((unsigned char)colon[1]))
			break;
		clean->line = (uint32_t)strtoul(colon + 1, NULL, 10);
		clean->file.count = (size_t)((uint8_t *)colon - clean->file.items);
	}
}

static bool clean_name(const char *raw, struct ep_code_name *clean)
{
	/* Its name is its pattern, which the program may have made from its data. */
	if (ep_starts_with(raw, "RegExp:") || ep_starts_with(raw, "RegExp.<") ||
	    ep_starts_with(raw, "RegExp.>")) {
		ep_buffer_text(&clean->name, "[regular expression]");
		return true;
	}
	bool is_top_level;
	const char *name = after_kind(raw, &is_top_level);
	if (!name || !*name)
		return false;
	const char *space = space_before_file(name);
	if (space)
		take_place(space + 1, clean);
	const char *file = ep_basename(ep_buffer_string(&clean->file));
	if (space != name) {
		ep_buffer_put(&clean->name, name, space ? (size_t)(space - name) : strlen(name));
	} else if (is_top_level) {
		ep_buffer_printf(&clean->name, "[top level of %s]", file);
	} else {
		ep_buffer_printf(&clean->name, "[anonymous at %s:%u]", file, clean->line);
	}
	return true;
}

const struct ep_runtime ep_node = {
	.name = "node",
	.title = "JavaScript",
	.files = (const char *const[]){ "node", "nodejs", "libnode.so*", NULL },
	.sources = (const char *const[]){ "*.js", "*.[cm]js", "*.ts", NULL },
	.map_advice = "run node with --perf-basic-prof",
	.heap_advice = "run node with --heap-prof",
	.compiler =
		&(const struct ep_compiler){
			.settings =
				(const struct ep_runtime_setting[]){
					{ "NODE_OPTIONS", "--perf-prof", "--perf-prof" },
					{ "NODE_OPTIONS", "--interpreted-frames-native-stack",
					  "--interpreted-frames-native-stack" },
					{ 0 } },
			.outputs = (const struct ep_runtime_output[]){ { NULL, "jit-", ".dump" },
								       { NULL, "isolate-0x*-",
									 "-v8.log" },
								       { 0 } },
			.clean_name = clean_name,
		},
};
