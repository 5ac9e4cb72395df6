#include "lib/symbol/describe.h"
#include "lib/symbol/elf/elf_symbols.h"
#include "lib/symbol/elf/go_table.h"
#include "tests/fuzz/fuzz.h"

#define ADDRESSES 32

static void take_places(void *context, size_t index, const struct ep_srcline *places, size_t depth)
{
	ep_fuzz_require(index < ADDRESSES && depth);
	for (size_t i = 0; i < depth; i++)
		ep_fuzz_require(strlen(places[i].file) && (!i || strlen(places[i].function)));
}

static void read_symbols(const struct ep_elf *file)
{
	EP_CLEANUP(ep_symtab_free) struct ep_symtab symbols = { 0 };
	EP_CLEANUP(ep_symtab_free) struct ep_symtab stubs = { 0 };
	EP_CLEANUP(ep_symbol_texts_free) struct ep_symbol_texts texts = { 0 };
	ep_elf_add_symbols(file, &symbols);
	ep_symtab_sort(&symbols);
	ep_elf_add_plt(file, &stubs, &symbols);
	ep_vec_for(entry, &symbols.entries) {
		struct ep_symbol symbol = { entry->start, entry->end - entry->start, entry->name };
		ep_symbol_describe(&symbol, &symbols, &texts);
	}
}

/* An ELF file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_from_memory("", (struct ep_bytes){ data, size });
	if (!file)
		return 0;
	read_symbols(file);
	uint64_t addresses[ADDRESSES], text = ep_go_table_open(file->elf).text;
	for (size_t i = 0; i < ADDRESSES; i++)
		addresses[i] = text + i;
	ep_go_lines(file->elf, addresses, ADDRESSES, take_places, NULL);
	return 0;
}
