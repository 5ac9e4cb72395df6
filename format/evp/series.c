#include "format/series.h"

#include "format/evp/peek.h"
#include "format/reader.h"
#include "lib/profile/labels.h"

struct file {
	char *path;
	size_t place;  /* Among the paths. */
	uint32_t kin;  /* The same for files that may be of one recording; 0 if it has none. */
	bool is_named; /* Its header names its recording, so its kin are of it. */
	uint64_t start, size;
	size_t series; /* The place of its first file. */
};

static struct file describe(char *path, size_t place, struct ep_pool *kins)
{
	struct file file = { path, place };
	EP_CLEANUP(ep_header_free) struct ep_header header = { 0 };
	if (!ep_evp_peek(path, &header, &file.size) || !header.started_clock_ns ||
	    header.counts_only)
		return file;
	/* The recorder moves both times on by the same amount for each file. */
	EP_AUTO_BUFFER ep_buffer key = { 0 };
	ep_buffer_u64(&key, header.started_wall_ns - header.started_clock_ns);
	ep_buffer_u64(&key, header.series);
	ep_buffer_printf(&key, "%s\n", header.hostname ?: "");
	ep_labels_show(&key, &header.labels);
	file.kin = ep_pool_add(kins, key.items, key.count);
	file.is_named = header.series;
	file.start = header.started_clock_ns;
	return file;
}

static int by_kin_and_start(const void *left, const void *right)
{
	const struct file *a = left, *b = right;
	return EP_COMPARE(a->kin, b->kin) ?: EP_COMPARE(a->start, b->start) ?: EP_COMPARE(a->place, b->place);
}

/* The first releases named no recording, but ended each file in the nanosecond that began the next.
 */
static bool ends_at(const char *path, uint64_t time)
{
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader = ep_reader_open(
		path, &catalog, &(struct ep_reader_options){ .describes_only = true },
		&(struct ep_error){ 0 });
	bool does = reader && ep_recording_ends_at(ep_reader_recording(reader), time);
	ep_reader_free(reader);
	return does;
}

static bool follows(const struct file *file, const struct file *before)
{
	return file->kin && file->kin == before->kin && file->start > before->start &&
	       (file->is_named || ends_at(before->path, file->start));
}

void ep_file_series_find(ep_file_series_vec *all, const ep_string_vec *paths)
{
	ep_file_series_vec_free(all);
	EP_CLEANUP(ep_pool_free) struct ep_pool kins = { 0 };
	EP_VEC(struct file) files = { 0 };
	for (size_t i = 0; i < paths->count; i++)
		ep_vec_push(&files, paths->count > 1 ? describe(paths->items[i], i, &kins)
						     : (struct file){ paths->items[i] });
	ep_vec_sort(&files, by_kin_and_start);

	/* Each series is built in the place of its first file. A file given twice counts twice. */
	ep_vec_resize(all, paths->count);
	const struct file *last = NULL;
	ep_vec_for(file, &files) {
		bool is_repeat = last && file->kin == last->kin && file->start == last->start;
		file->series = last && follows(file, last) ? last->series : file->place;
		last = is_repeat ? last : file;
		struct ep_file_series *series = &all->items[file->series];
		ep_vec_push(&series->paths, file->path);
		ep_vec_push(&series->starts, file->start);
		series->size += file->size;
	}
	size_t kept = 0;
	ep_vec_for(series, all)
		if (series->paths.count)
			all->items[kept++] = *series;
	all->count = kept;
	ep_vec_free(&files);
}

void ep_file_series_vec_free(ep_file_series_vec *all)
{
	ep_vec_for(series, all) {
		ep_vec_free(&series->paths);
		ep_vec_free(&series->starts);
	}
	ep_vec_free(all);
}
