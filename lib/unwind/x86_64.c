#include "lib/unwind/x86_64.h"

#include <elf.h>

#include "lib/unwind/arch.h"

/* The handler has returned, so the stack pointer is at a ucontext_t. This is its gregs[index]. */
#define GREG(index) (40 + 8 * (index))

const struct ep_arch ep_arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.register_count = 16,
	.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 },
	.perf_pc = 8,
	.sp = EP_RSP,
	.fp = EP_RBP,
	.result = EP_RAX,
	.link = EP_RIP,
	.callee_saved = EP_REGISTER_BIT(EP_RBX) | EP_REGISTER_BIT(EP_RBP) | 0xfu << EP_R12,
	.record_is_at_top = true,
	.address_masks = { UINT64_MAX },
	/* mov $__NR_rt_sigreturn, %rax; syscall */
	.sigreturn = EP_CODE_PATTERN("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
	.signal_offsets = { GREG(13), GREG(12), GREG(14), GREG(11), GREG(9), GREG(8), GREG(10),
			    GREG(15), GREG(0), GREG(1), GREG(2), GREG(3), GREG(4), GREG(5), GREG(6),
			    GREG(7) },
	.signal_pc_offset = GREG(16),
	/* mov $__NR_clone or $__NR_clone3, %eax; syscall */
	.clones = { EP_CODE_PATTERN("\xb8\x38\0\0\0\x0f\x05"),
		    EP_CODE_PATTERN("\xb8\xb3\x01\0\0\x0f\x05") },
	.clear_fp = EP_CODE_PATTERN("\x31\xed"), /* xor %ebp, %ebp */
	.decode = ep_x86_64_decode,
};
