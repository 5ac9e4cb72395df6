#include "lib/symbol/stem.h"

#include <ctype.h>

#include "lib/base/text.h"

#define RUST_HASH_DIGITS 16

static size_t without_trailing(const char *text, size_t length, int (*is_kind)(int))
{
	while (length && is_kind((unsigned char)text[length - 1]))
		length--;
	return length;
}

/* The length without the suffix, if something stands before it. Otherwise 0. */
static size_t before(const char *text, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);
	return length > size && memcmp(text + length - size, suffix, size) == 0 ? length - size : 0;
}

static size_t before_hash(const char *text, size_t length, const char *lead)
{
	size_t start = without_trailing(text, length, isxdigit);
	return length - start == RUST_HASH_DIGITS ? before(text, start, lead) : 0;
}

/* A bare number is left alone: in Go, it tells closures apart. */
static size_t before_last_suffix(const char *name, size_t length)
{
	static const char *const plain[] = { ".cold", ".localalias" };
	static const char *const numbered[] = { ".constprop.", ".isra.",	".part.",
						".cold.",      ".lto_priv.",	".localalias.",
						".llvm.",      ".specialized.", ".__uniq.",
						".__part.",    ".clone." };
	size_t number = without_trailing(name, length, isdigit);
	size_t stem = before_hash(name, length, "::h");
	for (size_t i = 0; !stem && i < EP_ARRAY_LEN(plain); i++)
		stem = before(name, length, plain[i]);
	for (size_t i = 0; !stem && number < length && i < EP_ARRAY_LEN(numbered); i++)
		stem = before(name, number, numbered[i]);
	return stem;
}

size_t ep_function_stem_length(const char *name)
{
	const char *clone = strstr(name, " [clone .");
	size_t length = clone && clone > name ? (size_t)(clone - name) : strlen(name);
	for (size_t stem; (stem = before_last_suffix(name, length));)
		length = stem;
	return length;
}

bool ep_every_binary_has(const char *function)
{
	return strcmp(function, "main") == 0 || strcmp(function, "_start") == 0 ||
	       ep_ends_with(function, "@plt");
}

uint32_t ep_object_stem(struct ep_pool *stems, const char *name)
{
	const char *extension = strstr(name, ".so");
	size_t length = extension ? (size_t)(extension - name) : strlen(name);
	size_t stem = before_hash(name, length, "-");
	if (!stem && extension) {
		for (stem = length; stem && strchr("0123456789.", name[stem - 1]);)
			stem--;
		stem = before(name, stem, "-");
	}
	return ep_pool_add(stems, name, stem ? stem : length);
}
