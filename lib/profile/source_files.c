#include "lib/profile/source_files.h"

#include "lib/base/text.h"

#define MOST_NAMESAKES 512 /* Of the known files, those tried for one path. */

/* A path that may be a known file's new one. */
struct candidate {
	uint32_t path, file;
	uint32_t shared; /* Components at the end of both. */
	uint32_t length;
};

struct matching {
	struct ep_source_files *files;
	const struct ep_pool *paths;
	uint32_t *numbers;
	struct ep_pool directories; /* Of the files that were matched, as they were known. */
	EP_VEC(const char *) moves; /* By directory: the new path of a file in it. */
};

static uint32_t shared_components(const char *a, const char *b)
{
	const char *x = a + strlen(a), *y = b + strlen(b);
	uint32_t shared = 0;
	for (; x > a && y > b && x[-1] == y[-1]; x--, y--)
		shared += x[-1] == '/';
	return shared + ((x == a || x[-1] == '/') && (y == b || y[-1] == '/') && *x != '/');
}

static size_t directory_length(const char *path)
{
	return (size_t)(ep_basename(path) - path);
}

static void assign(struct matching *m, uint32_t path, uint32_t number)
{
	struct ep_source_files *files = m->files;
	struct ep_source_path *file = &files->all.items[number];
	uint32_t text = ep_pool_add_string(&files->strings, ep_pool_string(m->paths, path));
	if (file->path)
		*ep_vec_at(&m->moves,
			   ep_pool_add(&m->directories, file->path, directory_length(file->path))) =
			ep_pool_string(&files->strings, text);
	file->path = ep_pool_string(&files->strings, text);
	file->round = files->round;
	*ep_map_at(&files->by_path, text) = m->numbers[path] = number;
}

/* A base name alone is weak evidence. If a file beside or above the known one has been matched,
 * that tells where this one would be: billing/views.py has not become search/views.py. */
static bool is_contradicted(struct matching *m, const char *known, const char *path)
{
	for (size_t length = strlen(known); length > 1; length--) {
		if (known[length - 1] != '/')
			continue;
		const char *moved =
			*ep_vec_at(&m->moves, ep_pool_add(&m->directories, known, length));
		if (moved)
			return strncmp(path, moved, directory_length(moved)) != 0 ||
			       strcmp(path + directory_length(moved), known + length) != 0;
	}
	return false;
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = EP_COMPARE(b->shared, a->shared);
	order = order ? order : EP_COMPARE(a->length, b->length);
	return order ? order
		     : EP_COMPARE(ep_map_key(a->path, a->file), ep_map_key(b->path, b->file));
}

static uint64_t *latest_namesake(struct ep_source_files *files, const char *path)
{
	return ep_map_at(&files->by_name, ep_pool_add_string(&files->strings, ep_basename(path)));
}

static void match_moved(struct matching *m)
{
	struct ep_source_files *files = m->files;
	EP_VEC(struct candidate) candidates = { 0 };
	for (uint32_t i = 1; i < ep_pool_count(m->paths); i++) {
		const char *path = ep_pool_string(m->paths, i);
		uint32_t file = m->numbers[i] ? 0 : (uint32_t)*latest_namesake(files, path);
		for (size_t tried = 0; file && tried < MOST_NAMESAKES; tried++) {
			const struct ep_source_path *known = &files->all.items[file];
			if (known->round != files->round)
				ep_vec_push(&candidates,
					    { i, file, shared_components(known->path, path),
					      (uint32_t)strlen(known->path) });
			file = known->namesake;
		}
	}
	ep_vec_sort(&candidates, best_first);
	ep_vec_for(pair, &candidates) {
		const struct ep_source_path *known = &files->all.items[pair->file];
		if (!m->numbers[pair->path] && known->round != files->round &&
		    (pair->shared > 1 ||
		     !is_contradicted(m, known->path, ep_pool_string(m->paths, pair->path))))
			assign(m, pair->path, pair->file);
	}
	ep_vec_free(&candidates);
}

uint32_t ep_source_file_find(struct ep_source_files *files, const char *path)
{
	return (uint32_t)ep_map_get(&files->by_path, ep_pool_add_string(&files->strings, path));
}

void ep_source_files_add(struct ep_source_files *files, const struct ep_pool *paths,
			 ep_u32_vec *numbers)
{
	numbers->count = 0;
	ep_vec_resize(numbers, ep_pool_count(paths));
	ep_vec_at(&files->all, 0);
	files->round++;
	files->is_labelled = false;
	struct matching m = { files, paths, numbers->items };
	for (uint32_t i = 1; i < numbers->count; i++) {
		uint32_t file = ep_source_file_find(files, ep_pool_string(paths, i));
		if (file && files->all.items[file].round != files->round)
			assign(&m, i, file);
	}
	match_moved(&m);
	for (uint32_t i = 1; i < numbers->count; i++) {
		if (m.numbers[i])
			continue;
		uint64_t *latest = latest_namesake(files, ep_pool_string(paths, i));
		ep_vec_push(&files->all, { .namesake = (uint32_t)*latest });
		*latest = files->all.count - 1;
		assign(&m, i, (uint32_t)files->all.count - 1);
	}
	ep_pool_free(&m.directories);
	ep_vec_free(&m.moves);
}

static int compare_from_end(const void *left, const void *right)
{
	const char *a = (*(struct ep_source_path *const *)left)->path;
	const char *b = (*(struct ep_source_path *const *)right)->path;
	size_t i = strlen(a), k = strlen(b);
	for (; i && k && a[i - 1] == b[k - 1]; i--)
		k--;
	/* A component ends alike at a slash and at the path's start. */
	int x = !i ? -2 : a[i - 1] == '/' ? -1 : (unsigned char)a[i - 1];
	int y = !k ? -2 : b[k - 1] == '/' ? -1 : (unsigned char)b[k - 1];
	return x - y;
}

static const char *last_components(const char *path, uint32_t count)
{
	const char *at = path + strlen(path);
	while (at > path && (at[-1] != '/' || --count))
		at--;
	return at;
}

/* In this order, a path shares the most with one of its neighbours. */
static void label_all(struct ep_source_files *files)
{
	size_t count = files->all.count - 1;
	EP_AUTO_FREE struct ep_source_path **sorted = ep_alloc_zeroed(count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		sorted[i] = &files->all.items[i + 1];
	qsort(sorted, count, sizeof(void *), compare_from_end);
	for (uint32_t i = 0, before = 0; i < count; i++) {
		uint32_t after =
			i + 1 < count ? shared_components(sorted[i]->path, sorted[i + 1]->path) : 0;
		sorted[i]->label = last_components(sorted[i]->path, EP_MAX(before, after) + 1);
		before = after;
	}
	files->is_labelled = true;
}

const char *ep_source_file_label(struct ep_source_files *files, uint32_t file)
{
	if (!file)
		return "";
	if (!files->is_labelled)
		label_all(files);
	return files->all.items[file].label;
}

void ep_source_files_free(struct ep_source_files *files)
{
	ep_vec_free(&files->all);
	ep_pool_free(&files->strings);
	ep_map_free(&files->by_path);
	ep_map_free(&files->by_name);
}
