#pragma once
#include "lib/symbol/jit/jit_formats.h"

/* Takes a byte that gives the size of a piece, then the file. Reading it in pieces must give what
 * reading it whole does, and lookups must give what a plain search does. */
void ep_fuzz_jit_parser(ep_jit_parser *parse, const uint8_t *data, size_t size);
