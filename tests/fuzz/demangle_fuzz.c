#include "lib/symbol/demangle.h"
#include "tests/fuzz/fuzz.h"

/* A symbol. libiberty's own parsers of Ada and D are left to its fuzzers. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	EP_AUTO_FREE char *symbol = ep_strndup((const char *)data, size);
	if (symbol[0] == '_' && symbol[1] == 'D')
		return 0;
	EP_AUTO_BUFFER ep_buffer name = { 0 }, parameters = { 0 };
	ep_demangle(&name, symbol);
	ep_demangle_parameters(&parameters, symbol, ep_buffer_string(&name));
	ep_fuzz_require(!parameters.count || strchr("(#", parameters.items[0]));
	return 0;
}
