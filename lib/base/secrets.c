#include "lib/base/secrets.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/quoting.h"
#include "lib/base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS LETTERS_AND_DIGITS "_.-"
#define SPACES " \t\n"
#define DIGITS "0123456789"
#define MAX_LAYERS 8
#define MAX_USER 256
#define TOKEN_LENGTH 20 /* No user has so long a name. */

static bool is_any(const char *part, const char *const *list)
{
	while (*list && strcmp(part, *list) != 0)
		list++;
	return *list;
}

static bool is_secret_part(const char *part)
{
	static const char *const anywhere[] = { "passw", "passphrase", "secret", "credential" };
	static const char *const whole[] = {
		"pass",	   "pwd",	"pw",	      "key",	 "apikey",	  "accesskey",
		"authkey", "privkey",	"privatekey", "sshkey",	 "authorization", "auth",
		"bearer",  "cookie",	"creds",      "jwt",	 "signature",	  "sig",
		"pat",	   "storepass", "keypass",    "sshpass", "requirepass",	  NULL
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(anywhere); i++)
		if (strstr(part, anywhere[i]))
			return true;
	return is_any(part, whole) || ep_ends_with(part, "token");
}

/* In lower case, split at punctuation and as in camelCase. */
static void split_name(ep_string_vec *parts, const char *name, size_t length)
{
	EP_AUTO_BUFFER ep_buffer spaced = { 0 };
	for (size_t i = 0; i < length; i++) {
		unsigned char c = (unsigned char)name[i];
		if (i && isupper(c) && islower((unsigned char)name[i - 1]))
			ep_buffer_u8(&spaced, ' ');
		ep_buffer_u8(&spaced, isalpha(c) ? (uint8_t)tolower(c) : ' ');
	}
	ep_text_split(parts, ep_buffer_string(&spaced), ' ');
}

static bool suggests_secret(const char *name, size_t length)
{
	/* --password-file says only where the secret is, and --no-password that there is none. */
	static const char *const places[] = { "file", "path", "dir", "stdin", NULL };
	EP_CLEANUP(ep_string_vec_free) ep_string_vec parts = { 0 };
	split_name(&parts, name, length);
	if (!parts.count || strcmp(parts.items[0], "no") == 0 ||
	    is_any(*ep_vec_last(&parts), places))
		return false;
	ep_vec_for(part, &parts)
		if (is_secret_part(*part))
			return true;
	return false;
}

/* $NAME or ${NAME}, which a shell has yet to replace. */
static bool is_reference(const char *value, size_t length)
{
	if (length > 2 && *value == '"' && value[length - 1] == '"') {
		value++;
		length -= 2;
	}
	if (length < 2 || *value != '$')
		return false;
	size_t braces = length > 3 && value[1] == '{' && value[length - 1] == '}';
	EP_AUTO_FREE char *name = ep_strndup(value + 1 + braces, length - 1 - 2 * braces);
	return getenv(name);
}

struct scan {
	const char *text, *at;
	bool *is_secret; /* For each byte of the text. */
	char quote;	 /* That is open there, or 0. */
	bool is_whole; /* No shell will split the text, so a value at its start runs to its end. */
};

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static void pass(struct scan *s, size_t length)
{
	for (const char *end = s->at + length; s->at < end; s->at++) {
		if (*s->at == s->quote)
			s->quote = 0;
		else if (!s->quote && is_quote(*s->at))
			s->quote = *s->at;
	}
}

static void mask(struct scan *s, size_t length)
{
	if (is_reference(s->at, length)) {
		pass(s, length);
		return;
	}
	memset(s->is_secret + (s->at - s->text), true, length);
	s->at += length;
}

/* Up to one of `ends` outside the value's own quotes, or to the end of the quotes around it. */
static size_t value_length(const struct scan *s, const char *ends)
{
	const char *c = s->at;
	for (char quote = 0; *c && (quote || (*c != s->quote && !strchr(ends, *c))); c++) {
		if (*c == '\\' && c[1])
			c++;
		else if (*c == quote)
			quote = 0;
		else if (!quote && is_quote(*c))
			quote = *c;
	}
	return (size_t)(c - s->at);
}

