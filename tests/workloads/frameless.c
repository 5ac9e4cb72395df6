/* Code without unwind tables that does not keep the usual frame record. Each case takes its page
 * faults at one instruction, under main;outer;middle.
 *
 * Usage: frameless CASE [named] [wait] */
#include <stdio.h>
#include <string.h>

#include "touch.h"

typedef void step(char *page, void *next, void *last);

#define FAULT "\xc6\x07\x01"	  /* movb $1, (%rdi) */
#define ENTER "\x55\x48\x89\xe5"  /* push %rbp; mov %rsp, %rbp */
#define LEAVE "\x5d"		  /* pop %rbp */
#define GROW "\x48\x83\xec\x18"	  /* sub $24, %rsp */
#define SHRINK "\x48\x83\xc4\x18" /* add $24, %rsp */
#define CALL_NEXT "\xff\xd6"	  /* call *%rsi */
#define CALL_LAST "\xff\xd2"	  /* call *%rdx */
#define RETURN "\xc3"
#define MIDDLE ENTER CALL_LAST LEAVE RETURN

static const struct {
	const char *name, *middle, *leaf;
} cases[] = {
	{ "usual", MIDDLE, ENTER FAULT LEAVE RETURN },
	{ "on_entry", MIDDLE, FAULT ENTER LEAVE RETURN },
	{ "after_push", MIDDLE, "\x55" FAULT "\x48\x89\xe5" LEAVE RETURN },
	{ "on_exit", MIDDLE, ENTER LEAVE FAULT RETURN },
	{ "no_record", MIDDLE, GROW FAULT SHRINK RETURN },
	{ "no_record_in_caller", GROW CALL_LAST SHRINK RETURN, ENTER FAULT LEAVE RETURN },
};

static step *load(FILE *map, char *at, const char *code, const char *name)
{
	memcpy(at, code, strlen(code));
	if (map)
		fprintf(map, "%lx %zx %s\n", (unsigned long)at, strlen(code), name);
	return (step *)at;
}

static int has_word(char **words, const char *word)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words != NULL;
}

int main(int argc, char **argv)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	printf("%s\n", path);
	FILE *map = has_word(argv, "named") ? fopen(path, "w") : NULL;
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t chosen = 0;
	while (!has_word(argv, cases[chosen].name))
		chosen++;
	step *outer = load(map, code, ENTER CALL_NEXT LEAVE RETURN, "outer");
	step *middle = load(map, code + 1024, cases[chosen].middle, "middle");
	step *leaf = load(map, code + 2048, cases[chosen].leaf, "leaf");
	if (map)
		fclose(map);
	char *memory = fresh_memory();
	for (long page = 0; page < FAULTS; page++)
		outer(memory + page * STRIDE, middle, leaf);
	fflush(stdout);
	if (has_word(argv, "wait"))
		getchar();
	return 0;
}
