/* Input: a byte that chooses the command, then a file of pprof, folded stacks or bpftrace's maps.
 */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	ep_fuzz_write(EP_FUZZ_INPUT, data + 1, size - 1);
	ep_fuzz_run_command(data[0]);
	return 0;
}
