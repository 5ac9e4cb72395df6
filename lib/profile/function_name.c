#include "lib/profile/function_name.h"

#include <fnmatch.h>

#include "lib/base/text.h"
#include "lib/symbol/stem.h"

#define ELLIPSIS "\u2026"
#define OPERATOR "operator"
#define ANONYMOUS "(anonymous namespace)"
#define MOST_LEVELS_KEPT 3

/* The length of what starts here and only looks as if it opened or closed a bracket. */
static size_t plain_length(const char *name, const char *at)
{
	if (ep_starts_with(at, OPERATOR "()"))
		return strlen(OPERATOR "()");
	if (ep_starts_with(at, OPERATOR))
		return strlen(OPERATOR) + strspn(at + strlen(OPERATOR), "<>=-");
	if (ep_starts_with(at, ANONYMOUS))
		return strlen(ANONYMOUS);
	if (ep_starts_with(at, "->"))
		return 2;
	/* Go's method of a pointer: main.(*T).run */
	return at > name && at[-1] == '.' && *at == '(' ? strcspn(at, ")") + !!strchr(at, ')') : 0;
}

/* Appends the name with `mark` for each list of parameters, and for each list of template
 * arguments that lies within `levels` others. With an empty mark the brackets go too. */
static void collapse(ep_buffer *out, const char *name, unsigned levels, const char *mark)
{
	unsigned depth = 0, hidden_from = 0, qualifiers = 0;
	for (const char *at = name; *at;) {
		size_t plain = plain_length(name, at);
		bool opens = !plain && (*at == '<' || *at == '(');
		bool closes = !plain && depth && (*at == '>' || *at == ')');
		depth += opens;
		/* Rust's <Type as Trait>::method has its subject in the brackets. */
		if (opens && at == name && *at == '<')
			qualifiers = 1;
		bool hides = opens && !hidden_from && (*at == '(' || depth > levels + qualifiers);
		if (hides && at[1] == ')' && *mark)
			hides = false;
		if (hides)
			hidden_from = depth;
		if (!hidden_from || ((hides || (closes && depth == hidden_from)) && *mark))
			ep_buffer_put(out, at, plain ? plain : 1);
		if (hides)
			ep_buffer_text(out, mark);
		if (closes && depth == hidden_from)
			hidden_from = 0;
		depth -= closes;
		qualifiers = depth ? qualifiers : 0;
		at += plain ? plain : 1;
	}
}

/* Each ellipsis in `typed` stands for any text. */
static bool is_shortened(const char *name, const char *typed)
{
	EP_AUTO_BUFFER ep_buffer pattern = { 0 };
	for (const char *c = typed; *c; c += ep_starts_with(c, ELLIPSIS) ? strlen(ELLIPSIS) : 1)
		if (ep_starts_with(c, ELLIPSIS))
			ep_buffer_u8(&pattern, '*');
		else
			ep_buffer_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
	return fnmatch(ep_buffer_string(&pattern), name, 0) == 0;
}

/* As a terminal shows it, or a folded line. */
static bool is_shown_as(const char *name, const char *typed)
{
	if (!strchr(typed, '\\') && !strstr(typed, ELLIPSIS))
		return strcmp(name, typed) == 0;
	EP_AUTO_BUFFER ep_buffer shown = { 0 }, folded = { 0 };
	ep_text_escape(&shown, name, "");
	ep_text_escape(&folded, name, ";");
	return strcmp(name, typed) == 0 || strcmp(ep_buffer_string(&folded), typed) == 0 ||
	       is_shortened(ep_buffer_string(&shown), typed);
}

static bool is_without_parameters(const char *name, const char *typed)
{
	size_t length = strlen(typed);
	return strncmp(name, typed, length) == 0 && name[length] == '(' &&
	       !ep_ends_with(typed, OPERATOR) && !ep_ends_with(typed, ".") &&
	       !strstr(name + length, ")::");
}

