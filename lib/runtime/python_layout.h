/* Tells from its file how one build of CPython is laid out. */
#pragma once
#include "lib/base/error.h"
#include "lib/runtime/python_versions.h"
#include "lib/symbol/elf/elf_file.h"

struct ep_python_binary {
	uint64_t runtime; /* The address of _PyRuntime in the file. */
	struct ep_python_layout layout;
};

/* As inspect() in struct ep_interpreter. */
void *ep_python_inspect(const struct ep_elf *file, const char *path, struct ep_notes *notes);
