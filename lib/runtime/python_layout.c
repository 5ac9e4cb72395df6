#include "lib/runtime/python_layout.h"

#include "lib/base/cursor.h"
#include "lib/base/file.h"
#include "lib/symbol/elf/elf_symbols.h"

static void read_data(const struct ep_elf *file, uint64_t address, void *to, size_t size)
{
	ep_segments segments = { 0 };
	ep_elf_segments(file, &segments);
	ep_vec_for(segment, &segments)
		if (address && address - segment->address < segment->size)
			ep_pread_full(file->fd, to, size,
				      address - segment->address + segment->offset);
	ep_vec_free(&segments);
}

/* As PY_VERSION_HEX; 0 if it is too old to tell. */
static uint64_t version_of(const struct ep_elf *file)
{
	uint64_t version = 0;
	read_data(file, ep_elf_symbol_address(file, "Py_Version"), &version, sizeof(version));
	if (version)
		return version;
	/* Older versions lack that variable. Each is known by a function that was new in it. */
	return ep_elf_symbol_address(file, "PyIter_Send")	? EP_PYTHON_3_10
	       : ep_elf_symbol_address(file, "PyFrame_GetCode") ? EP_PYTHON_3_9
								: 0;
}

void *ep_python_inspect(const struct ep_elf *file, const char *path, struct ep_notes *notes)
{
	GElf_Shdr section;
	struct ep_python_binary binary = { ep_elf_symbol_address(file, "_PyRuntime") };
	if (!binary.runtime && ep_elf_section(file, ".PyRuntime", &section))
		binary.runtime = section.sh_addr;
	if (!binary.runtime && !ep_elf_symbol_address(file, "Py_GetVersion"))
		return NULL;

	uint64_t words[EP_PYTHON_DESCRIPTION_WORDS] = { 0 };
	read_data(file, binary.runtime, words, sizeof(words));
	if (!binary.runtime || !ep_python_layout_of(words, version_of(file), &binary.layout)) {
		ep_note(notes,
			"%s is no release of CPython from 3.%d to 3.%d that evprof can tell, so it "
			"has native frames only",
			path, EP_OLDEST_PYTHON, EP_NEWEST_PYTHON);
		return NULL;
	}
	return ep_memdup(&binary, sizeof(binary));
}
