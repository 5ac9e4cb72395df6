/* Input: a byte that chooses the command, then the text of `perf script`. */
#include "lib/base/buffer.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	/* This sample has the text recognized, whatever follows. */
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_buffer_text(&text, "app 1 1.000000: 1 cycles:\n");
	ep_buffer_put(&text, data + 1, size - 1);
	ep_fuzz_write(EP_FUZZ_INPUT, text.items, text.count);
	ep_fuzz_run_command(data[0]);
	return 0;
}
