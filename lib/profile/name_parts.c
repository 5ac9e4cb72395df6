#include "lib/profile/name_parts.h"

#include <ctype.h>

#include "lib/base/text.h"
#include "lib/runtime/runtime.h"
#include "lib/symbol/stem.h"

#define DIGITS "0123456789"
#define ANONYMOUS "[anonymous at "
#define TOP_LEVEL "[top level of "
#define LAMBDA_CLASS "$$Lambda"

static uint64_t position_of(uint64_t line, uint64_t column)
{
	return EP_MIN(line, UINT32_MAX) << EP_COLUMN_BITS |
	       EP_MIN(column, (1u << EP_COLUMN_BITS) - 1);
}

/* Takes "FILE", "FILE:LINE" or "FILE:LINE:COLUMN" and a closing bracket. Returns how many numbers
 * it had. */
static int take_place(struct ep_name_parts *parts, const char *place)
{
	uint64_t numbers[2] = { 0 };
	int count = 0;
	const char *end = place + strlen(place) - 1;
	for (; count < 2; count++) {
		const char *digits = end;
		while (digits > place && isdigit((unsigned char)digits[-1]))
			digits--;
		if (digits == end || digits == place || digits[-1] != ':')
			break;
		numbers[1] = numbers[0];
		numbers[0] = strtoull(digits, NULL, 10);
		end = digits - 1;
	}
	parts->file.count = 0;
	ep_buffer_put(&parts->file, place, (size_t)(end - place));
	parts->position = position_of(numbers[0], numbers[1]);
	return count;
}

/* "(FILE:LINE)", as no list of types ends. */
static bool is_place(const char *text)
{
	const char *colon = strrchr(text, ':');
	return *text == '(' && colon && isdigit((unsigned char)colon[1]) &&
	       strcmp(colon + 1 + strspn(colon + 1, DIGITS), ")") == 0;
}

static bool split_nameless(struct ep_name_parts *parts, const char *name, const char *parameters)
{
	bool is_anonymous = ep_starts_with(name, ANONYMOUS);
	if ((!is_anonymous && !ep_starts_with(name, TOP_LEVEL)) || !ep_ends_with(name, "]"))
		return false;
	size_t lead = strlen(is_anonymous ? ANONYMOUS : TOP_LEVEL);
	parts->form = is_anonymous ? EP_NAME_ANONYMOUS : EP_NAME_TOP_LEVEL;
	ep_buffer_put(&parts->stem, name, lead);
	take_place(parts, is_place(parameters) ? parameters + 1 : name + lead);
	parts->position = is_anonymous ? parts->position : 0;
	return true;
}

/* In a file of another format, the place is part of the name. */
static bool split_placed(struct ep_name_parts *parts, const char *name, const char *parameters)
{
	const char *open = *parameters ? NULL : strrchr(name, '(');
	const char *place = open && open > name && open[-1] != ' ' ? open : parameters;
	if (!is_place(place))
		return false;
	parts->form = EP_NAME_PLACED;
	ep_buffer_put(&parts->stem, name, place == open ? (size_t)(open - name) : strlen(name));
	take_place(parts, place + 1);
	return true;
}

/* Up to Java 20 the class has a counter and an address, and from 21 only the address. */
static bool split_lambda_class(struct ep_name_parts *parts, const char *name)
{
	const char *end = strstr(name, LAMBDA_CLASS);
	if (!end)
		return false;
	end += strlen(LAMBDA_CLASS);
	char *rest = (char *)end;
	if (rest[0] == '$' && isdigit((unsigned char)rest[1]))
		parts->position = position_of(strtoull(rest + 1, &rest, 10), 0);
	if (ep_starts_with(rest, "/0x") || ep_starts_with(rest, ".0x")) {
		uint64_t address = strtoull(rest + 1, &rest, 16);
		parts->position = parts->position ?: address;
	}
	if (rest == end)
		return false;
	parts->form = EP_NAME_HIDDEN;
	ep_buffer_put(&parts->file, name, (size_t)(end - name));
	ep_buffer_printf(&parts->stem, "%.*s%s", (int)(end - name), name, rest);
	return true;
}

/* Whether the digits at `at` are a compiler's number for a closure. */
static bool is_counter(const char *name, const char *at)
{
	static const char *const leads[] = {
		")#",					  /* C++, by gcc: f()::{lambda(int)#2} */
		"::$_",					  /* and by clang */
		"{closure#",				  /* Rust */
		".func",     ".gowrap", ".deferwrap",	  /* Go */
		">b__",	     ">d__",	"__DisplayClass", /* .NET */
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(leads); i++) {
		size_t length = strlen(leads[i]);
		if ((size_t)(at - name) > length && memcmp(at - length, leads[i], length) == 0)
			return true;
	}
	/* Java: a.B.lambda$run$2 */
	return at > name && at[-1] == '$' && !at[strspn(at, DIGITS)] && strstr(name, ".lambda$");
}

