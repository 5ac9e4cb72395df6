/* Where one build of CPython keeps what a profiler needs. */
#pragma once
#include "lib/base/error.h"
#include "lib/symbol/elf/elf_file.h"

/* Offsets in its structures. 0 where a version has no such field. */
struct ep_python_layout {
	uint32_t minor; /* The version is 3.minor. */
	uint32_t runtime_interpreters, runtime_gil;
	uint32_t interpreter_next, interpreter_threads, interpreter_gil;
	uint32_t thread_next, thread_id, thread_native_id;
	uint32_t thread_frame, thread_cframe; /* It has one of them. */
	uint32_t cframe_frame, cframe_previous;
	uint32_t frame_previous, frame_code, frame_instruction;
	uint32_t frame_is_entry, frame_owner, frame_copy_index;
	uint32_t code_name, code_file, code_first_line, code_lines, code_instructions, code_copies;
	uint32_t object_type, type_name;
	uint32_t bytes_size, bytes_data;
	uint32_t text_length, text_state, text_ascii_data;
	uint32_t text_kind_shift;
};

struct ep_python_binary {
	uint64_t runtime; /* The address of _PyRuntime in the file. */
	struct ep_python_layout layout;
};

/* As inspect() in struct ep_interpreter. */
void *ep_python_inspect(const struct ep_elf *file, const char *path, struct ep_notes *notes);
