#include "lib/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define SPACES " \t\r\n"

struct unit {
	const char *name;
	double factor;
};

static bool is_word(const char *text, const char *word)
{
	text += strspn(text, SPACES);
	size_t length = strlen(word);
	return strncasecmp(text, word, length) == 0 &&
	       !text[length + strspn(text + length, SPACES)];
}

int ep_parse_u64(const char *text, uint64_t *value, struct ep_error *err)
{
	const char *digits = text + strspn(text, SPACES);
	char *end;
	errno = 0;
	*value = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)*digits) || !is_word(end, ""))
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' is not a whole number", text);
	if (errno)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' is too large", text);
	return 0;
}

/* False unless the text is a number that is not negative, then one of the units. */
static bool parse_quantity(const char *text, const struct unit *units, size_t count, double *value)
{
	const char *digits = text + strspn(text, SPACES);
	char *end;
	double number = strtod(digits, &end);
	if (end == digits || (!isdigit((unsigned char)*digits) && *digits != '.'))
		return false;
	for (size_t i = 0; i < count; i++) {
		*value = number * units[i].factor;
		if (is_word(end, units[i].name))
			return *value < 0x1p63;
	}
	return false;
}

int ep_parse_size(const char *text, uint64_t *bytes, struct ep_error *err)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "b", 1 },	     { "k", 0x1p10 },	{ "kb", 0x1p10 },
		{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },	{ "mib", 0x1p20 },
		{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 },
	};
	double value;
	if (!parse_quantity(text, units, EP_ARRAY_LEN(units), &value))
		return ep_fail(err, EP_ERR_USAGE, 0, "write it like 4096, 64K, 10M or 2G",
			       "'%s' is not a size", text);
	*bytes = (uint64_t)value;
	return 0;
}

int ep_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct ep_error *err)
{
	const struct unit units[] = {
		{ "", (double)bare_unit_ns },
		{ "ns", 1 },
		{ "us", 1e3 },
		{ "ms", 1e6 },
		{ "s", 1e9 },
		{ "sec", 1e9 },
		{ "m", 60e9 },
		{ "min", 60e9 },
		{ "h", 3600e9 },
		{ "d", 86400e9 },
	};
	double value;
	if (!parse_quantity(text, units, EP_ARRAY_LEN(units), &value))
		return ep_fail(err, EP_ERR_USAGE, 0, "write it like 500ms, 1.5s, 2m or 1h",
			       "'%s' is not a duration", text);
	*ns = (uint64_t)__builtin_round(value);
	return 0;
}

int ep_parse_percent(const char *text, double *percent, struct ep_error *err)
{
	static const struct unit units[] = { { "", 1 }, { "%", 1 } };
	if (!parse_quantity(text, units, EP_ARRAY_LEN(units), percent))
		return ep_fail(err, EP_ERR_USAGE, 0, "write it like 5 or 0.5%",
			       "'%s' is not a percentage", text);
	return 0;
}

struct ep_shown ep_show_count(uint64_t count)
{
	char digits[24];
	struct ep_shown shown = { "" };
	char *out = shown.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return shown;
}

/* In the largest unit that it fills; whole in the first. */
static struct ep_shown show_quantity(uint64_t value, const struct unit *units, size_t count,
				     int decimals)
{
	size_t chosen = count - 1;
	while (chosen && (double)value < units[chosen].factor)
		chosen--;
	struct ep_shown shown;
	snprintf(shown.text, sizeof(shown.text), "%.*f %s", chosen ? decimals : 0,
		 (double)value / units[chosen].factor, units[chosen].name);
	return shown;
}

struct ep_shown ep_show_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 }
	};
	return show_quantity(bytes, units, EP_ARRAY_LEN(units), 1);
}

struct ep_shown ep_show_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }
	};
	return show_quantity(ns, units, EP_ARRAY_LEN(units), 2);
}

struct ep_shown ep_show_share(uint64_t part, uint64_t whole)
{
	double percent = ep_percent(part, whole);
	if (part && percent < 0.05)
		return (struct ep_shown){ "<0.1%" };
	if (part < whole && percent >= 99.95)
		return (struct ep_shown){ ">99.9%" };
	struct ep_shown shown;
	snprintf(shown.text, sizeof(shown.text), "%.*f%%", part && part != whole, percent);
	return shown;
}
