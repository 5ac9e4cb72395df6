/* The heap library has this file too, so it calls nothing. */
#include "lib/runtime/python_versions.h"

#define FIRST_DESCRIBED_MINOR 13
#define FIRST_CANDIDATE 0xc0		    /* Before it, a version's structures still change. */
#define COOKIE UINT64_C(0x7970677562656478) /* "xdebugpy" */
#define TEXT_KIND_SHIFT 2

static const struct ep_python_layout known_layouts[] = {
#include "lib/runtime/python_offsets.h"
};

/* From 3.13 on, _PyRuntime starts with a table of offsets. These are the words that we need. */
enum {
	VERSION_WORD = 1,
	FREE_THREADED_WORD
};

#define FIELD(name) offsetof(struct ep_python_layout, name)

static const struct {
	size_t field;
	uint8_t word[EP_NEWEST_PYTHON - FIRST_DESCRIBED_MINOR +
		     1]; /* By version; 0 if it has none. */
} described[] = {
#include "lib/runtime/python_words.h"
};

static struct ep_python_layout described_layout(const uint64_t *words, uint32_t minor)
{
	struct ep_python_layout layout = { minor, .text_kind_shift = TEXT_KIND_SHIFT };
	for (size_t i = 0; i < EP_ARRAY_LEN(described); i++) {
		uint8_t word = described[i].word[minor - FIRST_DESCRIBED_MINOR];
		uint32_t offset = word ? (uint32_t)words[word] : 0;
		*(uint32_t *)((char *)&layout + described[i].field) = offset;
	}
	if (minor >= 14 && words[FREE_THREADED_WORD])
		layout.text_kind_shift = 8; /* What precedes it has a byte of its own. */
	return layout;
}

bool ep_python_layout_of(const uint64_t *words, uint64_t version, struct ep_python_layout *layout)
{
	bool is_described = words[0] == COOKIE;
	version = is_described ? words[VERSION_WORD] : version;
	uint32_t minor = version >> 16 & 0xff;
	if (version >> 24 != 3 || minor < EP_OLDEST_PYTHON || minor > EP_NEWEST_PYTHON ||
	    (version & 0xff) < FIRST_CANDIDATE || is_described != (minor >= FIRST_DESCRIBED_MINOR))
		return false;
	*layout = is_described ? described_layout(words, minor)
			       : known_layouts[minor - EP_OLDEST_PYTHON];
	return true;
}
