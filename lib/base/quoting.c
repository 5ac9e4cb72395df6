#include "lib/base/quoting.h"

#define SPACES " \t\n"

size_t ep_shell_blanks(const char *text)
{
	const char *c = text + strspn(text, SPACES);
	while (c[0] == '\\' && c[1] == '\n')
		c += 1 + strspn(c + 1, SPACES);
	return (size_t)(c - text);
}

const char *ep_shell_unquote(ep_buffer *word, ep_offset_vec *origins, const char *text)
{
	const char *c = text;
	for (char quote = 0; *c && (quote || !strchr(SPACES, *c)); c++) {
		if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", c[1])))) {
			if (*++c == '\n')
				continue;
		} else if (quote ? *c == quote : *c == '"' || *c == '\'') {
			quote = quote ? 0 : *c;
			continue;
		}
		ep_buffer_put(word, c, 1);
		if (origins)
			ep_vec_push(origins, (size_t)(c - text));
	}
	return c;
}
