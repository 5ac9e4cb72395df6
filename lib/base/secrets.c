#include "lib/base/secrets.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS LETTERS_AND_DIGITS "_.-"
#define SPACES " \t\n"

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
	const char *at;
	char quote;    /* That is open there, or 0. */
	bool is_whole; /* No shell will split the text, so a value at its start runs to its end. */
	ep_buffer out;
};

static void copy(struct scan *s, size_t length)
{
	for (const char *end = s->at + length; s->at < end; s->at++) {
		if (*s->at == s->quote)
			s->quote = 0;
		else if (!s->quote && (*s->at == '"' || *s->at == '\''))
			s->quote = *s->at;
		ep_buffer_u8(&s->out, (uint8_t)*s->at);
	}
}

static void mask(struct scan *s, size_t length)
{
	if (!length || is_reference(s->at, length)) {
		copy(s, length);
		return;
	}
	ep_buffer_text(&s->out, EP_MASK);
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
		else if (!quote && (*c == '"' || *c == '\''))
			quote = *c;
	}
	return (size_t)(c - s->at);
}

/* At "://". A password may hold a bare @ or /, so it ends at the URL's last @. */
static void take_url(struct scan *s)
{
	copy(s, strlen("://"));
	size_t user = strcspn(s->at, ":/@?" SPACES);
	if (s->at[user] == '@' && user >= 20) { /* A token in place of the user. */
		mask(s, user);
		return;
	}
	if (s->at[user] != ':')
		return;
	const char *password = s->at + user + 1, *end = password, *sign = NULL;
	size_t digits = strspn(password, "0123456789");
	if (digits && password[digits] == '/') /* A port. */
		return;
	for (; *end && !strchr(SPACES, *end) && !ep_starts_with(end, "://"); end++)
		sign = *end == '@' ? end : sign;
	if (!sign)
		return;
	copy(s, user + 1);
	mask(s, (size_t)(sign - password));
}

/* Takes a name, and its value if that is a secret. */
static void take_name(struct scan *s, size_t length)
{
	const char *name = s->at, *after = name + length;
	bool is_first = !s->out.count;
	bool is_parameter = !is_first && strchr("?&", name[-1]);
	copy(s, length);
	if (!*after || !strchr("=:\"' \t", *after) || !suggests_secret(name, length))
		return;
	const char *ends = s->quote ? "" : SPACES;
	if (*after == '=') { /* NAME=VALUE */
		copy(s, 1);
		mask(s, is_first && s->is_whole
				? strlen(s->at)
				: value_length(s, is_parameter ? "&" SPACES : ends));
	} else if (*after == s->quote && after[1] == ':') { /* "name": "value" */
		copy(s, 2 + strspn(after + 2, SPACES));
		mask(s, value_length(s, ",}" SPACES));
	} else if (*after == ':' && after[1] != ':' && after[1] != '/') { /* Header: value */
		copy(s, 1 + strspn(after + 1, SPACES));
		mask(s, value_length(s, "\n"));
	} else if (*name == '-' && *after != ':') { /* --option VALUE */
		copy(s, *after == s->quote);
		copy(s, strspn(s->at, SPACES));
		mask(s, ep_starts_with(s->at, "--") ? 0 : value_length(s, SPACES));
	}
}

static char *mask_text(const char *text, bool is_whole)
{
	struct scan s = { text, .is_whole = is_whole };
	while (*s.at) {
		size_t length = strspn(s.at, NAME_CHARACTERS);
		if (length)
			take_name(&s, length);
		else if (ep_starts_with(s.at, "://"))
			take_url(&s);
		else
			copy(&s, 1);
	}
	return ep_buffer_string(&s.out);
}

char *ep_mask_line(const char *line)
{
	return mask_text(line, false);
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
		bool is_secret = suggests_secret(before, strlen(before)) &&
				 !ep_starts_with(word, "--") && !is_reference(word, strlen(word));
		/* As after sh -ec. */
		bool is_script = ep_ends_with(before, "c") && before[1] != '-' && *word != '-';
		words->items[i] = is_secret ? ep_strdup(EP_MASK) : mask_text(word, !is_script);
		free(word);
	}
}
