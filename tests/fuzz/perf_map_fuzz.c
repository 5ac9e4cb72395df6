#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ep_fuzz_jit_parser(ep_perf_map_parse, data, size);
	return 0;
}
