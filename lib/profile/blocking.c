#include "lib/profile/blocking.h"

#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

#define UNKNOWN "[unknown]"

static const char *after_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (ep_starts_with(text, *prefixes))
			return text + strlen(*prefixes);
	return NULL;
}

static const char *name_of(const struct ep_catalog *catalog, const struct ep_frame *frame)
{
	return ep_catalog_string(catalog, ep_frame_function(catalog, frame)->name);
}

static const char *kernel_call(const char *name)
{
	static const char *const calls[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
					     "__se_sys_",  "__do_sys_",	   NULL };
	static const char *const faults[] = { "handle_mm_fault", "do_user_addr_fault",
					      "do_page_fault", "exc_page_fault", NULL };
	return after_prefix(name, faults) ? "page fault" : after_prefix(name, calls);
}

/* Where the kernel's frames do not have the call, it is known by its wrapper. NULL for a function
 * that any call may pass through. */
static const char *wrapped_call(struct ep_catalog *catalog, const char *name)
{
	static const char *const locks[] = { "pthread_", "sem_",      "new_sem_",
					     "lll_",	 "timedwait", NULL };
	static const char *const aliases[] = { "GI_", "libc_", NULL };
	if (!*name || strcasestr(name, "syscall") || ep_starts_with(name, "__cp_"))
		return NULL;
	for (const char *rest = name; rest; rest = after_prefix(name, aliases))
		name = rest + strspn(rest, "_");
	if (strstr(name, "futex") || after_prefix(name, locks))
		return "futex";
	size_t length = strcspn(name, "@");
	const char *variant = strstr(name, "_nocancel");
	struct ep_pool *strings = &catalog->strings;
	return ep_pool_string(
		strings, ep_pool_add(strings, name, variant ? (size_t)(variant - name) : length));
}

static bool is_system_object(const struct ep_catalog *catalog, const struct ep_object *object)
{
	static const char *const libraries[] = { "libc.so",   "libc-2", "libpthread", "ld-",
						 "libstdc++", "libc++", "libgcc",     "libgomp",
						 "librt",     NULL };
	if (object->kind == EP_OBJECT_INTERPRETED)
		return ep_runtime_is_standard_source(ep_catalog_string(catalog, object->path));
	return ep_object_is_kernel(object->kind) || object->kind == EP_OBJECT_VDSO ||
	       object->kind == EP_OBJECT_UNKNOWN ||
	       after_prefix(ep_catalog_string(catalog, object->name), libraries);
}

/* The same kind of library, where it is compiled into the program. */
static bool is_system_function(const char *name)
{
	static const char *const prefixes[] = {
		"std::",    "<std::",	 "core::",   "<core::",	 "__gthread", "__gnu_",
		"__futex",  "__lll_",	 "__libc_",  "pthread_", "__pthread", "runtime.",
		"runtime/", "internal/", "syscall.", "sync.",	 NULL
	};
	return after_prefix(name, prefixes);
}

const char *ep_blocked_in(struct ep_catalog *catalog, uint32_t node)
{
	const char *call = NULL;
	for (; !call && !ep_node_is_root(node); node = catalog->nodes.items[node].parent) {
		const struct ep_frame *frame = ep_node_frame(catalog, node);
		const struct ep_object *object = ep_frame_object(catalog, frame);
		const char *name = name_of(catalog, frame);
		if (ep_object_is_kernel(object->kind)) {
			call = kernel_call(name);
		} else if (!is_system_object(catalog, object) && !is_system_function(name)) {
			break;
		} else {
			call = object->kind == EP_OBJECT_INTERPRETED ? name
								     : wrapped_call(catalog, name);
		}
	}
	return call ?: UNKNOWN;
}

uint32_t ep_own_node(const struct ep_catalog *catalog, uint32_t node)
{
	uint32_t in_user_code = 0;
	for (; !ep_node_is_root(node); node = catalog->nodes.items[node].parent) {
		const struct ep_frame *frame = ep_node_frame(catalog, node);
		const struct ep_object *object = ep_frame_object(catalog, frame);
		if (!is_system_object(catalog, object) &&
		    !is_system_function(name_of(catalog, frame)))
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
	return own ? ep_catalog_string(catalog, ep_function_long_label(function)) : UNKNOWN;
}
