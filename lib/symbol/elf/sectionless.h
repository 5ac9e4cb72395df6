/* sstrip and `llvm-objcopy --strip-sections` leave only what the loader needs. Its dynamic segment
 * still leads to the exported symbols and to the PLT's relocations. */
#pragma once
#include <libelf.h>

#include "lib/base/buffer.h"

/* Fills `image` with a copy of the file that has section headers for those, and for its code. False
 * unless it is a little-endian file of up to 1 GiB with dynamic symbols and without such headers.
 */
bool ep_elf_restore_sections(Elf *elf, int fd, uint64_t size, ep_buffer *image);
