/* compiles STEP...: a JIT compiler in small. Prints its process ID, then takes these steps:
 *   map NAME    names its one piece of code in its perf map
 *   dump NAME   names it in its jitdump, which is written at once
 *   later NAME  the same, but the jitdump is buffered until it exits
 *   junk        writes nonsense to its jitdump
 *   first, second  has the code call that function, which takes faults
 *   sleep       lets time pass
 *   wait        says "ready", and waits for the end of its input */
#include <stdio.h>
#include <string.h>

#include "touch.h"

#if defined(__x86_64__)
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const uint8_t machine_code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
static const uint32_t machine_code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif

KEEP static void first(void)
{
	char *memory = fresh_memory();
	TOUCH(memory);
}

KEEP static void second(void)
{
	char *memory = fresh_memory();
	TOUCH(memory);
}

static void name_in_map(const char *code, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	fprintf(map, "%p %zx %s\n", code, sizeof(machine_code), name);
	fclose(map);
}

static FILE *open_dump(void)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	fwrite(header, sizeof(header), 1, dump);
	return dump;
}

static void name_in_dump(FILE *dump, const char *code, const char *name)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code_address, code_size, index;
	} load = {
		.size = sizeof(load) + strlen(name) + 1 + sizeof(machine_code),
		.time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec,
		.address = (uintptr_t)code,
		.code_address = (uintptr_t)code,
		.code_size = sizeof(machine_code),
		.index = ftell(dump),
	};
	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(machine_code, sizeof(machine_code), 1, dump);
}

KEEP int main(int argc, char **argv)
{
	char *code = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	memcpy(code, machine_code, sizeof(machine_code));
	__builtin___clear_cache(code, code + sizeof(machine_code));
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d\n", getpid());

	FILE *dump = NULL;
	for (char **step = argv + 1; *step; step++) {
		if (!strcmp(*step, "map")) {
			name_in_map(code, *++step);
		} else if (!strcmp(*step, "dump") || !strcmp(*step, "later")) {
			dump = dump ? dump : open_dump();
			name_in_dump(dump, code, step[1]);
			if (!strcmp(*step++, "dump"))
				fflush(dump);
		} else if (!strcmp(*step, "junk")) {
			fputs("this is no record of a jitdump", dump);
		} else if (!strcmp(*step, "sleep")) {
			usleep(300000);
		} else if (!strcmp(*step, "wait")) {
			puts("ready");
			getchar();
		} else {
			((void (*)(void (*)(void)))code)(strcmp(*step, "first") ? second : first);
		}
	}
	return 0;
}
