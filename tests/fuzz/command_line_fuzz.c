/* Input: a command as it is typed. It is split into words, and masked both ways. */
#include "lib/base/secrets.h"
#include "lib/base/shell.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	EP_AUTO_FREE char *line = ep_strndup((const char *)data, size);
	EP_AUTO_FREE char *masked = ep_mask_line(line);
	ep_fuzz_require(strstr(masked, EP_MASK) || strcmp(masked, line) == 0);

	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_shell_split(&words, line);
	ep_vec_push(&words, ep_format("--token=x%s", line));
	ep_mask_words(&words);
	ep_fuzz_require(strcmp(*ep_vec_last(&words), "--token=" EP_MASK) == 0);
	return 0;
}
