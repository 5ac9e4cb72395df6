#include "lib/symbol/search/search.h"

#include <errno.h>
#include <fts.h>
#include <zlib.h>

#include "lib/base/cursor.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/build_id.h"
#include "lib/symbol/search/debuginfod.h"

#define AUTO_STRINGS EP_CLEANUP(ep_string_vec_free)
#define add_path(paths, ...) ep_vec_push(paths, ep_format(__VA_ARGS__))

struct ep_indexed_file {
	struct ep_object_id id;
	char *path;
};

static int directory_length(const char *path)
{
	return (int)(ep_basename(path) - path);
}

static char *build_id_path(const char *directory, const struct ep_object_id *id, const char *suffix)
{
	struct ep_id_text hex = ep_id_text(id);
	return ep_format("%s/.build-id/%.2s/%s%s", directory, hex.text, hex.text + 2, suffix);
}

char *ep_perf_cache_path(const struct ep_object_id *id, const char *item)
{
	const char *home = getenv("HOME");
	if (!home || id->kind != EP_ID_BUILD)
		return NULL;
	EP_AUTO_FREE char *cache = ep_format("%s/.debug", home);
	EP_AUTO_FREE char *suffix = ep_format("%s%s", item[0] ? "/" : "", item);
	return build_id_path(cache, id, suffix);
}

/* Candidates. */

static void add_roots(const struct ep_search *search, const struct ep_wanted *wanted,
		      ep_string_vec *roots)
{
	if (search->paths.symfs)
		add_path(roots, "%s/", search->paths.symfs);
	if (wanted->root)
		add_path(roots, "%s", wanted->root);
	ep_vec_push(roots, ep_strdup(""));
}

static void add_cached(ep_string_vec *paths, const struct ep_object_id *id)
{
	static const char *const items[] = { "debug", "elf", "vdso", "" };
	for (size_t i = 0; i < EP_ARRAY_LEN(items); i++) {
		char *path = ep_perf_cache_path(id, items[i]);
		if (path)
			ep_vec_push(paths, path);
	}
}

static const char *debug_link(const struct ep_elf *binary, uint32_t *checksum)
{
	struct ep_bytes link = binary ? ep_elf_section_bytes(binary, ".gnu_debuglink", NULL)
				      : (struct ep_bytes){ 0 };
	struct ep_cursor c = ep_cursor_over(link.data, link.size);
	const char *name = ep_cursor_string(&c);
	if (c.left < sizeof(*checksum))
		return NULL;
	*checksum = (uint32_t)ep_load(c.pos + c.left - sizeof(*checksum), sizeof(*checksum));
	return name;
}

static void add_in_debug_dir(ep_string_vec *paths, const char *directory,
			     const struct ep_wanted *wanted, const char *link)
{
	if (wanted->id.kind == EP_ID_BUILD) {
		ep_vec_push(paths, build_id_path(directory, &wanted->id, ".debug"));
		ep_vec_push(paths, build_id_path(directory, &wanted->id, ""));
	}
	add_path(paths, "%s/%.*s%s", directory, directory_length(wanted->path), wanted->path, link);
	add_path(paths, "%s/%s", directory, wanted->path);
}

static void add_candidates(const struct ep_search *search, const struct ep_wanted *wanted,
			   ep_string_vec *paths)
{
	const char *path = wanted->path, *name = ep_basename(path);
	uint32_t checksum;
	const char *link = debug_link(wanted->binary, &checksum);
	EP_AUTO_FREE char *usual_link = ep_format("%s.debug", name);
	link = link ? link : usual_link;

	AUTO_STRINGS ep_string_vec roots = { 0 };
	add_roots(search, wanted, &roots);
	ep_vec_for(root, &roots) {
		add_path(paths, "%s%s", *root, path);
		add_path(paths, "%s%.*s%s", *root, directory_length(path), path, link);
		add_path(paths, "%s%.*s.debug/%s", *root, directory_length(path), path, link);
		EP_AUTO_FREE char *system = ep_format("%s" EP_SYSTEM_DEBUG_DIR, *root);
		add_in_debug_dir(paths, system, wanted, link);
	}
	if (search->paths.symfs) {
		add_path(paths, "%s/%s", search->paths.symfs, name);
		add_path(paths, "%s/%s", search->paths.symfs, link);
		add_in_debug_dir(paths, search->paths.symfs, wanted, link);
	}
	ep_vec_for(directory, &search->paths.debug_dirs) {
		add_path(paths, "%s/%s", *directory, name);
		add_path(paths, "%s/%s", *directory, link);
		add_in_debug_dir(paths, *directory, wanted, link);
	}
	add_cached(paths, &wanted->id);
}

/* A directory that the user names may have any layout, so every file in it is indexed, once. */
static void index_directory(struct ep_search *search, char *directory)
{
	FTS *walk = fts_open((char *[]){ directory, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk)
		return;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;
		EP_AUTO_ELF struct ep_elf *file = ep_elf_open(entry->fts_path);
		if (file && file->build_id.size)
			ep_vec_push(&search->index, { file->build_id, ep_strdup(entry->fts_path) });
	}
	fts_close(walk);
}

static void add_indexed(struct ep_search *search, const struct ep_object_id *id,
			ep_string_vec *paths)
{
	if (!search->indexed) {
		ep_vec_for(directory, &search->paths.debug_dirs)
			index_directory(search, *directory);
	}
	search->indexed = true;
	ep_vec_for(file, &search->index)
		if (ep_id_equal(&file->id, id))
			ep_vec_push(paths, ep_strdup(file->path));
}

