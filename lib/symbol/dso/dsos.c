#include "lib/symbol/dso/dsos.h"

#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "lib/base/text.h"
#include "lib/runtime/runtime.h"
#include "lib/symbol/build_id.h"
#include "lib/symbol/dso/binary.h"
#include "lib/symbol/dso/jit.h"
#include "lib/symbol/dso/kernel.h"
#include "lib/symbol/kernel/kallsyms.h"

struct ep_dsos *ep_dsos_new(const struct ep_dsos_options *options)
{
	struct ep_dsos *dsos = ep_new(struct ep_dsos);
	dsos->made_ns = ep_clock_ns(CLOCK_REALTIME);
	dsos->options = *options;
	dsos->search.notes = options->notes;
	if (options->paths)
		dsos->search.paths = *options->paths;

	struct utsname here;
	uname(&here);
	const char *host = options->hostname, *release = options->kernel_release;
	dsos->same_host = options->live || (host && strcmp(host, here.nodename) == 0);
	dsos->other_host = !dsos->same_host && host && host[0];
	dsos->same_release = options->live || (release && strcmp(release, here.release) == 0);
	ep_descriptors_budget(dsos);
	return dsos;
}

static void free_supplied(struct ep_supplied *supplied)
{
	ep_symtab_free(&supplied->symtab);
	free(supplied);
}

void ep_dsos_free(struct ep_dsos *dsos)
{
	if (!dsos)
		return;
	ep_vec_for(dso, &dsos->all)
		ep_dso_free(*dso);
	struct ep_map_slot entry;
	for (size_t at = 0; ep_map_next(&dsos->expected_ids, &at, &entry);)
		free((void *)(uintptr_t)entry.value);
	for (size_t at = 0; ep_map_next(&dsos->supplied, &at, &entry);)
		free_supplied((void *)(uintptr_t)entry.value);
	ep_kallsyms_free(dsos->running_kallsyms);
	ep_search_free(&dsos->search);
	ep_pool_free(&dsos->paths);
	ep_pool_free(&dsos->keys);
	ep_map_free(&dsos->jit_by_pid);
	ep_map_free(&dsos->advice_by_pid);
	ep_map_free(&dsos->expected_ids);
	ep_map_free(&dsos->supplied);
	ep_vec_free(&dsos->all);
	ep_vec_free(&dsos->by_key);
	ep_symbol_texts_free(&dsos->texts);
	ep_buffer_free(&dsos->code);
	free(dsos);
}

void ep_dsos_expect_build_id(struct ep_dsos *dsos, const char *path, struct ep_bytes build_id)
{
	struct ep_object_id id = ep_build_id(build_id);
	uint32_t number = ep_dsos_path_number(dsos, path);
	free(ep_map_get_pointer(&dsos->expected_ids, number));
	ep_map_set_pointer(&dsos->expected_ids, number, ep_memdup(&id, sizeof(id)));
}

void ep_dsos_supply_symbols(struct ep_dsos *dsos, const char *path, uint64_t text_address,
			    uint64_t text_offset, const struct ep_symbol *symbols, size_t count)
{
	if (!count || ep_dsos_supplied(dsos, path))
		return;
	struct ep_supplied *supplied = ep_new(struct ep_supplied);
	supplied->text_address = text_address;
	supplied->text_offset = text_offset;
	struct ep_symtab *symtab = &supplied->symtab;
	for (const struct ep_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		const char *name = symbol->name;
		ep_symtab_add(symtab, (struct ep_symtab_entry){
					      .start = symbol->start,
					      .end = ep_add_saturating(symbol->start, symbol->size),
					      .name = name ? ep_arena_copy(&symtab->names, name,
									   strlen(name))
							   : NULL,
				      });
	}
	ep_symtab_sort(symtab);
	ep_map_set_pointer(&dsos->supplied, ep_dsos_path_number(dsos, path), supplied);
}

static struct ep_object_id id_of(struct ep_dsos *dsos, const struct ep_mmap_record *mapping)
{
	size_t size = EP_MIN(mapping->build_id_size, sizeof(mapping->build_id));
	struct ep_object_id id = ep_build_id((struct ep_bytes){ mapping->build_id, size });
	if (id.size || !dsos->expected_ids.used)
		return id;
	const struct ep_object_id *expected =
		ep_map_get_pointer(&dsos->expected_ids, ep_dsos_path_number(dsos, mapping->path));
	return expected ? *expected : id;
}

