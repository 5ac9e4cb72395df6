/* Joins a process, its children and its threads to the recorder. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/blocks.h"
#include "preload/sample.h"
#include "preload/stack.h"
#include "preload/writer.h"

#define WIPE_ON_FORK 18 /* For madvise, since Linux 4.14. */

__thread struct thread thread __attribute__((tls_model("initial-exec")));
struct ep_heap_shared *shared;
struct process *process;

static enum {
	UNSTARTED,
	FINDING,
	FOUND,
	STARTED
} state;
static bool has_own_malloc, is_in_pid_namespace;
static struct range unwiped[5]; /* Where the kernel would not do it. */

/* glibc has the first, and musl the second. */
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));
#pragma weak pthread_atfork
// NOLINTNEXTLINE: only glibc has this.
int dladdr1(const void *, Dl_info *, void **, int) __attribute__((weak));
#define SYMBOL_ENTRY 1

void *map_wiped(size_t size)
{
	long address = KERNEL(mmap, 0, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (address < 0)
		return NULL;
	KERNEL(madvise, address, size, MADV_NOHUGEPAGE);
	struct range *spare = unwiped;
	while (spare->size)
		spare++;
	if (KERNEL(madvise, address, size, WIPE_ON_FORK) < 0)
		*spare = (struct range){ (uintptr_t)address, size };
	return (void *)address;
}

struct search {
	uintptr_t address;
	struct range found;
	const char *path;
};

static int test_object(struct dl_phdr_info *object, size_t size, void *context)
{
	struct search *search = context;
	uintptr_t low = UINTPTR_MAX, high = 0;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD)
			continue;
		low = EP_MIN(low, object->dlpi_addr + segment->p_vaddr);
		high = EP_MAX(high, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
	}
	if (search->address < low || search->address >= high)
		return 0;
	search->found = (struct range){ low, high - low };
	search->path = object->dlpi_name;
	return 1;
}

struct range object_at(uintptr_t address, const char **path)
{
	struct search search = { address };
	dl_iterate_phdr(test_object, &search);
	if (path)
		*path = search.path;
	return search.found;
}

const char *after(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++)
		if (*text != *prefix)
			return NULL;
	return text;
}

/* The path holds the recorder's process ID, which may be another process's by now. */
bool find_shared(const char *value, char path[64])
{
	char target[96];
	size_t length = 0;
	for (; length < 63 && value[length] && value[length] != ' '; length++)
		path[length] = value[length];
	path[length] = '\0';
	long size = KERNEL(readlinkat, AT_FDCWD, path, target, sizeof(target) - 1);
	target[EP_MAX(size, 0)] = '\0';
	return size > 0 && value[length] == ' ' && after(target, value + length + 1);
}

static struct ep_heap_shared *map_shared(void)
{
	const char *value = NULL;
	for (char **entry = environ; *entry && !value; entry++)
		value = after(*entry, EP_HEAP_VARIABLE "=");
	char path[64];
	long fd = value && find_shared(value, path)
			  ? KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC)
			  : -1;
	if (fd < 0)
		return NULL;
	long address = KERNEL(mmap, 0, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	KERNEL(close, fd);
	if (address < 0)
		return NULL;
	/* It holds the stacks of other processes. */
	KERNEL(madvise, address, sizeof(*shared), MADV_DONTDUMP);
	struct ep_heap_shared *found = (struct ep_heap_shared *)address;
	return found->protocol == EP_HEAP_PROTOCOL ? found : NULL;
}

/* This process's number in the namespace that /proc was mounted from; 0 if that is unknown. */
static uint32_t pid_in_proc(void)
{
	char digits[16];
	long count = KERNEL(readlinkat, AT_FDCWD, "/proc/self", digits, sizeof(digits));
	uint32_t pid = 0;
	for (long i = 0; i < count; i++)
		pid = pid * 10 + (uint32_t)(digits[i] - '0'); // NOLINT: the kernel has set them.
	return pid;
}

/* A program that is not position-independent and takes malloc's address has a stub of that name,
 * which is an undefined symbol. */
