#include "report/annotate/srcfiles.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_SOURCE_SIZE (64 * EP_MIB)
#define MAX_LINE_SIZE 1000
#define TAB_WIDTH 8

/* Takes the text over. */
static void index_lines(struct ep_srcfile *file, enum ep_srcfile_origin origin, char *text,
			size_t size)
{
	file->origin = origin;
	file->text = text;
	for (size_t at = 0; at < size;) {
		ep_vec_push(&file->line_starts, (uint32_t)at);
		const char *end = memchr(text + at, '\n', size - at);
		at = end ? (size_t)(end - text) + 1 : size;
	}
	ep_vec_push(&file->line_starts, (uint32_t)size);
}

/* Reads what the size promises, as some files of /proc would wait for more. */
static bool load(struct ep_srcfile *file, enum ep_srcfile_origin origin, const char *path)
{
	EP_AUTO_CLOSE int fd = ep_open_regular(AT_FDCWD, path, 0);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || (uint64_t)status.st_size > MAX_SOURCE_SIZE)
		return false;
	char *text = ep_alloc((size_t)status.st_size + 1);
	ssize_t size = ep_pread_full(fd, text, (size_t)status.st_size, 0);
	if (size <= 0) {
		free(text);
		return false;
	}
	file->changed_at = status.st_mtime;
	index_lines(file, origin, text, (size_t)size);
	return true;
}

static void index_attachments(struct ep_srcfiles *sources)
{
	const struct ep_catalog *catalog = sources->catalog;
	ep_vec_resize(&sources->pieces, 1);
	for (uint32_t i = 0; i < catalog->attachments.count; i++) {
		const struct ep_attachment *piece = &catalog->attachments.items[i];
		if (piece->kind != EP_ATTACHED_SOURCE)
			continue;
		const char *path = ep_catalog_string(catalog, piece->path);
		ep_u32_vec *pieces =
			ep_vec_at(&sources->pieces, ep_pool_add_string(&sources->paths, path));
		ep_vec_push(pieces, i);
	}
}

static bool load_embedded(struct ep_srcfile *file, struct ep_srcfiles *sources, const char *path)
{
	if (!sources->pieces.count)
		index_attachments(sources);
	const ep_u32_vec *pieces =
		ep_vec_at(&sources->pieces, ep_pool_add_string(&sources->paths, path));
	ep_buffer text = { 0 };
	uint64_t lines_before = 0;
	bool found = false;
	ep_vec_for(number, pieces) {
		const struct ep_attachment *piece = &sources->catalog->attachments.items[*number];
		if (found ? piece->address <= lines_before : piece->address != 0)
			break;
		ep_buffer_put(&text, piece->bytes.data, piece->bytes.size);
		lines_before = piece->address;
		found = true;
	}
	if (found)
		index_lines(file, EP_SRCFILE_EMBEDDED, ep_buffer_string(&text), text.count);
	return found;
}

/* Tries /a/b/c.c as DIR/a/b/c.c, DIR/b/c.c and DIR/c.c, and nothing that climbs out of DIR. */
static void load_from_directories(struct ep_srcfile *file, const ep_string_vec *directories,
				  const char *path)
{
	if (strlen(path) >= PATH_MAX)
		return;
	for (const char *up; (up = strstr(path, "../"));)
		path = up + strlen("../");
	for (const char *tail = path; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		ep_vec_for(directory, directories) {
			EP_AUTO_FREE char *joined = ep_format("%s/%s", *directory, tail);
			if (load(file, EP_SRCFILE_IN_DIRECTORY, joined))
				return;
		}
	}
}

const struct ep_srcfile *ep_srcfiles_find(struct ep_srcfiles *sources, const char *path,
					  bool is_trusted)
{
	struct ep_srcfile **known =
		ep_vec_at(&sources->files, ep_pool_add_string(&sources->paths, path));
	if (!*known) {
		*known = ep_new(struct ep_srcfile);
		if (*path && !load_embedded(*known, sources, path))
			load_from_directories(*known, sources->directories, path);
	}
	struct ep_srcfile *file = *known;
	if (file->origin == EP_SRCFILE_MISSING && is_trusted && !file->tried_path) {
		file->tried_path = true;
		load(file, EP_SRCFILE_AT_PATH, path);
	}
	return file;
}

void ep_srcfiles_free(struct ep_srcfiles *sources)
{
	ep_vec_for(file, &sources->files) {
		if (!*file)
			continue;
		free((*file)->text);
		ep_vec_free(&(*file)->line_starts);
		free(*file);
	}
	ep_vec_free(&sources->files);
	ep_vec_for(pieces, &sources->pieces)
		ep_vec_free(pieces);
	ep_vec_free(&sources->pieces);
	ep_pool_free(&sources->paths);
}

void ep_srcfile_show_line(ep_buffer *out, const struct ep_srcfile *file, uint32_t line)
{
	if (!line || line > ep_srcfile_line_count(file))
		return;
	const char *text = file->text + file->line_starts.items[line - 1];
	size_t size = file->line_starts.items[line] - file->line_starts.items[line - 1];
	while (size && isspace((unsigned char)text[size - 1]))
		size--;
	EP_AUTO_BUFFER ep_buffer spaced = { 0 };
	for (size_t i = 0; i < EP_MIN(size, MAX_LINE_SIZE); i++) {
		if (text[i] == '\t')
			ep_buffer_printf(&spaced, "%*s",
					 TAB_WIDTH - (int)(spaced.count % TAB_WIDTH), "");
		else
			ep_buffer_u8(&spaced, (uint8_t)text[i]);
	}
	ep_text_escape(out, ep_buffer_string(&spaced), "");
	if (size > MAX_LINE_SIZE)
		ep_buffer_text(out, "\u2026");
}
