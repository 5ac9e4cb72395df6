/* The kernel, its modules and its generated code. Addresses in the kernel stay as recorded; in the
 * others they count from the start. */
#include <sys/utsname.h>

#include "lib/base/text.h"
#include "lib/symbol/build_id.h"
#include "lib/symbol/dso/binary.h"
#include "lib/symbol/dso/kernel.h"
#include "lib/symbol/kernel/kallsyms.h"
#include "lib/symbol/kernel/kaslr.h"
#include "lib/symbol/kernel/running_kernel.h"

/* Each source of names may have the code somewhere else (KASLR): its shift is added to an address
 * inside the object. */
struct kernel_code {
	struct ep_dso dso;
	bool is_loaded;
	const struct ep_supplied *supplied;
	struct ep_kallsyms *kallsyms;
	uint64_t kallsyms_shift;
	bool same_boot; /* What lies outside the kernel's image is where the list says. */
	bool sought_image;
	struct ep_dso *image; /* vmlinux or the .ko */
	uint64_t image_shift;
};

static bool is_module(const struct kernel_code *code)
{
	return code->dso.info.kind == EP_OBJECT_MODULE;
}

/* The symbol whose address is the kernel's `base`. */
static const char *reference_name(const struct kernel_code *kernel)
{
	return ep_ends_with(kernel->dso.info.path, "_stext") ? "_stext" : "_text";
}

static struct ep_kallsyms *running_kallsyms(struct ep_dsos *set)
{
	if (!set->running_kallsyms)
		set->running_kallsyms = ep_kallsyms_open(EP_RUNNING_KALLSYMS);
	return set->running_kallsyms;
}

static struct ep_dso *find_vmlinux(struct kernel_code *kernel)
{
	struct ep_dsos *set = kernel->dso.set;
	struct utsname here;
	uname(&here);
	const char *release =
		set->options.kernel_release ? set->options.kernel_release : here.release;
	EP_AUTO_FREE char *in_boot = ep_format("/boot/vmlinux-%s", release);
	EP_AUTO_FREE char *in_modules = ep_format("/lib/modules/%s/vmlinux", release);
	struct ep_dso *image = ep_binary_if_found(set, &kernel->dso.info.id, in_boot);
	return image ? image : ep_binary_if_found(set, &kernel->dso.info.id, in_modules);
}

static struct ep_dso *image_of(struct kernel_code *code)
{
	const struct ep_dso_info *info = &code->dso.info;
	if (code->sought_image || !info->base)
		return code->image;
	code->sought_image = true;
	if (is_module(code))
		return code->image = ep_binary_if_found(code->dso.set, &info->id, info->path);
	struct ep_dso *image = find_vmlinux(code);
	uint64_t reference = image ? ep_binary_symbol_address(image, reference_name(code)) : 0;
	code->image_shift = reference - info->base;
	return code->image = reference ? image : NULL;
}

static bool use_kallsyms(struct kernel_code *kernel, struct ep_kallsyms *kallsyms)
{
	uint64_t reference = ep_kallsyms_reference(kallsyms, reference_name(kernel));
	uint64_t base = kernel->dso.info.base;
	if (!reference)
		return false;
	kernel->kallsyms = kallsyms;
	kernel->kallsyms_shift = base ? reference - base : 0;
	kernel->same_boot = !kernel->kallsyms_shift || kernel->dso.set->options.live;
	return true;
}

static bool use_kallsyms_file(struct kernel_code *kernel, const char *path)
{
	struct ep_kallsyms *kallsyms = ep_kallsyms_open(path);
	if (use_kallsyms(kernel, kallsyms))
		return true;
	ep_kallsyms_free(kallsyms);
	return false;
}

static bool is_running_kernel(struct kernel_code *kernel)
{
	struct ep_dsos *set = kernel->dso.set;
	const struct ep_dso_info *info = &kernel->dso.info;
	if (set->options.live)
		return true;
	if (info->id.size) {
		struct ep_object_id running = ep_running_kernel_id();
		return ep_id_equal(&info->id, &running);
	}
	return set->same_host && set->same_release &&
	       ep_kallsyms_reference(running_kallsyms(set), reference_name(kernel)) == info->base;
}

