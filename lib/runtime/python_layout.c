#include "lib/runtime/python_layout.h"

#include "lib/base/cursor.h"
#include "lib/base/file.h"
#include "lib/symbol/elf/elf_symbols.h"

#define OLDEST_MINOR 9
#define FIRST_DESCRIBED_MINOR 13
#define NEWEST_MINOR 14
#define FIRST_CANDIDATE 0xc0 /* Before it, a version's structures still change. */
#define COOKIE "xdebugpy"
#define TEXT_KIND_SHIFT 2

static const struct ep_python_layout known_layouts[] = {
#include "lib/runtime/python_offsets.h"
};

/* From 3.13 on, _PyRuntime starts with a table of offsets. These are the words that we need. */
enum {
	VERSION_WORD = 1,
	FREE_THREADED_WORD,
	DESCRIPTION_WORDS = 96
};

#define FIELD(name) offsetof(struct ep_python_layout, name)

static const struct {
	size_t field;
	uint8_t word[NEWEST_MINOR - FIRST_DESCRIBED_MINOR + 1]; /* By version; 0 if it has none. */
} described[] = {
#include "lib/runtime/python_words.h"
};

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
	return ep_elf_symbol_address(file, "PyIter_Send")	? 0x030a00f0
	       : ep_elf_symbol_address(file, "PyFrame_GetCode") ? 0x030900f0
								: 0;
}

static struct ep_python_layout described_layout(const uint64_t *words, uint32_t minor)
{
	struct ep_python_layout layout = { minor, .text_kind_shift = TEXT_KIND_SHIFT };
	for (size_t i = 0; i < EP_ARRAY_LEN(described); i++) {
		uint8_t word = described[i].word[minor - FIRST_DESCRIBED_MINOR];
		uint32_t offset = word ? (uint32_t)words[word] : 0;
		memcpy((char *)&layout + described[i].field, &offset, sizeof(offset));
	}
	if (minor >= 14 && words[FREE_THREADED_WORD])
		layout.text_kind_shift = 8; /* What precedes it has a byte of its own. */
	return layout;
}

void *ep_python_inspect(const struct ep_elf *file, const char *path, struct ep_notes *notes)
{
	GElf_Shdr section;
	struct ep_python_binary binary = { ep_elf_symbol_address(file, "_PyRuntime") };
	if (!binary.runtime && ep_elf_section(file, ".PyRuntime", &section))
		binary.runtime = section.sh_addr;
	if (!binary.runtime && !ep_elf_symbol_address(file, "Py_GetVersion"))
		return NULL;

	uint64_t words[DESCRIPTION_WORDS] = { 0 };
	read_data(file, binary.runtime, words, sizeof(words));
	bool is_described = memcmp(words, COOKIE, strlen(COOKIE)) == 0;
	uint64_t version = is_described ? words[VERSION_WORD] : version_of(file);
	uint32_t minor = version >> 16 & 0xff;
	if (!binary.runtime || version >> 24 != 3 || minor < OLDEST_MINOR || minor > NEWEST_MINOR ||
	    (version & 0xff) < FIRST_CANDIDATE ||
	    is_described != (minor >= FIRST_DESCRIBED_MINOR)) {
		ep_note(notes,
			"%s is no release of CPython from 3.%d to 3.%d that evprof can tell, so it "
			"has native frames only",
			path, OLDEST_MINOR, NEWEST_MINOR);
		return NULL;
	}
	binary.layout =
		is_described ? described_layout(words, minor) : known_layouts[minor - OLDEST_MINOR];
	return ep_memdup(&binary, sizeof(binary));
}
