/* Input: a byte of flags; four functions, each a byte of flags, its CFI and its code, both after a
 * byte of length; then the program counter, the registers, the kernel's chain and the stack. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/stack_rig.h"
#include "tests/support/unit.h"

#define FUNCTIONS 4
#define MAX_CFI_SIZE 100
#define CHAIN_LINKS 4

/* The rig's only need of the unit runner. */
const char *ep_test_write(const char *name, const void *bytes, size_t size)
{
	static char *path;
	ep_fuzz_write(name, bytes, size);
	return path ? path : (path = realpath(name, NULL));
}

static struct ep_bytes take_bytes(struct ep_cursor *c, size_t max_size)
{
	size_t size = ep_cursor_u8(c) % (max_size + 1);
	struct ep_cursor bytes = ep_cursor_split(c, EP_MIN(size, c->left));
	return (struct ep_bytes){ bytes.pos, bytes.left };
}

/* A kind and a value, since a random word would never point at code or stack. */
static uint64_t take_word(struct ep_cursor *c, uint64_t code)
{
	switch (ep_cursor_u8(c) % 5) {
	case 1:
		return code + ep_cursor_u8(c);
	case 2:
		return ep_rig_slot(ep_cursor_u8(c));
	case 3:
		return EP_RIG_JIT + ep_cursor_u8(c);
	case 4:
		return ep_cursor_u64(c);
	default:
		return 0;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ep_cursor input = ep_cursor_over(data, size);
	EP_AUTO_FREE struct ep_rig *rig = ep_new(struct ep_rig);
	uint8_t flags = ep_cursor_u8(&input);
	rig->machine = flags & 1 ? "aarch64" : "x86_64";
	rig->is_32_bit = (flags & 6) == 6;
	rig->dumped_words = flags >> 3;
	uint64_t starts[FUNCTIONS];
	for (size_t i = 0; i < FUNCTIONS; i++) {
		struct ep_rig_function function = { .is_signal = ep_cursor_u8(&input) & 1 };
		function.cfi = take_bytes(&input, MAX_CFI_SIZE);
		function.code = take_bytes(&input, EP_RIG_FUNCTION_SIZE);
		starts[i] = ep_rig_add(rig, function);
	}
	rig->entry = starts[FUNCTIONS - 1];
	rig->pc = take_word(&input, starts[0]);
	for (size_t i = 0; i < EP_MAX_REGISTERS; i++)
		rig->registers[i] = take_word(&input, starts[0]);
	for (size_t i = 0; i < CHAIN_LINKS; i++)
		rig->chain[i] = take_word(&input, starts[0]);
	for (size_t i = 0; i < EP_RIG_STACK_WORDS; i++)
		rig->stack[i] = take_word(&input, starts[0]);
	ep_fuzz_require(ep_rig_unwind(rig) < EP_STACK_DAMAGED && rig->count <= EP_MAX_STACK_DEPTH);
	return 0;
}