/* With the path, all that tells one object from another. */
struct key {
	uint64_t device, inode, generation, start, length;
	uint8_t build_id[24];
};

static uint32_t key_number(struct ep_dsos *dsos, struct key key, const char *path,
			   const struct ep_object_id *id)
{
	memcpy(key.build_id, id->bytes, EP_MIN(id->size, sizeof(key.build_id)));
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	ep_buffer_put(&bytes, &key, sizeof(key));
	ep_buffer_text(&bytes, path);
	uint32_t number = ep_pool_add(&dsos->keys, bytes.items, bytes.count);
	ep_vec_at(&dsos->by_key, number);
	return number;
}

static bool is_anonymous(const struct ep_mmap_record *mapping)
{
	static const char *const prefixes[] = {
		"//anon",	"/dev/zero", "/anon_hugepage",
		"[heap]",	"[stack",    "[anon:",
		"[anon_shmem:", "/SYSV",     "/memfd:doublemapper",
		"/memfd:jit",
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(prefixes); i++)
		if (ep_starts_with(mapping->path, prefixes[i]))
			return true;
	/* .NET's precompiled libraries are not ELF, and its perf map names their code too. */
	if (ep_ends_with(mapping->path, ".dll"))
		return true;
	/* A JIT shares its memfd between a view to write and a view to run. A loader does not. */
	return !mapping->path[0] ||
	       (ep_starts_with(mapping->path, "/memfd:") && mapping->flags & MAP_SHARED);
}

static bool is_jitdump(const char *path)
{
	const char *name = ep_basename(path);
	return ep_starts_with(name, "jit-") && fnmatch("jit-[0-9]*.dump*", name, 0) == 0;
}

bool ep_dso_is_mapped_by(const struct ep_dso *dso, const struct ep_mmap_record *mapping,
			 uint64_t offset)
{
	if (is_anonymous(mapping) || is_jitdump(mapping->path))
		return dso->info.kind == EP_OBJECT_JIT;
	size_t length = strlen(dso->info.path);
	return offset == mapping->offset && strncmp(mapping->path, dso->info.path, length) == 0 &&
	       (!mapping->path[length] || strcmp(mapping->path + length, " (deleted)") == 0);
}

static struct ep_dso *for_kernel_mapping(struct ep_dsos *dsos, const struct ep_mmap_record *mapping)
{
	struct ep_object_id id = id_of(dsos, mapping);
	uint32_t number =
		key_number(dsos, (struct key){ .start = mapping->start }, mapping->path, &id);
	if (!dsos->by_key.items[number])
		dsos->by_key.items[number] = ep_kernel_for_mapping(dsos, mapping, &id);
	return dsos->by_key.items[number];
}

static struct ep_dso *for_file_mapping(struct ep_dsos *dsos, const struct ep_mmap_record *mapping)
{
	struct ep_object_id id = id_of(dsos, mapping);
	struct key key = { 0 };
	if (!id.size)
		key = (struct key){ .device = ep_map_key(mapping->major, mapping->minor),
				    .inode = mapping->inode,
				    .generation = mapping->inode_generation };
	/* A 32-bit process has a vdso of its own. */
	key.start = mapping->path[0] == '[' && mapping->start <= UINT32_MAX;
	uint32_t number = key_number(dsos, key, mapping->path, &id);
	struct ep_dso *known = dsos->by_key.items[number];
	struct ep_dso *dso = ep_binary_for_mapping(dsos, mapping, &id, known);
	if (!known || dso->info.serial > known->info.serial)
		dsos->by_key.items[number] = dso;
	return dso;
}

struct ep_dso *ep_dsos_for_mapping(struct ep_dsos *dsos, const struct ep_mmap_record *mapping)
{
	if (mapping->kernel)
		return for_kernel_mapping(dsos, mapping);
	if (is_anonymous(mapping))
		return ep_dsos_for_jit(dsos, mapping->pid);
	const char *advice = ep_runtime_map_advice(mapping->path);
	if (advice)
		*ep_map_at(&dsos->advice_by_pid, mapping->pid) = (uintptr_t)advice;
	if (!is_jitdump(mapping->path))
		return for_file_mapping(dsos, mapping);
	struct ep_dso *jit = ep_dsos_for_jit(dsos, mapping->pid);
	ep_jit_add_dump(jit, mapping);
	return jit;
}