static void load_kernel(struct kernel_code *kernel)
{
	struct ep_dso *dso = &kernel->dso;
	const char *given = dso->set->search.paths.kallsyms;
	if (given) {
		if (!use_kallsyms_file(kernel, given))
			ep_dso_set_problem(dso, "the --kallsyms file has no address for _text",
					   "copy /proc/kallsyms as root");
		return;
	}
	if (kernel->supplied)
		return;
	bool running = is_running_kernel(kernel);
	if (running && dso->info.base && use_kallsyms(kernel, running_kallsyms(dso->set)))
		return;
	EP_AUTO_FREE char *cached = ep_perf_cache_path(&dso->info.id, "kallsyms");
	if ((cached && dso->info.base && use_kallsyms_file(kernel, cached)) || image_of(kernel))
		return;
	if (running)
		ep_dso_set_problem(dso, "the kernel hides its addresses",
				   "run as root, or lower kernel.kptr_restrict");
	else
		ep_dso_set_problem(dso, "it is not the kernel that runs here",
				   "give --kallsyms, or its vmlinux with --debug-dir");
}

static struct kernel_code *loaded(struct ep_dso *dso);

/* The recorder has moved the kernel's image, and only what lies with it. */
static uint64_t kallsyms_shift_at(const struct kernel_code *code, uint64_t address)
{
	bool stayed = !is_module(code) && code->same_boot &&
		      !ep_kaslr_moves(code->dso.info.base, address);
	return stayed ? 0 : code->kallsyms_shift;
}

static void load_module(struct kernel_code *module)
{
	struct ep_dsos *set = module->dso.set;
	const struct ep_dso_info *info = &module->dso.info;
	const struct kernel_code *kernel = set->kernel ? loaded(set->kernel) : NULL;
	bool listed = kernel && kernel->kallsyms && kernel->same_boot;
	module->same_boot = true;
	if (set->options.live || (listed && set->search.paths.kallsyms)) {
		module->kallsyms = listed ? kernel->kallsyms : running_kallsyms(set);
		module->kallsyms_shift =
			info->base + (listed ? kallsyms_shift_at(kernel, info->base) : 0);
		return;
	}
	struct ep_object_id id = { 0 };
	uint64_t start = ep_running_module(info->name, &id);
	if (start &&
	    (info->id.size ? ep_id_equal(&id, &info->id) : listed && start == info->base)) {
		module->kallsyms = running_kallsyms(set);
		module->kallsyms_shift = start;
	} else if (!module->supplied && !image_of(module)) {
		ep_dso_set_problem(&module->dso, "that build of the module is not loaded here",
				   "give --kallsyms, or its .ko with --debug-dir");
	}
}

static struct kernel_code *loaded(struct ep_dso *dso)
{
	struct kernel_code *code = (struct kernel_code *)dso;
	if (code->is_loaded)
		return code;
	code->is_loaded = true;
	code->supplied = ep_dsos_supplied(dso->set, dso->info.path);
	if (is_module(code))
		load_module(code);
	else
		load_kernel(code);
	return code;
}

static uint64_t from_base(struct ep_dso *dso, uint64_t address, uint64_t offset, uint64_t time)
{
	return dso->info.kind == EP_OBJECT_MODULE ? address - dso->info.base : address;
}

static bool find_supplied(struct kernel_code *code, uint64_t address, struct ep_symbol *symbol)
{
	const struct ep_symtab *symtab = &code->supplied->symtab;
	if (ep_symbol_of_entry(ep_symtab_find(symtab, address), symbol))
		return true;
	/* A module's are either its own addresses or the kernel's. */
	uint64_t base = code->dso.info.base;
	if (!is_module(code) || !ep_symbol_of_entry(ep_symtab_find(symtab, address + base), symbol))
		return false;
	symbol->start -= base;
	return true;
}

