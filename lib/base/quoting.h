/* How a shell finds the words of a line. */
#pragma once
#include "lib/base/buffer.h"

typedef EP_VEC(size_t) ep_offset_vec;

/* The length of the spaces and line continuations that the text starts with. */
size_t ep_shell_blanks(const char *text);
/* Appends the first word without its quotes and escapes, and returns its end. `origins`, which may
 * be NULL, gets the offset in the text of each byte. */
const char *ep_shell_unquote(ep_buffer *word, ep_offset_vec *origins, const char *text);
