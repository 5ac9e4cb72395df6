#include "lib/symbol/kernel/running_kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/symbol/build_id.h"
#include "lib/symbol/kernel/kallsyms.h"

#define UPPER_HALF (UINT64_C(1) << 63)

struct module {
	char name[68]; /* In brackets. */
	uint64_t start, size;
};

typedef EP_VEC(struct module) module_vec;

static struct ep_object_id module_id(const struct module *module)
{
	EP_AUTO_FREE char *path = ep_format("/sys/module/%.*s/notes/.note.gnu.build-id",
					    (int)strlen(module->name) - 2, module->name + 1);
	return ep_build_id_in_file(path);
}

static int compare_modules(const void *a, const void *b)
{
	return EP_COMPARE(((const struct module *)a)->start, ((const struct module *)b)->start);
}

static module_vec read_modules(void)
{
	module_vec modules = { 0 };
	EP_AUTO_FREE char *list = ep_read_file("/proc/modules", 16 * EP_MIB, NULL);
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		struct module module;
		char name[64];
		if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &module.size,
			   &module.start) != 3 ||
		    !module.start)
			continue;
		snprintf(module.name, sizeof(module.name), "[%s]", name);
		ep_vec_push(&modules, module);
	}
	/* The size counts data too, which since Linux 6.4 lies elsewhere. */
	ep_vec_sort(&modules, compare_modules);
	for (size_t i = 1; i < modules.count; i++) {
		struct module *before = &modules.items[i - 1];
		before->size = EP_MIN(before->size, modules.items[i].start - before->start);
	}
	return modules;
}

uint64_t ep_running_module(const char *name, struct ep_object_id *id)
{
	uint64_t start = 0;
	module_vec modules = read_modules();
	ep_vec_for(module, &modules) {
		if (strcmp(module->name, name) == 0) {
			start = module->start;
			*id = module_id(module);
		}
	}
	ep_vec_free(&modules);
	return start;
}

static struct ep_mmap_record make_mapping(const char *path, uint64_t start, uint64_t length,
					  struct ep_object_id id)
{
	struct ep_mmap_record mapping = {
		.pid = UINT32_MAX,
		.start = start,
		.length = length,
		.path = path,
		.kernel = true,
		.executable = true,
		.build_id_size = EP_MIN(id.size, EP_MAX_BUILD_ID_SIZE),
		.protection = PROT_READ | PROT_EXEC,
	};
	memcpy(mapping.build_id, id.bytes, mapping.build_id_size);
	return mapping;
}

void ep_kernel_mappings(void (*callback)(void *context, const struct ep_mmap_record *mapping),
			void *context)
{
	struct ep_kallsyms *kallsyms = ep_kallsyms_open(EP_RUNNING_KALLSYMS);
	uint64_t text = ep_kallsyms_reference(kallsyms, "_text");
	uint64_t reference = text ? text : ep_kallsyms_reference(kallsyms, "_stext");
	ep_kallsyms_free(kallsyms);

	/* Finding the kernel's end would mean reading most of kallsyms. So its mapping goes to the
	 * top of memory, and modules' mappings take precedence. */
	uint64_t start = reference ? reference : UPPER_HALF;
	struct ep_mmap_record mapping =
		make_mapping(text || !reference ? EP_KERNEL_NAME "_text" : EP_KERNEL_NAME "_stext",
			     start, UINT64_MAX - start, ep_running_kernel_id());
	mapping.offset = reference;
	callback(context, &mapping);

	module_vec modules = read_modules();
	ep_vec_for(module, &modules) {
		mapping =
			make_mapping(module->name, module->start, module->size, module_id(module));
		callback(context, &mapping);
	}
	ep_vec_free(&modules);
}
