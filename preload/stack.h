/* Copies the calling thread's stack, without ever touching memory that is not there. */
#pragma once
#include "preload/writer.h"

#pragma GCC visibility push(hidden)

/* In the order of EP_HEAP_REGISTER_MASK. The calling function must not return before the copy. */
FAST void stack_take_registers(uint64_t to[EP_HEAP_REGISTERS])
{
#if defined(__x86_64__)
	__asm__ volatile("mov %%rbx, 0(%0); mov %%rbp, 8(%0); mov %%rsp, 16(%0);"
			 "lea 0(%%rip), %%rax; mov %%rax, 24(%0); mov %%r12, 32(%0);"
			 "mov %%r13, 40(%0); mov %%r14, 48(%0); mov %%r15, 56(%0)"
			 :
			 : "D"(to)
			 : "rax", "memory");
#else
	__asm__ volatile("stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32];"
			 "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]; stp x29, x30, [%0, 80];"
			 "mov x9, sp; adr x10, .; stp x9, x10, [%0, 96]"
			 :
			 : "r"(to)
			 : "x9", "x10", "memory");
#endif
}

void stack_start(void);
void stack_begin_thread(void);
/* The most bytes that stack_put() will write. */
size_t stack_size(uintptr_t sp);
/* Returns how many it wrote. */
size_t stack_put(struct writer *writer, uintptr_t sp, size_t size);

#pragma GCC visibility pop
