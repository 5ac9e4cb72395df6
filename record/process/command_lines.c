#include "record/process/command_lines.h"

#include <fcntl.h>

#include "lib/base/file.h"

#define LONGEST (60 * EP_KIB) /* A record holds 64. */

bool ep_command_line_record(const struct ep_record_builder *builder, uint32_t pid)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%u/cmdline", pid);
	EP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	EP_AUTO_FREE uint8_t *words = ep_alloc(LONGEST + 1);
	ssize_t size = ep_pread_full(fd, words, LONGEST + 1, 0);
	if (size <= 0)
		return false;
	/* A server that writes its state over its arguments clears the rest of their room. */
	size_t first = strnlen((char *)words, (size_t)size), end = first;
	while (end < (size_t)size && !words[end])
		end++;
	if (end == (size_t)size && first < end && memchr(words, ' ', first))
		size = (ssize_t)first + 1;
	return ep_build_argv(builder,
			     &(struct ep_argv_record){ pid,
						       (size_t)size > LONGEST,
						       { words, EP_MIN((size_t)size, LONGEST) } });
}
