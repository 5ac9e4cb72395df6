#include "lib/base/shell.h"

#include <wordexp.h>

#include "lib/base/buffer.h"
#include "lib/base/quoting.h"
#include "lib/base/secrets.h"

static void add_word(ep_string_vec *words, const char *word)
{
	if (!words->count && word[strcspn(word, "=/")] == '=')
		ep_vec_push(words, ep_strdup("env"));
	ep_vec_push(words, ep_strdup(word));
}

int ep_shell_expand(ep_string_vec *words, const char *line, struct ep_error *err)
{
	wordexp_t split;
	int fault = wordexp(line, &split, WRDE_NOCMD);
	if (fault) {
		EP_AUTO_FREE char *masked = ep_mask_line(line);
		return ep_fail(err, EP_ERR_USAGE, 0,
			       fault == WRDE_SYNTAX ? "close its quotes"
						    : "give it to a shell, as in \"sh -c 'a | b'\"",
			       "'%s' is not one plain command", masked);
	}
	for (size_t i = 0; i < split.we_wordc; i++)
		add_word(words, split.we_wordv[i]);
	wordfree(&split);
	return words->count ? 0 : ep_fail(err, EP_ERR_USAGE, 0, NULL, "a command is empty");
}

void ep_shell_split(ep_string_vec *words, const char *line)
{
	while (*(line += ep_shell_blanks(line))) {
		EP_AUTO_BUFFER ep_buffer word = { 0 };
		line = ep_shell_unquote(&word, NULL, line);
		add_word(words, ep_buffer_string(&word));
	}
}
