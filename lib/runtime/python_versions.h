/* Where each version of CPython keeps what a profiler needs. */
#pragma once
#include "lib/base/util.h"

#define EP_OLDEST_PYTHON 9 /* Minor versions. */
#define EP_NEWEST_PYTHON 14
/* As PY_VERSION_HEX, for the versions that do not state their own. */
#define EP_PYTHON_3_9 0x030900f0
#define EP_PYTHON_3_10 0x030a00f0
#define EP_PYTHON_DESCRIPTION_WORDS 96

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

/* From the first words of _PyRuntime, and the version. False if it is no release that is known. */
bool ep_python_layout_of(const uint64_t *words, uint64_t version, struct ep_python_layout *layout);
