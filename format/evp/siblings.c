#include "format/evp/siblings.h"

#include <dirent.h>
#include <fcntl.h>

#include "format/evp/peek.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define STAMP_DIGITS 16

static bool is_stamp(const char *ending)
{
	return *ending == '.' && strspn(ending + 1, "0123456789") == STAMP_DIGITS &&
	       !ending[1 + STAMP_DIGITS];
}

/* The name of the file that is being written. */
static char *plain_name(const ep_string_vec *given)
{
	const char *path = *ep_vec_last(given), *ending = strrchr(path, '.');
	return ep_strndup(path,
			  ending && is_stamp(ending) ? (size_t)(ending - path) : strlen(path));
}

void ep_list_stamped_files(ep_string_vec *paths, const char *plain)
{
	const char *name = ep_basename(plain);
	EP_AUTO_FREE char *directory = ep_format("%.*s.", (int)(name - plain), plain);
	DIR *listing = opendir(directory);
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (ep_starts_with(entry->d_name, name) && is_stamp(entry->d_name + strlen(name)))
			ep_vec_push(paths, ep_format("%s%s", plain, entry->d_name + strlen(name)));
	if (listing)
		closedir(listing);
}

static void list_candidates(ep_string_vec *paths, const ep_string_vec *given, uint64_t series)
{
	ep_vec_for(path, given)
		ep_vec_push(paths, ep_strdup(*path));
	if (!series)
		return;
	const char *plain = *ep_vec_push(paths, plain_name(given));
	ep_list_stamped_files(paths, plain);
}

/* 0 unless it is of the series. */
static uint64_t start_of(const char *path, uint64_t series)
{
	EP_CLEANUP(ep_header_free) struct ep_header header = { 0 };
	return ep_evp_peek(path, &header, &(uint64_t){ 0 }) && header.series == series
		       ? header.started_clock_ns
		       : 0;
}

/* The recorder may give the name to another file at any time. */
static int open_if_it_starts_at(const char *path, uint64_t series, uint64_t start)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	EP_AUTO_FREE char *opened = ep_format("/proc/self/fd/%d", fd);
	if (start_of(opened, series) != start)
		ep_close(&fd);
	return fd;
}

int ep_open_next_sibling(const ep_string_vec *given, uint64_t series, uint64_t after,
			 uint64_t expected)
{
	EP_AUTO_FREE char *plain = plain_name(given);
	int fd = series && expected > after ? open_if_it_starts_at(plain, series, expected) : -1;
	if (fd >= 0)
		return fd;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paths = { 0 };
	list_candidates(&paths, given, series);
	const char *next = NULL;
	uint64_t next_start = UINT64_MAX;
	ep_vec_for(path, &paths) {
		uint64_t start = start_of(*path, series);
		if (start > after && start < next_start) {
			next = *path;
			next_start = start;
		}
	}
	return next ? open_if_it_starts_at(next, series, next_start) : -1;
}

uint64_t ep_sibling_start_by(const ep_string_vec *given, uint64_t series, uint64_t time)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paths = { 0 };
	list_candidates(&paths, given, series);
	uint64_t latest = 0;
	ep_vec_for(path, &paths) {
		uint64_t start = start_of(*path, series);
		latest = start <= time ? EP_MAX(latest, start) : latest;
	}
	return latest;
}
