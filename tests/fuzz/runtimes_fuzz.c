/* The input is a name from a JIT compiler, a table of Python's lines, and the memory of a Python.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/runtime/python_layout.h"
#include "lib/runtime/python_lines.h"
#include "lib/runtime/runtime.h"
#include "tests/fuzz/fuzz.h"

#define LOADED_AT 512
#define MEMORY_SIZE 65536

static void read_frames(const struct ep_python_layout *layout, struct ep_bytes image)
{
	int fd = memfd_create("python", 0);
	ep_fuzz_require(ftruncate(fd, MEMORY_SIZE) == 0 &&
			pwrite(fd, image.data, image.size, LOADED_AT) >= 0);
	struct ep_python_binary binary = { LOADED_AT, *layout };
	struct ep_interp_thread thread = { .thread_pointer = 4095 };
	struct ep_memory memory = { 0 };
	struct ep_interp_stack interp = { 0 };
	ep_interp_stack_begin(&interp, 0);
	ep_memory_visit(&memory, 0, fd, &thread.used);
	ep_python.interpreter->read(&binary, 0, &thread, &memory, &interp);

	struct ep_bytes bytes = ep_interp_stack_end(&interp);
	struct ep_cursor c = ep_cursor_over(bytes.data, bytes.size);
	for (uint32_t left = ep_interp_take_header(&c).count; left; left--)
		ep_interp_take_frame(&c);
	ep_fuzz_require(!bytes.size || (!c.overrun && !c.left));
	ep_buffer_free(&interp.bytes);
	ep_memory_free(&memory);
	ep_vec_free(&thread.used);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ep_python_layout layouts[] = {
#include "lib/runtime/python_offsets.h"
	};
	if (!size)
		return 0;
	EP_AUTO_FREE char *name = ep_strndup((const char *)data, size);
	struct ep_code_name clean = { 0 };
	ep_runtime_clean_name(name, &clean);
	ep_code_name_free(&clean);

	const struct ep_python_layout *layout = &layouts[data[0] % EP_ARRAY_LEN(layouts)];
	struct ep_bytes rest = { data + 1, size - 1 };
	ep_python_line(layout->minor, rest, 1, data[0]);
	read_frames(layout, rest);
	return 0;
}