/* USER:PASSWORD. Where there is no password, the user is a token. */
static void mask_login(struct scan *s, size_t user, size_t length)
{
	bool has_password = user + 1 < length;
	if (user >= TOKEN_LENGTH || !has_password)
		mask(s, user);
	else
		pass(s, user);
	if (has_password) {
		pass(s, 1);
		mask(s, length - user - 1);
	}
}

/* At "://". A password may hold a bare @ or /, so it ends at the URL's last @. */
static void take_url(struct scan *s)
{
	size_t before = (size_t)(s->at - s->text);
	bool is_web = (before >= 4 && strncasecmp(s->at - 4, "http", 4) == 0) ||
		      (before >= 5 && strncasecmp(s->at - 5, "https", 5) == 0);
	pass(s, strlen("://"));
	size_t user = strcspn(s->at, ":/@?" SPACES);
	if (s->at[user] == '@' && (is_web || user >= TOKEN_LENGTH)) {
		mask(s, user);
		return;
	}
	if (s->at[user] != ':')
		return;
	const char *password = s->at + user + 1, *end = password, *sign = NULL;
	size_t digits = strspn(password, DIGITS);
	if (digits && password[digits] == '/') /* A port. */
		return;
	for (; *end && !strchr(SPACES, *end) && !ep_starts_with(end, "://"); end++)
		sign = *end == '@' ? end : sign;
	if (sign)
		mask_login(s, user, (size_t)(sign - s->at));
}

/* As curl's -u, --user and --proxy-user. */
static bool is_login_option(const char *name, size_t length)
{
	return *name == '-' && ((length == 2 && tolower((unsigned char)name[1]) == 'u') ||
				(length > 5 && strncmp(name + length - 5, "-user", 5) == 0));
}

/* The value of such an option, which may also be a bare user, UID:GID or a URL. */
static void take_login(struct scan *s, size_t length)
{
	const char *colon = memchr(s->at, ':', length);
	size_t digits = strspn(s->at, DIGITS);
	bool is_ids = digits && s->at + digits == colon &&
		      digits + 1 + strspn(colon + 1, DIGITS) == length;
	if (colon && !is_ids && !ep_starts_with(colon, "://"))
		mask_login(s, (size_t)(colon - s->at), length);
}

static void take_login_option(struct scan *s, size_t length)
{
	pass(s, length);
	pass(s, *s->at == '=' || (*s->at && *s->at == s->quote));
	pass(s, ep_shell_blanks(s->at));
	bool is_word = s->is_whole && s->at <= s->text + length + 1;
	bool opens = !is_word && !s->quote && is_quote(*s->at);
	pass(s, opens);
	/* Without this look, a text of many -u would take quadratic time. */
	if (memchr(s->at, ':', strnlen(s->at, MAX_USER)))
		take_login(s, is_word ? strlen(s->at) : value_length(s, opens ? "" : SPACES));
}

/* After a name that suggests a secret. */
static void take_value(struct scan *s, const char *name)
{
	const char *after = s->at;
	bool is_first = name == s->text;
	bool is_quoted =
		is_quote(*after) && (*after == s->quote || (!is_first && name[-1] == *after));
	const char *next = after + is_quoted + ep_shell_blanks(after + is_quoted);
	if (*after == '=' && !(after[1] == ' ' && is_quote(after[2]))) { /* NAME=VALUE */
		bool is_parameter = !is_first && strchr("?&", name[-1]);
		const char *ends = is_parameter ? "&" SPACES : s->quote ? "" : SPACES;
		pass(s, 1);
		mask(s, is_first && s->is_whole ? strlen(s->at) : value_length(s, ends));
	} else if (*after == ':') { /* Header: value */
		if (after[1] == ':' || after[1] == '/')
			return;
		pass(s, 1 + ep_shell_blanks(after + 1));
		mask(s, value_length(s, "\n"));
	} else if (*next == ':' ||
		   (*next == '=' && next[1] != '=')) { /* "name": "value", name = value */
		next += 1 + (next[1] == '>');
		pass(s, (size_t)(next - after) + ep_shell_blanks(next));
		mask(s, value_length(s, ",}" SPACES));
	} else if (next > after && (*name == '-' || /* --option VALUE, and SQL's PASSWORD 'value' */
				    (*next == '\'' && strncasecmp(name, "password ", 9) == 0))) {
		pass(s, (size_t)(next - after));
		mask(s, ep_starts_with(s->at, "--") ? 0 : value_length(s, SPACES));
	}
}