static bool program_defines_malloc(void)
{
	Dl_info found;
	const ElfW(Sym) *symbol = NULL;
	if (is_in(object_at((uintptr_t)start, NULL), (uintptr_t)malloc))
		return false;
	return !dladdr1 || !dladdr1((void *)malloc, &found, (void **)&symbol, SYMBOL_ENTRY) ||
	       !symbol || symbol->st_shndx != SHN_UNDEF;
}

static void attach(void)
{
	struct ep_heap_shared *found = map_shared();
	if (!found || !(process = map_wiped(sizeof(*process))) ||
	    !blocks_start(found->takes_all, found->interval))
		return;
	has_own_malloc = program_defines_malloc();
	is_in_pid_namespace = pid_in_proc() != KERNEL(getpid, 0);
	writer_start(found);
	sample_start(found);
	stack_start();
	shared = found;
}

bool start(void)
{
	/* A second thread cannot exist yet, as making one allocates. */
	if (state == UNSTARTED) {
		state = FINDING;
		find_malloc();
		state = FOUND;
	}
	/* A sanitizer allocates while it starts, before the C library and its own hooks are ready.
	 */
	if (state == FOUND && environ && !thread.is_inside) {
		state = STARTED;
		thread.is_inside = true;
		find_allocator();
		find_mmap();
		attach();
		thread.is_inside = false;
	}
	return state != FINDING;
}

bool has_started(void)
{
	return state == STARTED;
}

static void begin_process(void)
{
	uint32_t pid = (uint32_t)KERNEL(getpid, 0);
	/* The parent of a namespace's first process, or of one that joined it, is outside. */
	is_in_pid_namespace |= !KERNEL(getppid, 0) && pid_in_proc() != pid;
	process->pid = is_in_pid_namespace ? pid_in_proc() : pid;
	process->image = relaxed_add(&shared->images, 1) + 1;
	if (!process->pid || (is_in_pid_namespace && process->pid == pid)) {
		shared = NULL; /* It cannot tell the recorder who it is. */
		blocks_stop();
		return;
	}
	thread.tid = process->pid;
	send_message(EP_HEAP_HELLO, has_own_malloc ? EP_HEAP_OWN_MALLOC : 0, process->image);
}

static void begin_thread(void)
{
	/* A child of vfork borrows its parent's thread, and must leave no number of its own. */
	bool has_own_number = !is_in_pid_namespace && KERNEL(getpid, 0) == process->pid;
	thread.tid = has_own_number ? (uint32_t)KERNEL(gettid, 0) : process->pid;
	thread.image = process->image;
	thread.random = now() ^ (uint64_t)thread.tid << 40;
	for (size_t i = 0; i < EP_HEAP_STRATA; i++)
		thread.strata[i].left = 0;
	stack_begin_thread();
}

bool is_recording(void)
{
	struct ep_heap_shared *memory = shared;
	if (!memory)
		return false;
	if (!(relaxed_load(&memory->recorder) & FUTEX_TID_MASK)) {
		blocks_stop();
		return false;
	}
	if (!process->image)
		begin_process();
	if (shared && thread.image != process->image)
		begin_thread();
	return shared;
}

/* Not left until the child's first sample, as by then it may have entered a sandbox. */
static void begin_child(void)
{
	for (struct range *range = unwiped; range->size; range++)
		KERNEL(madvise, range->start, range->size, MADV_DONTNEED);
	is_recording();
}

__attribute__((constructor)) static void construct(void)
{
	start();
	thread.is_inside = true;
	find_operators();
	find_exec();
	restore_environment();
	if (is_recording()) {
		if (__register_atfork)
			__register_atfork(NULL, NULL, begin_child, NULL);
		else
			pthread_atfork(NULL, NULL, begin_child);
		hook_python();
	}
	dlerror(); /* Or the program would find our failed searches there. */
	thread.is_inside = false;
}

/* AddressSanitizer refuses to start unless it is the first library. It works behind this one. */
HOOK const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