/* Checking them. */

static uint32_t checksum_of(const struct ep_elf *file)
{
	uint8_t chunk[32 * EP_KIB];
	uLong sum = 0;
	ssize_t got;
	for (uint64_t at = 0; (got = ep_pread_full(file->fd, chunk, sizeof(chunk), at)) > 0;
	     at += (uint64_t)got)
		sum = crc32(sum, chunk, (uInt)got);
	return (uint32_t)sum;
}

static bool matches(const struct ep_elf *file, const struct ep_wanted *wanted)
{
	if (wanted->id.kind == EP_ID_BUILD)
		return ep_id_equal(&file->build_id, &wanted->id);
	if (file->build_id.size)
		return false;
	uint32_t checksum;
	if (wanted->binary)
		return debug_link(wanted->binary, &checksum) && checksum_of(file) == checksum;
	struct ep_object_id hash = ep_elf_id(file);
	return ep_id_equal(&hash, &wanted->id);
}

/* How well a file serves. The search ends at the first that is IDEAL. */
enum worth {
	USELESS,
	USABLE,
	IDEAL
};

struct choice {
	enum worth (*judge)(const struct ep_elf *file);
	struct ep_elf *best;
	enum worth worth;
};

static enum worth as_binary(const struct ep_elf *file)
{
	if (!ep_elf_has_code(file))
		return USELESS;
	return ep_elf_is_damaged(file) ? USABLE : IDEAL;
}

static enum worth as_debug_file(const struct ep_elf *file)
{
	if (ep_elf_has_dwarf(file) && !ep_elf_is_damaged(file))
		return IDEAL;
	return ep_elf_section(file, ".symtab", NULL) ? USABLE : USELESS;
}

static enum worth as_supplement(const struct ep_elf *file)
{
	return ep_elf_is_damaged(file) ? USELESS : IDEAL;
}

static void consider(struct ep_search *search, struct choice *choice, struct ep_wanted *wanted,
		     const char *path)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(path);
	if (!file && ep_is_descriptor_shortage(errno)) {
		wanted->lacked_descriptors = true;
		ep_note(search->notes, "names or lines may be missing, as there were too many open "
				       "files to look for them; " EP_DESCRIPTOR_REMEDY);
		return;
	}
	if (ep_ends_with(path, ".debug") && (file ? ep_elf_is_damaged(file) : errno == ENOEXEC))
		ep_note(search->notes, "the debug file %s is damaged; replace it", path);
	if (!file)
		return;
	enum worth worth = choice->judge(file);
	if (worth <= choice->worth)
		return;
	if (!matches(file, wanted)) {
		wanted->saw_other_build |= ep_ends_with(path, wanted->path);
		return;
	}
	ep_elf_free(choice->best);
	choice->best = file;
	choice->worth = worth;
	file = NULL;
}

static struct ep_elf *choose(struct ep_search *search, struct choice choice,
			     struct ep_wanted *wanted, ep_string_vec *paths)
{
	for (size_t i = 0; i < paths->count && choice.worth != IDEAL; i++)
		consider(search, &choice, wanted, paths->items[i]);
	if (choice.worth == IDEAL || wanted->id.kind != EP_ID_BUILD)
		return choice.best;

	size_t tried = paths->count;
	add_indexed(search, &wanted->id, paths);
	for (size_t i = tried; i < paths->count && choice.worth != IDEAL; i++)
		consider(search, &choice, wanted, paths->items[i]);
	if (choice.worth == IDEAL || !search->paths.debuginfod)
		return choice.best;

	if (!search->debuginfod)
		search->debuginfod = ep_debuginfod_new(search->notes);
	EP_AUTO_FREE char *fetched =
		ep_debuginfod_fetch(search->debuginfod, &wanted->id, choice.judge == as_binary);
	if (fetched)
		consider(search, &choice, wanted, fetched);
	return choice.best;
}

struct ep_elf *ep_search_binary(struct ep_search *search, struct ep_wanted *wanted)
{
	AUTO_STRINGS ep_string_vec paths = { 0 };
	add_candidates(search, wanted, &paths);
	return choose(search, (struct choice){ as_binary }, wanted, &paths);
}

struct ep_elf *ep_search_debug_file(struct ep_search *search, struct ep_wanted *wanted)
{
	AUTO_STRINGS ep_string_vec paths = { 0 };
	add_candidates(search, wanted, &paths);
	return choose(search, (struct choice){ as_debug_file }, wanted, &paths);
}

struct ep_elf *ep_search_supplement(struct ep_search *search, const struct ep_object_id *id,
				    const char *link, const char *linked_from)
{
	if (id->kind != EP_ID_BUILD)
		return NULL;
	/* A relative link starts from the debug file itself, not from its alias in .build-id. */
	EP_AUTO_FREE char *real = realpath(linked_from, NULL);
	const char *from = real ? real : linked_from;
	EP_AUTO_FREE char *path =
		ep_format("%.*s%s", link[0] == '/' ? 0 : directory_length(from), from, link);
	struct ep_wanted wanted = { .id = *id, .path = path };
	AUTO_STRINGS ep_string_vec paths = { 0 };
	add_candidates(search, &wanted, &paths);
	return choose(search, (struct choice){ as_supplement }, &wanted, &paths);
}

void ep_search_free(struct ep_search *search)
{
	ep_debuginfod_free(search->debuginfod);
	ep_vec_for(file, &search->index)
		free(file->path);
	ep_vec_free(&search->index);
}
