#include "lib/profile/own.h"

#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

static bool is_system_object(const struct ep_catalog *catalog, const struct ep_object *object)
{
	static const char *const libraries[] = { "libc.so",	"libc-2",      "libpthread",
						 "ld-",		"libstdc++",   "libc++",
						 "libgcc",	"libgomp",     "librt",
						 "libjemalloc", "libtcmalloc", "libmimalloc",
						 NULL };
	if (object->kind == EP_OBJECT_INTERPRETED)
		return ep_runtime_is_standard_source(ep_catalog_string(catalog, object->path));
	return ep_object_is_kernel(object->kind) || object->kind == EP_OBJECT_VDSO ||
	       object->kind == EP_OBJECT_UNKNOWN ||
	       ep_after_any_prefix(ep_catalog_string(catalog, object->name), libraries);
}

/* The same kind of library, where it is compiled into the program. */
static bool is_system_function(const char *name)
{
	static const char *const prefixes[] = {
		"std::",       "<std::",    "core::",	"<core::",   "__gthread",    "__gnu_",
		"__futex",     "__lll_",    "__libc_",	"pthread_",  "__pthread",    "runtime.",
		"runtime/",    "internal/", "syscall.", "sync.",     "alloc::",	     "<alloc::",
		"hashbrown::", "__rust_",   "__rdl_",	"__rustc::", "operator new", NULL
	};
	return ep_after_any_prefix(name, prefixes);
}

static bool is_system_source(const char *path)
{
	return ep_starts_with(path, "/rustc/") || strstr(path, "/include/c++/") ||
	       (ep_starts_with(path, "/usr/include/") && strstr(path, "/bits/"));
}

static uint32_t outermost_file(const struct ep_catalog *catalog, const struct ep_frame *frame)
{
	const struct ep_location *locations = catalog->locations.items;
	uint32_t at = frame->location;
	while (at && locations[at].caller)
		at = locations[at].caller;
	return at ? locations[at].file : 0;
}

bool ep_frame_is_system(const struct ep_catalog *catalog, const struct ep_frame *frame)
{
	return is_system_object(catalog, ep_frame_object(catalog, frame)) ||
	       is_system_function(
		       ep_catalog_string(catalog, ep_frame_function(catalog, frame)->name)) ||
	       is_system_source(ep_catalog_string(catalog, outermost_file(catalog, frame)));
}

uint32_t ep_own_node(const struct ep_catalog *catalog, uint32_t node)
{
	uint32_t in_user_code = 0;
	for (; !ep_node_is_root(node); node = catalog->nodes.items[node].parent) {
		const struct ep_frame *frame = ep_node_frame(catalog, node);
		const struct ep_object *object = ep_frame_object(catalog, frame);
		if (!ep_frame_is_system(catalog, frame))
			return node;
		if (!in_user_code && !ep_object_is_kernel(object->kind))
			in_user_code = node;
	}
	return in_user_code;
}

const char *ep_own_function(const struct ep_catalog *catalog, uint32_t node)
{
	uint32_t own = ep_own_node(catalog, node);
	const struct ep_function *function =
		ep_frame_function(catalog, ep_node_frame(catalog, own));
	return own ? ep_catalog_string(catalog, ep_function_long_label(function)) : "[unknown]";
}

struct ep_stack_entry ep_own_entry(const struct ep_catalog *catalog, uint32_t frame,
				   ep_stack_entries *scratch)
{
	scratch->count = 0;
	ep_catalog_expand_frame(catalog, frame, true, scratch);
	ep_vec_for(entry, scratch)
		if (!is_system_function(ep_catalog_string(catalog, entry->name)) &&
		    !is_system_source(ep_catalog_string(catalog, entry->file)))
			return *entry;
	return *ep_vec_last(scratch);
}
