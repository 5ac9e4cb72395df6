#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

#include "lib/base/file.h"

void ep_fuzz_fail(const char *file, int line, const char *condition)
{
	/* libFuzzer has closed stderr, and kept a copy for the sanitizer. */
	__sanitizer_report_error_summary(ep_format("%s:%d: %s is false", file, line, condition));
	abort();
}

void ep_fuzz_write(const char *path, const void *bytes, size_t size)
{
	/* Not O_TRUNC, after which ext4 writes the file out when it is closed. */
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	ep_fuzz_require(fd >= 0 && ep_write_full(fd, bytes, size) == 0);
	ep_fuzz_require(ftruncate(fd, (off_t)size) == 0 && close(fd) == 0);
}
