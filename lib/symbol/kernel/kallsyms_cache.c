/* The file is the kernel's ID, a count, that many entries and one more for the end, and the names.
 */
#include "lib/symbol/kernel/kallsyms_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/symbol/kernel/kernel_id.h"

#define FILE_NAME "kallsyms-1"

struct header {
	uint8_t id[EP_MAX_OBJECT_ID_SIZE];
	uint32_t count, size;
};

struct entry {
	uint32_t offset;
	uint32_t name; /* From the start of the file; 0 for none. */
};

static char *cache_home(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (chosen && *chosen == '/')
		return ep_strdup(chosen);
	return home && *home == '/' ? ep_format("%s/.cache", home) : NULL;
}

static bool identify(struct header *header)
{
	struct ep_object_id id = ep_running_kernel_id();
	memcpy(header->id, id.bytes, id.size);
	return id.size;
}

static const struct entry *entries_of(const struct ep_kallsyms_cache *cache)
{
	return (const void *)(cache->file.data + sizeof(struct header));
}

bool ep_kallsyms_cache_open(struct ep_kallsyms_cache *cache)
{
	EP_AUTO_FREE char *home = cache_home();
	EP_AUTO_FREE char *path = home ? ep_format("%s/evprof/" FILE_NAME, home) : NULL;
	/* Not by ep_open_regular(): the cache is private, but makes no output so. */
	EP_AUTO_CLOSE int fd =
		path ? open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
	struct header found, wanted = { 0 };
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() || !identify(&wanted) ||
	    ep_pread_full(fd, &found, sizeof(found), 0) != sizeof(found) ||
	    memcmp(found.id, wanted.id, sizeof(found.id)) != 0 || found.size != status.st_size ||
	    sizeof(found) + (found.count + UINT64_C(1)) * sizeof(struct entry) >= found.size)
		return false;
	const uint8_t *bytes = mmap(NULL, found.size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return false;
	*cache = (struct ep_kallsyms_cache){ { bytes, found.size }, found.count };
	if (bytes[found.size - 1]) /* The last name would not end. */
		ep_kallsyms_cache_close(cache);
	return cache->count;
}

bool ep_kallsyms_cache_find(const struct ep_kallsyms_cache *cache, uint64_t base, uint64_t address,
			    struct ep_symtab_entry *found)
{
	if (!cache->count)
		return false;
	const struct entry *entry = entries_of(cache);
	if (address - base < entry->offset || address - base >= entry[cache->count].offset)
		return false;
	for (size_t count = cache->count, half; (half = count / 2); count -= half)
		if (entry[half].offset <= address - base)
			entry += half;
	bool is_named = entry->name && entry->name < cache->file.size;
	*found = (struct ep_symtab_entry){ base + entry->offset, base + entry[1].offset,
					   is_named ? (const char *)cache->file.data + entry->name
						    : NULL,
					   .binding = EP_BINDING_GLOBAL, .unsized = true };
	return true;
}

void ep_kallsyms_cache_close(struct ep_kallsyms_cache *cache)
{
	if (cache->file.data)
		munmap((void *)cache->file.data, cache->file.size);
	*cache = (struct ep_kallsyms_cache){ 0 };
}

/* Under sudo the home may be another user's, who could not remove what root left there. */
static bool make_own_folder(const char *path)
{
	EP_AUTO_FREE char *parent = ep_strndup(path, (size_t)(strrchr(path, '/') - path) + 1);
	struct stat status;
	if (stat(parent, &status) == 0 && status.st_uid == geteuid())
		mkdir(path, 0700);
	return stat(path, &status) == 0 && status.st_uid == geteuid();
}

static void save(const ep_buffer *bytes)
{
	EP_AUTO_FREE char *home = cache_home();
	EP_AUTO_FREE char *folder = home ? ep_format("%s/evprof", home) : NULL;
	if (!home || !make_own_folder(home) || !make_own_folder(folder))
		return;
	EP_AUTO_FREE char *path = ep_format("%s/" FILE_NAME, folder), *temporary = NULL;
	int fd = ep_create_beside(path, 0600, &temporary);
	if (fd < 0)
		return;
	bool is_whole = ep_write_full(fd, bytes->items, bytes->count) == 0;
	if (close(fd) < 0 || !is_whole || rename(temporary, path) < 0)
		unlink(temporary);
}

void ep_kallsyms_cache_write(const struct ep_symtab *core, uint64_t base)
{
	const struct ep_symtab_entry *all = core->entries.items;
	size_t first = 0, end = 0;
	for (size_t i = 0;
	     i + 1 < core->entries.count && EP_MAX(all[i + 1].start, base) - base < UINT32_MAX;
	     i++) {
		first += all[i].start < base;
		end = all[i].name ? i + 1 : end;
	}
	struct header header = { .count = (uint32_t)(end - first) };
	if (end <= first || !identify(&header))
		return;
	EP_AUTO_BUFFER ep_buffer file = { 0 };
	ep_vec_resize(&file, sizeof(header) + (header.count + 1) * sizeof(struct entry));
	for (size_t i = first; i <= end; i++) {
		bool is_named = all[i].name && all[i].binding != EP_BINDING_OBSOLETE;
		struct entry entry = { (uint32_t)(all[i].start - base),
				       is_named ? (uint32_t)file.count : 0 };
		memcpy(file.items + sizeof(header) + (i - first) * sizeof(entry), &entry,
		       sizeof(entry));
		if (is_named)
			ep_buffer_put(&file, all[i].name, strlen(all[i].name) + 1);
	}
	header.size = (uint32_t)file.count;
	memcpy(file.items, &header, sizeof(header));
	save(&file);
}
