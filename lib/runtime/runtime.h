/* The registry of language runtimes: how to detect each, read it, fold it and advise on it. One
 * more is a file that defines a struct ep_runtime, and a name in EP_EACH_RUNTIME. */
#pragma once
#include "lib/base/error.h"
#include "lib/runtime/interp_stack.h"
#include "lib/runtime/memory.h"
#include "lib/symbol/elf/elf_file.h"

/* A thread of an interpreter. Zero is one of which nothing is known. */
struct ep_interp_thread {
	uint64_t tid, thread_pointer;
	uint64_t futex;	   /* What it is blocked on, or 0. */
	uint64_t state;	   /* The interpreter's structure for it, as last found. */
	uint64_t types[3]; /* Those of its objects that have been met. */
	ep_u64_vec used;   /* For ep_memory_visit(). */
};

/* An interpreter may call its loop through a copy of one small piece of code for each function, so
 * that a perf map can name the function. That code saves one word on the stack, calls and returns.
 * Sizes and offsets do not count an endbr64 at its start. */
struct ep_trampoline {
	const char *prefix; /* Of its names, which go on with "FUNCTION:PATH". */
	uint16_t elf_machine;
	uint8_t size_with_record,
		size_without_record; /* As that word is the frame pointer or not. */
	uint8_t return_offset;	     /* Of the instruction after the call. */
};

/* For a runtime whose frames are read from its memory. */
struct ep_interpreter {
	const char *loop; /* The native function that runs them. */
	/* Whether a function is the interpreter's, in a program that has it built in. */
	bool (*owns_function)(const char *name);
	/* What read() needs to know of a binary, to be freed with free(). NULL if that holds no
	 * interpreter, or after a note if it holds one that cannot be read. */
	void *(*inspect)(const struct ep_elf *file, const char *path, struct ep_notes *notes);
	/* Adds the thread's frames. The binary is loaded `bias` above its own addresses. */
	void (*read)(const void *binary, uint64_t bias, struct ep_interp_thread *thread,
		     struct ep_memory *memory, struct ep_interp_stack *interp);
	/* Whether a source file is part of the runtime or of its standard library. */
	bool (*is_standard_source)(const char *path);
	const struct ep_trampoline *trampoline; /* May be NULL. */
	const char *packages;			/* Is in the path of every installed package. */
};

/* What a compiler's name for some code says. */
struct ep_code_name {
	ep_buffer name;	      /* The same for every tier and recompilation of a function. */
	ep_buffer parameters; /* What tells it from others of that name. */
	ep_buffer file;
	uint32_t line;
};

/* One thing to add to the environment. */
struct ep_runtime_setting {
	const char *variable;
	const char *value;
	/* The value is one more option among those that the variable holds, unless they contain
	 * this text. If it is NULL, a variable that is set is left alone. */
	const char *unless;
};

/* A file that a process writes because of the settings. */
struct ep_runtime_output {
	const char *directory;	    /* NULL for that of its jitdump. */
	const char *before, *after; /* Patterns for its name, around the process's number. */
};

/* For a runtime that compiles, and can describe its code in a perf map or a jitdump. */
struct ep_compiler {
	/* All for one variable. The first makes it write its files, and the last has no variable.
	 */
	const struct ep_runtime_setting *settings;
	const struct ep_runtime_output *outputs; /* The last has no name. */
	/* A program and its last argument, which make a running process write its map. The
	 * process's number goes between them. */
	const char *map_program, *map_request;
	/* False if the name is not in this runtime's style. Fills an empty *clean. */
	bool (*clean_name)(const char *name, struct ep_code_name *clean);
};

struct ep_runtime {
	const char *name;  /* As --runtime takes it. */
	const char *title; /* Of the language. */
	const char *const
		*files; /* Patterns for the names of its own binaries; the last is NULL. */
	const char *const *sources; /* The same for its source files; may be NULL. */
	const char
		*map_advice; /* How to have it write a perf map without --runtime; may be NULL. */
	/* What shows its objects, if it keeps them in a heap that --heap cannot see; else NULL. */
	const char *heap_advice;
	/* It has one of these, if --runtime takes it: */
	const struct ep_interpreter *interpreter;
	const struct ep_compiler *compiler;
};

/* Those that --runtime takes. */
#define EP_EACH_RUNTIME(X) X(python) X(node) X(java) X(dotnet)

#define EP_RUNTIME_DECLARATION(name) extern const struct ep_runtime ep_##name;
#define EP_RUNTIME_INDEX(name) EP_RUNTIME_##name,
#define EP_RUNTIME_WORD(name) #name ", "
#define EP_RUNTIME_CHOICES EP_EACH_RUNTIME(EP_RUNTIME_WORD) "or none"

EP_EACH_RUNTIME(EP_RUNTIME_DECLARATION)
enum {
	EP_EACH_RUNTIME(EP_RUNTIME_INDEX) EP_RUNTIME_COUNT
};
extern const struct ep_runtime *const ep_runtimes[EP_RUNTIME_COUNT];

typedef uint32_t ep_runtime_set; /* A bit for each index. */

/* The index of the runtime whose binary has this path; -1 if there is none. */
int ep_runtime_of_file(const char *path);
/* How to make the runtime whose binary has this path name its code; NULL if there is no way. */
const char *ep_runtime_map_advice(const char *path);
const char *ep_runtime_heap_advice(const char *path); /* Likewise. */
bool ep_runtime_has_source(const char *path);
bool ep_runtime_is_standard_source(const char *path);
bool ep_runtime_is_package_source(const char *path);
/* The trampoline that code of this name is a copy of, or NULL. */
const struct ep_trampoline *ep_trampoline_named(const char *name);
/* The trampoline that would call the function of this name, or NULL. */
const struct ep_trampoline *ep_trampoline_calling(const char *name);
ep_runtime_set ep_interpreted_runtimes(void);
/* Empties *clean, and fills it if the name is in some runtime's style. */
bool ep_runtime_clean_name(const char *name, struct ep_code_name *clean);
void ep_code_name_free(struct ep_code_name *clean);

/* A script that is loaded from a data URL has its own text for a file name. This stands for it. */
#define EP_DATA_URL "[data URL]"

static inline bool ep_is_data_url(const char *file)
{
	return strncmp(file, "data:", strlen("data:")) == 0;
}