/* The stem is also the scope in which a compiler counts. */
static void take_stem_as_file(struct ep_name_parts *parts)
{
	ep_vec_for(c, &parts->stem)
		ep_buffer_u8(&parts->file, *c == '/' ? '\\' : *c);
}

/* The first counter is the position's line, and any others make its column. */
static bool split_counted(struct ep_name_parts *parts, const char *name, const char *parameters)
{
	uint64_t line = 0, column = 0;
	size_t counters = 0;
	const char *copied = name, *end = NULL;
	for (const char *at = name; *(at += strcspn(at, DIGITS));) {
		bool counts = is_counter(name, at) ||
			      (counters && at == copied + 1 && (*copied == '.' || *copied == '_'));
		char *after;
		uint64_t number = strtoull(at, &after, 10);
		if (counts && !isalpha((unsigned char)*after) &&
		    after <= (end = end ?: name + ep_function_stem_length(name))) {
			ep_buffer_put(&parts->stem, copied, (size_t)(at - copied));
			ep_buffer_u8(&parts->stem, '#');
			line = counters ? line : number;
			column = counters++ ? (column * 251 + number) % (1u << EP_COLUMN_BITS) : 0;
			copied = after;
		}
		at = after;
	}
	if (!counters)
		return false;
	parts->form = EP_NAME_COUNTED;
	ep_buffer_put(&parts->stem, copied, (size_t)(end - copied));
	ep_buffer_text(&parts->stem, ep_starts_with(parameters, EP_AT_ADDRESS) ? "" : parameters);
	take_stem_as_file(parts);
	parts->position = position_of(line, column);
	return true;
}

static bool split_numbered(struct ep_name_parts *parts, const char *name, const char *parameters)
{
	if (*parameters != '#')
		return false;
	parts->form = EP_NAME_HIDDEN;
	ep_buffer_put(&parts->stem, name, ep_function_stem_length(name));
	take_stem_as_file(parts);
	parts->position = position_of(strtoull(parameters + 1, NULL, 10), 0);
	return true;
}

/* Python under -X perf: py::NAME:PATH */
static bool split_trampoline(struct ep_name_parts *parts, const char *name)
{
	const struct ep_trampoline *trampoline = ep_trampoline_named(name);
	const char *colon = trampoline ? strchr(name + strlen(trampoline->prefix), ':') : NULL;
	if (!colon)
		return false;
	parts->form = EP_NAME_TRAMPOLINE;
	ep_buffer_put(&parts->stem, name, (size_t)(colon - name));
	ep_buffer_text(&parts->file, colon + 1);
	return true;
}

void ep_name_split(struct ep_name_parts *parts, enum ep_object_kind kind, const char *name,
		   const char *parameters)
{
	parts->stem.count = parts->parameters.count = parts->file.count = parts->position = 0;
	bool may_be_generated =
		kind == EP_OBJECT_JIT || kind == EP_OBJECT_UNKNOWN || kind == EP_OBJECT_INTERPRETED;
	if (may_be_generated &&
	    (split_nameless(parts, name, parameters) || split_placed(parts, name, parameters) ||
	     split_lambda_class(parts, name) || split_trampoline(parts, name)))
		return;
	if (split_numbered(parts, name, parameters) || split_counted(parts, name, parameters))
		return;
	parts->form = EP_NAME_LINKED;
	ep_buffer_put(&parts->stem, name, ep_function_stem_length(name));
	ep_buffer_text(&parts->parameters, parameters);
}

void ep_function_split(struct ep_name_parts *parts, const struct ep_catalog *catalog,
		       const struct ep_function *function)
{
	const struct ep_object *object = &catalog->objects.items[function->object];
	ep_name_split(parts, object->kind, ep_catalog_string(catalog, function->name),
		      ep_catalog_string(catalog, function->parameters));
	if (object->kind == EP_OBJECT_INTERPRETED) {
		parts->form = parts->form == EP_NAME_LINKED ? EP_NAME_PLACED : parts->form;
		parts->position = parts->position ?: position_of(function->start, 0);
		parts->file.count = 0;
		ep_buffer_text(&parts->file, ep_catalog_string(catalog, object->path));
	} else if (parts->form == EP_NAME_LINKED) {
		ep_buffer_text(&parts->file,
			       ep_catalog_string(catalog, function->file ?: function->unit));
	}
}

void ep_name_parts_free(struct ep_name_parts *parts)
{
	ep_buffer_free(&parts->stem);
	ep_buffer_free(&parts->parameters);
	ep_buffer_free(&parts->file);
}
