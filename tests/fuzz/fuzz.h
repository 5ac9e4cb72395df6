/* What the fuzz targets share. They run in a directory that run.py prepares, and every path that an
 * input can name is looked up below it. */
#pragma once
#include <stdio.h>

#include "lib/base/cursor.h"

#define EP_FUZZ_INPUT "input"
#define EP_FUZZ_SYMFS "symfs"

/* Unlike assert(), it cannot be compiled out. */
#define ep_fuzz_require(condition) \
	((condition) ? (void)0 : ep_fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void ep_fuzz_fail(const char *file, int line, const char *condition);

void ep_fuzz_write(const char *path, const void *bytes, size_t size);
/* Runs one of the commands that read recordings on EP_FUZZ_INPUT. Any choice will do. */
void ep_fuzz_run_command(uint8_t choice);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