static bool is_bare(const char *name, const char *typed)
{
	if (!strpbrk(name, "<("))
		return false;
	EP_AUTO_BUFFER ep_buffer bare = { 0 };
	collapse(&bare, name, 0, "");
	if (ep_ends_with(ep_buffer_string(&bare), " const"))
		bare.count -= strlen(" const");
	const char *text = ep_buffer_string(&bare), *after_type = strrchr(text, ' ');
	return strcmp(text, typed) == 0 || (after_type && strcmp(after_type + 1, typed) == 0);
}

static bool is_whole(const char *name, const char *typed)
{
	return is_shown_as(name, typed) || is_without_parameters(name, typed) ||
	       is_bare(name, typed);
}

/* Folded functions answer to both of the names that are shown. */
static bool is_either(const char *label, const char *typed)
{
	const char *mark = strstr(label, EP_FOLDED_WITH);
	if (!mark || !ep_ends_with(mark, "]"))
		return false;
	const char *other = mark + strlen(EP_FOLDED_WITH);
	const char *end = strstr(other, " and ") ?: other + strlen(other) - 1;
	EP_AUTO_FREE char *first = ep_strndup(label, (size_t)(mark - label));
	EP_AUTO_FREE char *second = ep_strndup(other, (size_t)(end - other));
	return is_whole(first, typed) || is_whole(second, typed);
}

enum ep_name_match ep_function_match(const char *name, const char *typed)
{
	if (is_whole(name, typed) || is_either(name, typed))
		return EP_MATCH_WHOLE;
	size_t stem = ep_function_stem_length(name);
	if (stem == strlen(typed) && strncmp(name, typed, stem) == 0)
		return EP_MATCH_CLONE;
	return strcasestr(name, typed) ? EP_MATCH_PART : EP_MATCH_NONE;
}

bool ep_function_has_name(const struct ep_catalog *catalog, const struct ep_function *function,
			  const char *typed)
{
	return ep_function_is_called(ep_catalog_string(catalog, function->label), typed) ||
	       (function->name && function->name != function->label &&
		ep_function_is_called(ep_catalog_string(catalog, function->name), typed)) ||
	       (function->long_label &&
		strcmp(ep_catalog_string(catalog, function->long_label), typed) == 0);
}

/* Keeps the longest end of the text that starts at a separator and fits; else the shortest. */
static size_t keep_end(ep_buffer *out, const char *safe, const char *separator, size_t width)
{
	size_t length = strlen(safe);
	const char *start = safe;
	/* No character takes over four bytes, so nothing further left can fit. */
	const char *from = length / 4 > width ? safe + length - 4 * width : safe;
	for (const char *next; ep_text_width(start) + (start != safe) > width &&
			       (next = strstr(from + (*from != '\0'), separator));)
		from = start = next;
	if (start == safe || width < 2)
		return ep_text_fit(out, safe, width);
	ep_buffer_text(out, ELLIPSIS);
	return 1 + ep_text_fit(out, start, width - 1);
}

size_t ep_function_shorten(ep_buffer *out, const char *safe, size_t width)
{
	EP_AUTO_BUFFER ep_buffer shorter = { 0 };
	const char *mark = ep_text_width(safe) > width ? strstr(safe, EP_FOLDED_WITH) : NULL;
	EP_AUTO_FREE char *own = mark ? ep_format("%.*s [folded]", (int)(mark - safe), safe) : NULL;
	const char *text = safe = own ?: safe;
	for (unsigned levels = MOST_LEVELS_KEPT + 1; levels-- && ep_text_width(text) > width;) {
		shorter.count = 0;
		collapse(&shorter, safe, levels, ELLIPSIS);
		text = ep_buffer_string(&shorter);
	}
	return keep_end(out, text, "::", width);
}

size_t ep_path_shorten(ep_buffer *out, const char *safe, size_t width)
{
	return keep_end(out, safe, "/", width);
}
