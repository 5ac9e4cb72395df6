/* The heap library, which `record --heap` preloads into the command. docs/heap.md has the method.
 *
 * One binary serves glibc and musl, so it links to neither. It runs inside malloc, in any thread
 * and any state of the program: it allocates nothing, takes no lock that it would wait for, and
 * makes its own system calls, which leave errno alone. */
#pragma once
#include <sys/syscall.h>

#include "record/source/heap/ring.h"

#define HOOK __attribute__((visibility("default")))
#define SLOW __attribute__((noinline))
#define FAST static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define relaxed_load(place) atomic_load_explicit(place, memory_order_relaxed)
#define relaxed_add(place, value) atomic_fetch_add_explicit(place, value, memory_order_relaxed)

#pragma GCC visibility push(hidden)

struct stratum {
	uint32_t left;	   /* Bytes until its next sample; 0 if that is not drawn yet. */
	uint32_t interval; /* The mean that they were drawn with. */
};

struct thread {
	bool is_inside; /* In this library or in an allocator, whose own calls do not count. */
	uint32_t image, tid;
	uint64_t random;
	void *last_aligned; /* The last block that aligned_alloc and its kin have counted. */
	/* Its stack can be read from `readable` up to `top`, and does not reach `unreadable`. */
	uintptr_t top, readable, unreadable;
	struct stratum strata[EP_HEAP_STRATA];
};

extern __thread struct thread thread __attribute__((tls_model("initial-exec")));

/* A child of fork finds this zeroed. */
struct process {
	uint32_t pid, image;
	_Atomic uint64_t live;
	atomic_bool has_mappings, is_sending_maps;
	_Atomic uint64_t described_code[8192];
};

/* Both are NULL unless a recorder listens. */
extern struct ep_heap_shared *shared;
extern struct process *process;

struct range {
	uintptr_t start, size;
};

FAST bool is_in(struct range range, uintptr_t address)
{
	return address - range.start < range.size;
}

/* Returns a negative errno on failure. */
FAST long kernel(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#else
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
			 x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
			 x5 __asm__("x5") = f;
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#endif
}

#define KERNEL(name, ...) KERNEL_(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define KERNEL_(number, a, b, c, d, e, f, ...) \
	kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* process.c */

/* Finds the functions behind the hooks, and the recorder. False if it is doing so right now. */
bool start(void);
bool has_started(void);
/* Whether a recorder listens. If so, this process and this thread are ready to write to it. */
bool is_recording(void);
/* Zeroed memory that a child of fork finds zeroed again; NULL if there is none. */
void *map_wiped(size_t size);
/* The loaded object that holds the address. */
struct range object_at(uintptr_t address, const char **path);
/* What follows the prefix; NULL if the text does not start with it. */
const char *after(const char *text, const char *prefix);
/* Whether the memory that this value of EP_HEAP_VARIABLE names is there, and its path. */
bool find_shared(const char *value, char path[64]);

/* The hooks' files. Each looks up what it stands in front of. */

void find_malloc(void);
void find_allocator(void);
void find_operators(void);
void find_mmap(void);
void find_exec(void);
void restore_environment(void);
void hook_python(void);
extern struct range allocator; /* The object that has the next malloc. */

#pragma GCC visibility pop