static void take_name(struct scan *s, size_t length)
{
	const char *name = s->at;
	if (is_login_option(name, length)) {
		take_login_option(s, length);
	} else if (ep_starts_with(name, "-u") && name[length] == ':') { /* -uUSER:PASSWORD */
		take_login_option(s, 2);
	} else {
		pass(s, length);
		if (*s->at && strchr("=:\"'\\ \t", *s->at) && suggests_secret(name, length))
			take_value(s, name);
	}
}

static void scan_layer(struct scan s)
{
	while (*s.at) {
		size_t length = strspn(s.at, NAME_CHARACTERS);
		if (length)
			take_name(&s, length);
		else if (ep_starts_with(s.at, "://"))
			take_url(&s);
		else if (*s.at == '\\' && s.quote != '\'' && (is_quote(s.at[1]) || s.at[1] == '\\'))
			s.at += 2;
		else
			pass(&s, 1);
	}
}

/* One scan sees through one layer of quotes. A word with more is scanned again as the program would
 * get it, and what is found there is marked where it came from. */
static void find_secrets(const char *text, bool *is_secret, bool is_whole, int layers)
{
	scan_layer((struct scan){ text, text, is_secret, .is_whole = is_whole });
	for (const char *at = text, *end; layers && *(at += ep_shell_blanks(at)); at = end) {
		EP_AUTO_BUFFER ep_buffer word = { 0 };
		ep_offset_vec origins = { 0 };
		end = ep_shell_unquote(&word, &origins, at);
		const char *inner = ep_buffer_string(&word);
		if (origins.count < (size_t)(end - at) && strpbrk(inner, "\"'\\")) {
			EP_AUTO_FREE bool *found =
				ep_alloc_zeroed(origins.count + 1, sizeof(*found));
			find_secrets(inner, found, false, layers - 1);
			for (size_t i = 0; i < origins.count; i++) {
				size_t from =
					i && found[i - 1] ? origins.items[i - 1] : origins.items[i];
				if (found[i])
					memset(is_secret + (at - text) + from, true,
					       origins.items[i] + 1 - from);
			}
		}
		ep_vec_free(&origins);
	}
}

/* `option` is the word before the text, or "". */
static char *mask_text(const char *text, const char *option, bool is_whole)
{
	size_t length = strlen(text);
	EP_AUTO_FREE bool *is_secret = ep_alloc_zeroed(length + 1, sizeof(*is_secret));
	struct scan value = { text, text, is_secret };
	if (suggests_secret(option, strlen(option)) && !ep_starts_with(text, "--"))
		mask(&value, length);
	else if (is_login_option(option, strlen(option)))
		take_login(&value, length);
	find_secrets(text, is_secret, is_whole, MAX_LAYERS);
	ep_buffer out = { 0 };
	for (size_t i = 0; i < length; i++) {
		if (!is_secret[i])
			ep_buffer_put(&out, text + i, 1);
		else if (!is_secret[i + 1])
			ep_buffer_text(&out, EP_MASK);
	}
	return ep_buffer_string(&out);
}

char *ep_mask_line(const char *line)
{
	return mask_text(line, "", false);
}

static bool is_option(const char *word)
{
	return *word == '-' && !word[strspn(word, NAME_CHARACTERS)];
}

void ep_mask_words(ep_string_vec *words)
{
	/* From the end, so that the word before is still as it was. */
	for (size_t i = words->count; i--;) {
		char *word = words->items[i];
		const char *before = i && is_option(words->items[i - 1]) ? words->items[i - 1] : "";
		/* As after sh -ec. */
		bool is_script = ep_ends_with(before, "c") && before[1] != '-' && *word != '-';
		words->items[i] = mask_text(word, before, !is_script);
		free(word);
	}
}
