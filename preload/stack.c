#include "preload/stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#define PAGE ((uintptr_t)4096)	      /* It divides every page size. */
#define DEEPEST_STACK (256 * EP_MIB)  /* Further from the top is taken for another stack. */
#define BLIND_DUMP_SIZE (32 * EP_KIB) /* For a fiber's stack, or a signal handler's. */
#define ABOVE_FIRST_FRAME ((uintptr_t)64)

extern void *__libc_stack_end __attribute__((weak)); /* glibc's. */

static void set_top(uintptr_t top)
{
	thread.top = top & ~(uintptr_t)7;
	thread.readable = (thread.top - 1) & ~(PAGE - 1);
}

/* The kernel puts its random bytes just above the first thread's stack. */
void stack_start(void)
{
	if (KERNEL(gettid, 0) == KERNEL(getpid, 0))
		set_top(&__libc_stack_end ? (uintptr_t)__libc_stack_end + ABOVE_FIRST_FRAME
					  : getauxval(AT_RANDOM));
}

/* Any other thread's stack lies below its descriptor and its thread-local variables. */
void stack_begin_thread(void)
{
	if (!thread.top)
		set_top(EP_MIN((uintptr_t)pthread_self(), (uintptr_t)&thread));
}

/* The kernel reads the set before it finds the request invalid. Every sandbox allows this call. */
static bool is_readable(uintptr_t address)
{
	return KERNEL(rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) != -EFAULT;
}

/* A thread's own stack ends at a guard page, and stays mapped. */
static bool is_on_own_stack(uintptr_t sp)
{
	if (sp >= thread.top || sp < thread.unreadable || thread.top - sp > DEEPEST_STACK)
		return false;
	for (; thread.readable > sp; thread.readable -= PAGE) {
		if (!is_readable(thread.readable - PAGE)) {
			thread.unreadable = thread.readable;
			return false;
		}
	}
	return true;
}

size_t stack_size(uintptr_t sp)
{
	return is_on_own_stack(sp) ? EP_MIN(thread.top - sp, EP_HEAP_LARGEST_DUMP)
				   : BLIND_DUMP_SIZE;
}

/* What lies above a foreign stack may be unmapped at any moment, so the kernel copies it. */
static size_t put_foreign(struct writer *writer, uintptr_t sp, size_t size)
{
	struct iovec to[2], from[BLIND_DUMP_SIZE / PAGE + 1];
	struct writer wrapped = { writer->lane };
	to[0].iov_base = writer_place(writer, &to[0].iov_len);
	to[1].iov_base = writer_place(&wrapped, &to[1].iov_len);
	size_t pages = 0;
	for (uintptr_t at = sp, end; at < sp + size; at = end) {
		end = EP_MIN((at | (PAGE - 1)) + 1, sp + size);
		from[pages++] = (struct iovec){ (void *)at, end - at };
	}
	long copied = KERNEL(process_vm_readv, KERNEL(gettid, 0), to, 2, from, pages, 0);
	if (copied > 0) {
		writer->position += (size_t)copied;
		return (size_t)copied;
	}
	size_t in_this_page = PAGE - sp % PAGE;
	writer_put(writer, (void *)sp, in_this_page);
	return in_this_page;
}

size_t stack_put(struct writer *writer, uintptr_t sp, size_t size)
{
	if (!is_on_own_stack(sp))
		return put_foreign(writer, sp, size);
	writer_put(writer, (void *)sp, size);
	return size;
}
