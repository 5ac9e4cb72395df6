/* Reaching the file behind a mapping, and telling whether a file is that one. */
#pragma once
#include <sys/stat.h>

#include "lib/event/record.h"

/* Appends the paths that may lead to a running process's file, the likeliest first. */
void ep_mapped_file_paths(const struct ep_mmap_record *mapping, ep_string_vec *paths);
/* Whether the open file has the mapping's device, inode and generation. */
bool ep_is_mapped_inode(const struct ep_mmap_record *mapping, int fd);
/* Whether that inode may have been written to since a running process mapped it. */
bool ep_written_since_mapping(const struct ep_mmap_record *mapping, const struct stat *status);
