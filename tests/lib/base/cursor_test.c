#include "lib/base/cursor.h"

#include "lib/base/buffer.h"
#include "tests/support/unit.h"

EP_TEST(both_varint_readers_give_what_was_written_and_then_overrun)
{
	uint64_t (*const readers[])(struct ep_cursor *) = { ep_cursor_varint,
							    ep_cursor_branchless_varint };
	uint64_t seed = 1, values[640];
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	for (size_t i = 0; i < EP_ARRAY_LEN(values); i++)
		ep_buffer_varint(&bytes, values[i] = ep_test_random(&seed) >> i % 64);
	ep_buffer_u8(&bytes, 0x80);
	for (size_t reader = 0; reader < EP_ARRAY_LEN(readers); reader++) {
		struct ep_cursor c = ep_cursor_over(bytes.items, bytes.count);
		for (size_t i = 0; i < EP_ARRAY_LEN(values); i++)
			ck_assert_uint_eq(readers[reader](&c), values[i]);
		ck_assert(!c.overrun && readers[reader](&c) == 0 && c.overrun);
	}
}