struct ep_dso *ep_dsos_for_ksymbol(struct ep_dsos *dsos, const struct ep_ksymbol_record *ksymbol)
{
	struct key key = { .start = ksymbol->address, .length = ksymbol->length };
	uint32_t number = key_number(dsos, key, ksymbol->name, &(struct ep_object_id){ 0 });
	if (!dsos->by_key.items[number])
		dsos->by_key.items[number] = ep_kernel_for_ksymbol(dsos, ksymbol);
	return dsos->by_key.items[number];
}

struct ep_dso *ep_dsos_for_jit(struct ep_dsos *dsos, uint32_t pid)
{
	struct ep_dso *dso =
		ep_jit_for_process(dsos, pid, ep_map_get_pointer(&dsos->jit_by_pid, pid));
	ep_map_set_pointer(&dsos->jit_by_pid, pid, dso);
	return dso;
}

void ep_dsos_forget_process(struct ep_dsos *dsos, uint32_t pid)
{
	struct ep_dso *jit = ep_map_get_pointer(&dsos->jit_by_pid, pid);
	if (jit)
		ep_jit_end(jit);
	ep_map_remove(&dsos->advice_by_pid, pid);
}

struct ep_dso *ep_dsos_for_stored(struct ep_dsos *dsos, const struct ep_dso_info *stored)
{
	static const struct ep_dso_ops nothing_known = { 0 };
	struct key key = { .device = UINT64_MAX,
			   .inode = ep_map_key(stored->kind, stored->flags),
			   .start = stored->base };
	uint32_t number = key_number(dsos, key, stored->path, &stored->id);
	struct ep_dso **dso = &dsos->by_key.items[number];
	if (*dso)
		return *dso;
	if (stored->id.size && ep_object_is_kernel(stored->kind))
		*dso = ep_kernel_for_stored(dsos, stored);
	else if (stored->id.size)
		*dso = ep_binary_for_id(dsos, stored);
	else if (stored->kind == EP_OBJECT_JIT && dsos->options.reads_jit_files)
		*dso = ep_jit_for_stored(dsos, stored);
	else
		*dso = ep_dso_new(dsos, sizeof(**dso), &nothing_known, stored);
	return *dso;
}

static void forget_dead(struct ep_dsos *dsos)
{
	struct ep_pool keys = dsos->keys;
	typeof(dsos->by_key) by_key = dsos->by_key;
	struct ep_map jit_by_pid = dsos->jit_by_pid;
	dsos->keys = (struct ep_pool){ 0 };
	dsos->by_key = (typeof(by_key)){ 0 };
	dsos->jit_by_pid = (struct ep_map){ 0 };
	for (uint32_t i = 0; i < by_key.count; i++) {
		struct ep_bytes key = ep_pool_get(&keys, i);
		if (by_key.items[i] && !by_key.items[i]->dead)
			*ep_vec_at(&dsos->by_key, ep_pool_add(&dsos->keys, key.data, key.size)) =
				by_key.items[i];
	}
	struct ep_map_slot entry;
	for (size_t at = 0; ep_map_next(&jit_by_pid, &at, &entry);)
		if (!((const struct ep_dso *)(uintptr_t)entry.value)->dead)
			*ep_map_at(&dsos->jit_by_pid, entry.key) = entry.value;
	ep_pool_free(&keys);
	ep_vec_free(&by_key);
	ep_map_free(&jit_by_pid);
}

void ep_dsos_sweep(struct ep_dsos *dsos, uint64_t now, bool short_of_memory)
{
	ep_vec_for(each, &dsos->all) {
		struct ep_dso *dso = *each;
		dso->dead = !dso->references && dso->kept_until < now &&
			    dso->info.kind != EP_OBJECT_KERNEL &&
			    (short_of_memory || !dso->sampled);
	}
	ep_vec_for(dso, &dsos->all)
		if (!(*dso)->dead && (*dso)->ops->trim)
			(*dso)->ops->trim(*dso, short_of_memory);
	forget_dead(dsos);

	uint32_t kept = 0;
	ep_vec_for(each, &dsos->all) {
		struct ep_dso *dso = *each;
		if (dso->dead) {
			ep_dso_free(dso);
			continue;
		}
		dso->sampled = false;
		dso->info.serial = kept;
		dsos->all.items[kept++] = dso;
	}
	dsos->all.count = kept;
}