static bool kernel_function(struct ep_dso *dso, uint64_t address, struct ep_symbol *symbol)
{
	struct kernel_code *code = loaded(dso);
	if (code->kallsyms) {
		uint64_t shift = kallsyms_shift_at(code, address);
		const struct ep_symtab_entry *entry =
			ep_kallsyms_find(code->kallsyms, address + shift, code->same_boot);
		if (!ep_symbol_of_entry(entry, symbol))
			return false;
		symbol->start -= shift;
		return true;
	}
	if (code->supplied)
		return find_supplied(code, address, symbol);
	if (!code->image || !ep_dso_function(code->image, address + code->image_shift, symbol))
		return false;
	symbol->start -= code->image_shift;
	return true;
}

static void kernel_lines(struct ep_dso *dso, const uint64_t *addresses, size_t count,
			 ep_lines_callback *callback, void *context)
{
	struct kernel_code *code = loaded(dso);
	if (!image_of(code))
		return;
	EP_AUTO_FREE uint64_t *shifted = ep_alloc_zeroed(count, sizeof(*shifted));
	size_t usable = 0; /* Those that wrap around lie far outside the image. */
	for (; usable < count; usable++) {
		shifted[usable] = addresses[usable] + code->image_shift;
		if (usable && shifted[usable] < shifted[usable - 1])
			break;
	}
	ep_dso_lines(code->image, shifted, usable, callback, context);
}

static struct ep_bytes kernel_bytes(struct ep_dso *dso, uint64_t address, size_t size)
{
	struct kernel_code *code = loaded(dso);
	return image_of(code) ? ep_dso_code(code->image, address + code->image_shift, size)
			      : (struct ep_bytes){ 0 };
}

static void kernel_destroy(struct ep_dso *dso)
{
	struct kernel_code *code = (struct kernel_code *)dso;
	if (!is_module(code) && code->kallsyms != dso->set->running_kallsyms)
		ep_kallsyms_free(code->kallsyms);
}

static const struct ep_dso_ops kernel_ops = {
	.address = from_base,
	.function = kernel_function,
	.lines = kernel_lines,
	.code = kernel_bytes,
	.destroy = kernel_destroy,
};

struct ep_dso *ep_kernel_for_stored(struct ep_dsos *set, const struct ep_dso_info *stored)
{
	struct ep_dso *dso = ep_dso_new(set, sizeof(struct kernel_code), &kernel_ops, stored);
	if (stored->kind == EP_OBJECT_KERNEL)
		set->kernel = dso;
	return dso;
}

/* /lib/modules/6.1/snd-pcm.ko.xz is [snd_pcm]. */
static char *module_name(const char *path)
{
	const char *file = ep_basename(path), *extension = strstr(file, ".ko");
	if (!extension)
		return ep_strdup(file);
	char *name = ep_format("[%.*s]", (int)(extension - file), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

struct ep_dso *ep_kernel_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id)
{
	if (set->kernel && ep_starts_with(mapping->path, "__entry_SYSCALL_64_trampoline"))
		return set->kernel;
	bool core = ep_starts_with(mapping->path, EP_KERNEL_NAME);
	EP_AUTO_FREE char *name = core ? ep_strdup(EP_KERNEL_NAME) : module_name(mapping->path);
	return ep_kernel_for_stored(set, &(struct ep_dso_info){
						 .kind = core ? EP_OBJECT_KERNEL : EP_OBJECT_MODULE,
						 .path = mapping->path,
						 .name = name,
						 .id = *id,
						 .base = core ? mapping->offset : mapping->start,
					 });
}

struct ksymbol {
	struct ep_dso dso;
	uint32_t length;
};

static bool ksymbol_function(struct ep_dso *dso, uint64_t address, struct ep_symbol *symbol)
{
	*symbol = (struct ep_symbol){ 0, ((struct ksymbol *)dso)->length, dso->info.name };
	return address < symbol->size;
}

struct ep_dso *ep_kernel_for_ksymbol(struct ep_dsos *set, const struct ep_ksymbol_record *record)
{
	static const struct ep_dso_ops ops = { .address = from_base, .function = ksymbol_function };
	struct ksymbol *ksymbol = ep_dso_new(set, sizeof(*ksymbol), &ops,
					     &(struct ep_dso_info){
						     .kind = EP_OBJECT_MODULE,
						     .path = record->name,
						     .name = record->name,
						     .base = record->address,
					     });
	ksymbol->length = record->length;
	return &ksymbol->dso;
}
