#include "record/store/output/rotation.h"

#include <errno.h>
#include <unistd.h>

#include "format/evp/peek.h"
#include "format/evp/siblings.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define STAMPS_PER_SECOND 100

enum origin {
	FOREIGN,
	ROTATED,
	ROTATED_WITH_LIMIT,
};

/* The name proves nothing: a user may have put any file there. */
static enum origin origin_of(const char *path)
{
	struct stat status;
	EP_CLEANUP(ep_header_free) struct ep_header header = { 0 };
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
	    !ep_evp_peek(path, &header, &(uint64_t){ 0 }))
		return FOREIGN;
	const ep_string_vec *words = &header.recorder_command;
	for (size_t i = 0; i + header.command.count < words->count; i++)
		if (ep_starts_with(words->items[i], "--switch-m")) /* However it was shortened. */
			return ROTATED_WITH_LIMIT;
	return header.series ? ROTATED : FOREIGN;
}

/* As perf names them, but in UTC, so that the names sort by age all year. */
static char *stamped_name(struct ep_rotation *rotation)
{
	uint64_t wall_ns = ep_clock_ns(CLOCK_REALTIME);
	for (;;) {
		uint64_t stamp = rotation->last_stamp = EP_MAX(
			wall_ns / (EP_NS_PER_SECOND / STAMPS_PER_SECOND), rotation->last_stamp + 1);
		struct tm parts;
		char date[32];
		gmtime_r(&(time_t){ (time_t)(stamp / STAMPS_PER_SECOND) }, &parts);
		strftime(date, sizeof(date), "%Y%m%d%H%M%S", &parts);
		char *name = ep_format("%s.%s%02u", rotation->path, date,
				       (unsigned)(stamp % STAMPS_PER_SECOND));
		if (access(name, F_OK) < 0)
			return name;
		free(name);
	}
}

/* Returns the new name, or NULL. */
static char *give_stamp(struct ep_rotation *rotation, const char *file, struct ep_error *err)
{
	char *name = stamped_name(rotation);
	if (rename(file, name) == 0)
		return name;
	ep_error_set(err, EP_ERR_SYSTEM, errno, NULL, "cannot rename %s to %s", file, name);
	free(name);
	return NULL;
}

static void remove_oldest(struct ep_rotation *rotation)
{
	ep_string_vec *files = &rotation->files;
	if (files->count <= rotation->max_files)
		return;
	size_t excess = files->count - rotation->max_files;
	for (size_t i = 0; i < excess; i++) {
		unlink(files->items[i]);
		free(files->items[i]);
	}
	files->count -= excess;
	memmove(files->items, files->items + excess, files->count * sizeof(*files->items));
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int ep_rotation_resume(struct ep_rotation *rotation, struct ep_error *err)
{
	if (origin_of(rotation->path) != FOREIGN) {
		EP_AUTO_FREE char *unfinished = give_stamp(rotation, rotation->path, err);
		if (!unfinished)
			return -1;
	}
	if (!rotation->max_files)
		return 0;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec found = { 0 };
	ep_list_stamped_files(&found, rotation->path);
	ep_vec_sort(&found, by_name);
	ep_vec_for(path, &found)
		if (origin_of(*path) == ROTATED_WITH_LIMIT)
			ep_vec_push(&rotation->files, ep_strdup(*path));
	remove_oldest(rotation);
	return 0;
}

int ep_rotation_add(struct ep_rotation *rotation, const char *file, struct ep_error *err)
{
	char *name = give_stamp(rotation, file, err);
	if (!name)
		return -1;
	free(rotation->newest);
	rotation->newest = name;
	if (rotation->max_files)
		ep_vec_push(&rotation->files, ep_strdup(name));
	remove_oldest(rotation);
	return 0;
}

void ep_rotation_free(struct ep_rotation *rotation)
{
	ep_string_vec_free(&rotation->files);
	free(rotation->newest);
}
