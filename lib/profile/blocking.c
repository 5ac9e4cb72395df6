#include "lib/profile/blocking.h"

#include "lib/base/text.h"
#include "lib/profile/own.h"

#define UNKNOWN "[unknown]"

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
	return ep_after_any_prefix(name, faults) ? "page fault" : ep_after_any_prefix(name, calls);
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
	for (const char *rest = name; rest; rest = ep_after_any_prefix(name, aliases))
		name = rest + strspn(rest, "_");
	if (strstr(name, "futex") || ep_after_any_prefix(name, locks))
		return "futex";
	size_t length = strcspn(name, "@");
	const char *variant = strstr(name, "_nocancel");
	struct ep_pool *strings = &catalog->strings;
	return ep_pool_string(
		strings, ep_pool_add(strings, name, variant ? (size_t)(variant - name) : length));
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
		} else if (!ep_frame_is_system(catalog, frame)) {
			break;
		} else {
			call = object->kind == EP_OBJECT_INTERPRETED ? name
								     : wrapped_call(catalog, name);
		}
	}
	return call ?: UNKNOWN;
}
