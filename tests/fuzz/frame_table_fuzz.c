#include "lib/unwind/cfi.h"
#include "tests/fuzz/fuzz.h"

/* A byte of flags, a byte for the size of the linker's index, that index, and then the section. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ep_cursor c = ep_cursor_over(data, size);
	uint8_t flags = ep_cursor_u8(&c);
	EP_CLEANUP(ep_frame_table_free)
	struct ep_frame_table table = { .sorted = ep_cursor_bytes(&c, ep_cursor_u8(&c)) };
	table.section = (struct ep_frame_section){ ep_cursor_bytes(&c, c.left), 0,
						   flags & 1 ? 4 : 8, flags & 2 };
	EP_CLEANUP(ep_pool_free) struct ep_pool expressions = { 0 };
	for (uint64_t address = 1, end; address < 256; address += 16) {
		struct ep_fde fde;
		struct ep_rule rule;
		if (ep_frame_table_find(&table, address, &fde) &&
		    ep_cfi_rule(flags & 4 ? &ep_arch_aarch64 : &ep_arch_x86_64, &fde, address,
				&expressions, &rule, &end))
			ep_fuzz_require(address - fde.start < fde.size &&
					rule.count <= EP_MAX_REGISTERS);
	}
	return 0;
}
