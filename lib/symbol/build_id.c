#include "lib/symbol/build_id.h"

#include <elf.h>
#include <stdio.h>

#include "lib/base/cursor.h"
#include "lib/base/file.h"

#define PERF_ID_SIZE 20

struct ep_object_id ep_build_id(struct ep_bytes bytes)
{
	struct ep_object_id id = { 0 };
	size_t size = EP_MIN(bytes.size, sizeof(id.bytes));
	if (!size || memcmp(bytes.data, id.bytes, size) == 0)
		return id;
	id.kind = EP_ID_BUILD;
	id.size = (uint8_t)size;
	memcpy(id.bytes, bytes.data, size);
	return id;
}

static uint32_t read_word(struct ep_cursor *c, bool big_endian)
{
	uint32_t word = ep_cursor_u32(c);
	return big_endian ? __builtin_bswap32(word) : word;
}

static struct ep_bytes read_padded(struct ep_cursor *c, uint32_t size)
{
	struct ep_bytes bytes = ep_cursor_bytes(c, size);
	ep_cursor_bytes(c, EP_MIN(-size % 4, c->left));
	return bytes;
}

struct ep_object_id ep_build_id_in_notes(struct ep_bytes notes, bool big_endian)
{
	for (struct ep_cursor c = ep_cursor_over(notes.data, notes.size); c.left;) {
		uint32_t name_size = read_word(&c, big_endian);
		uint32_t size = read_word(&c, big_endian);
		uint32_t type = read_word(&c, big_endian);
		struct ep_bytes name = read_padded(&c, name_size);
		struct ep_bytes value = read_padded(&c, size);
		if (type == NT_GNU_BUILD_ID && name.size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name.data, ELF_NOTE_GNU, name.size) == 0)
			return ep_build_id(value);
	}
	return (struct ep_object_id){ 0 };
}

struct ep_object_id ep_build_id_in_file(const char *path)
{
	size_t size = 0;
	EP_AUTO_FREE char *notes = ep_read_file(path, EP_MIB, &size);
	return ep_build_id_in_notes((struct ep_bytes){ (const uint8_t *)notes, size }, false);
}

bool ep_id_equal(const struct ep_object_id *a, const struct ep_object_id *b)
{
	if (a->kind != b->kind)
		return false;
	if (a->size == b->size)
		return memcmp(a->bytes, b->bytes, a->size) == 0;
	if (a->size != PERF_ID_SIZE && b->size != PERF_ID_SIZE)
		return false;
	for (size_t i = 0; i < PERF_ID_SIZE; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	return true;
}

struct ep_id_text ep_id_text(const struct ep_object_id *id)
{
	struct ep_id_text hex = { "" };
	for (size_t i = 0; i < EP_MIN(id->size, sizeof(id->bytes)); i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}
