#include "record/source/ptrace/kernel/trampoline.h"

#include <string.h>
#include <sys/uio.h>

_Static_assert(sizeof(struct ep_trampoline_frame) + 128 == EP_TRAMPOLINE_DEPTH, "the red zone");

/* The numbers are rt_sigprocmask, SIG_UNBLOCK and a mask's size. */
#if defined(__x86_64__)
#define CALL "syscall\n"
#define PREPARE_TO_UNBLOCK           \
	"test %rax, %rax; jns 1f\n"  \
	"cmpq $0, 8(%rsp); jne 2f\n" \
	"1: add %rax, 8(%rsp)\n"     \
	"2:\n"                       \
	"mov $14, %eax\n"            \
	"mov $1, %edi\n"             \
	"mov %rsp, %rsi\n"           \
	"mov $0, %edx\n"             \
	"mov $8, %r10d\n"
#define RETURN                                                       \
	"pop %rax; pop %rax\n"                                       \
	"pop %rdi; pop %rsi; pop %rdx; pop %r10; pop %r8; pop %r9\n" \
	"pop %rcx; pop %r11\n"                                       \
	"ret $288 - 88\n"
#elif defined(__aarch64__)
#define CALL "svc #0\n"
#define PREPARE_TO_UNBLOCK    \
	"ldr x1, [sp, #8]\n"  \
	"tbz x0, #63, 1f\n"   \
	"cbnz x1, 2f\n"       \
	"1: add x0, x0, x1\n" \
	"str x0, [sp, #8]\n"  \
	"2:\n"                \
	"mov x8, #135\n"      \
	"mov x0, #1\n"        \
	"mov x1, sp\n"        \
	"mov x2, #0\n"        \
	"mov x3, #8\n"
/* A return needs a register. x17 is the one that linkers' veneers may change too. */
#define RETURN                    \
	"ldr x0, [sp, #8]\n"      \
	"ldp x1, x2, [sp, #24]\n" \
	"ldp x3, x4, [sp, #40]\n" \
	"ldp x5, x8, [sp, #56]\n" \
	"ldr x17, [sp, #80]\n"    \
	"add sp, sp, #288\n"      \
	"ret x17\n"
#else
#define CALL ""
#define PREPARE_TO_UNBLOCK ""
#define RETURN ""
#endif

/* clang-format off */
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"trampoline_start:\n" CALL
	"trampoline_shielded:\n" PREPARE_TO_UNBLOCK CALL
	"trampoline_own:\n" RETURN
	".balign 8\n"
	"trampoline_end:\n"
	".popsection");
/* clang-format on */

extern __attribute__((visibility("hidden"))) const uint8_t trampoline_start[],
	trampoline_shielded[], trampoline_own[], trampoline_end[];

static size_t offset_of(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)trampoline_start;
}

struct ep_trampoline ep_trampoline(void)
{
	return (struct ep_trampoline){ { trampoline_start, offset_of(trampoline_end) },
				       offset_of(trampoline_shielded),
				       offset_of(trampoline_own) };
}

void ep_trampoline_see_through(pid_t tid, uint64_t *pc, uint64_t *sp)
{
	struct ep_trampoline trampoline = ep_trampoline();
	uint64_t start = *pc - trampoline.after_shielded_call;
	uint8_t code[EP_LARGEST_TRAMPOLINE];
	struct ep_trampoline_frame frame;
	struct iovec to[] = { { code, trampoline.code.size }, { &frame, sizeof(frame) } };
	struct iovec from[] = { { (void *)(uintptr_t)start, trampoline.code.size },
				{ (void *)(uintptr_t)*sp, sizeof(frame) } };
	if ((start + trampoline.code.size) % (4 * EP_KIB) ||
	    process_vm_readv(tid, to, 2, from, 2, 0) !=
		    (ssize_t)(trampoline.code.size + sizeof(frame)) ||
	    memcmp(code, trampoline.code.data, trampoline.code.size) != 0)
		return;
	*pc = frame.saved[EP_SAVED_WORDS - 1];
	*sp += EP_TRAMPOLINE_DEPTH;
}
