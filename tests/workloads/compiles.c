/* compiles STEP...: a JIT compiler in small. Prints its process ID, then takes these steps:
 *   map NAME    names its one piece of code in its perf map
 *   dump NAME   names it in its jitdump, which is written at once
 *   later NAME  the same, but the jitdump is buffered until it exits
 *   frameless   replaces the code with CPython 3.12's trampoline, which keeps no frame pointer
 *   table, header-first  puts that code's unwind table in its jitdump, in either order
 *   interpreter has the code call a function with the name of CPython's interpreter
 *   junk        writes nonsense to its jitdump
 *   first, second  has the code call that function, which takes faults
 *   sleep       lets time pass
 *   wait        says "ready", and waits for the end of its input */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "touch.h"

#ifndef CODE_FILE
#define CODE_FILE -1 /* A descriptor, or none for anonymous memory. */
#endif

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

KEEP static void _PyEval_EvalFrameDefault(void)
{
	char *memory = fresh_memory();
	TOUCH(memory);
}

/* x86-64 only: sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
static const uint8_t frameless[] = { 0x48, 0x83, 0xec, 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, 8, 0xc3 };
static size_t code_size = sizeof(machine_code);

static void describe_frameless(FILE *dump, int header_first)
{
	const uint8_t header[8] = { 1, 0x1b, 0xff, 0xff };
	const struct {
		uint32_t cie_size, cie_id;
		uint8_t cie[16];
		uint32_t fde_size, cie_distance;
		int32_t code_distance, code_size;
		uint8_t fde[8];
	} table = {
		.cie_size = 20,
		/* Addresses are relative; the CFA is %rsp + 8, and the return address below it. */
		.cie = { 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1 },
		.fde_size = 20,
		.cie_distance = 28,
		.code_distance = -(16 + 32 + (header_first ? sizeof(header) : 0)),
		.code_size = sizeof(frameless),
		/* From byte 4 to byte 10 the CFA is %rsp + 16. */
		.fde = { 0, 0x44, 0x0e, 16, 0x46, 0x0e, 8 },
	};
	const size_t size = sizeof(table) + sizeof(header);
	const uint64_t record[] = { (40 + size) << 32 | 4, 0, size, sizeof(header), 0 };
	fwrite(record, sizeof(record), 1, dump);
	fwrite(header, sizeof(header), header_first, dump);
	fwrite(&table, sizeof(table), 1, dump);
	fwrite(header, sizeof(header), !header_first, dump);
}

static void name_in_map(const char *code, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	fprintf(map, "%p %zx %s\n", code, code_size, name);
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
		.size = sizeof(load) + strlen(name) + 1 + code_size,
		.time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec,
		.address = (uintptr_t)code,
		.code_address = (uintptr_t)code,
		.code_size = code_size,
		.index = ftell(dump),
	};
	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, code_size, 1, dump);
}

KEEP int main(int argc, char **argv)
{
	int file = CODE_FILE;
	if (file >= 0 && ftruncate(file, getpagesize()) < 0)
		return 1;
	char *code = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC,
			  file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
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
		} else if (!strcmp(*step, "frameless")) {
			memcpy(code, frameless, code_size = sizeof(frameless));
		} else if (!strcmp(*step, "table") || !strcmp(*step, "header-first")) {
			dump = dump ? dump : open_dump();
			describe_frameless(dump, strcmp(*step, "table") != 0);
		} else if (!strcmp(*step, "interpreter")) {
			((void (*)(void (*)(void)))code)(_PyEval_EvalFrameDefault);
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
