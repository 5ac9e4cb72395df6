/* Follows exec where the environment alone would not.
 *
 * A program that drops our variables, or sets an LD_PRELOAD of its own, gets them put back. The new
 * program then takes them out again, and so sees what it was given. One that could not load this
 * library, after a chroot for instance, gets them removed, or its loader would complain. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/preload.h"

#define PRELOAD "LD_PRELOAD="
#define SHARED EP_HEAP_VARIABLE "="
/* Its value tells which of the two to take out. */
#define ADDED EP_HEAP_VARIABLE "_ADDED="
#define ADDED_ENTRIES 4 /* With the NULL. */
/* The new environment is made on the stack, as a child of vfork cannot allocate. */
#define MOST_ENTRIES 2048
#define LONGEST_PRELOAD 4096

static const char *library;
static char shared_entry[160];
static struct {
	typeof(execve) *execve, *execvpe;
	typeof(execv) *execv, *execvp;
	typeof(fexecve) *fexecve;
	typeof(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

static char *append(char *to, const char *text)
{
	while ((*to = *text++))
		to++;
	return to;
}

static size_t length_of(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

/* The last counts, as it does for glibc's loader. */
static char *value_in(char *const *environment, const char *prefix)
{
	const char *value = NULL;
	for (; environment && *environment; environment++)
		value = after(*environment, prefix) ?: value;
	return (char *)value;
}

void find_exec(void)
{
	if (next.execve)
		return;
	next.execv = dlsym(RTLD_NEXT, "execv");
	next.execvp = dlsym(RTLD_NEXT, "execvp");
	next.execvpe = dlsym(RTLD_NEXT, "execvpe");
	next.fexecve = dlsym(RTLD_NEXT, "fexecve");
	next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
	next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
	next.execve = dlsym(RTLD_NEXT, "execve");
	object_at((uintptr_t)find_exec, &library);
	const char *value = value_in(environ, SHARED);
	if (value && sizeof(SHARED) + length_of(value) <= sizeof(shared_entry))
		append(append(shared_entry, SHARED), value);
}

/* What the list has besides this library, if that is its first; else NULL. */
static const char *others_in(const char *preloads)
{
	const char *rest = preloads ? after(preloads, library) : NULL;
	return rest && (!*rest || *rest == ':' || *rest == ' ') ? rest : NULL;
}

static bool names_library(const char *preloads)
{
	for (; preloads && *preloads; preloads++)
		if (others_in(preloads))
			return true;
	return false;
}

static void remove_variable(const char *prefix)
{
	char **kept = environ;
	for (char **entry = environ; *entry; entry++)
		if (!after(*entry, prefix))
			*kept++ = *entry;
	*kept = NULL;
}

void restore_environment(void)
{
	const char *added = value_in(environ, ADDED);
	if (!added)
		return;
	char *preloads = value_in(environ, PRELOAD);
	const char *others = added[0] == 'P' ? others_in(preloads) : NULL;
	if (others && *others)
		append(preloads, others + 1);
	else if (others)
		remove_variable(PRELOAD);
	if (added[0] && added[1] == 'S')
		remove_variable(SHARED);
	remove_variable(ADDED);
}

struct change {
	char *const *given;
	size_t entries, text_size; /* Of the room that it needs. */
	const char *preloads;
	bool adds_library, adds_shared, removes_library;
};

static struct change plan(char *const *given)
{
	find_exec();
	struct change change = { given, ADDED_ENTRIES, 1, value_in(given, PRELOAD) };
	size_t count = 0, length = length_of(change.preloads ?: "");
	while (given && given[count])
		count++;
	if (!library || count > MOST_ENTRIES || length > LONGEST_PRELOAD)
		return change;
	char path[64];
	bool can_load = KERNEL(faccessat, AT_FDCWD, library, R_OK) == 0;
	bool can_follow =
		can_load && *shared_entry && find_shared(after(shared_entry, SHARED), path);
	change.removes_library = !can_load && others_in(change.preloads);
	change.adds_library = can_follow && !others_in(change.preloads) &&
			      !(names_library(change.preloads) && value_in(given, SHARED));
	change.adds_shared = can_follow && !value_in(given, SHARED);
	if (change.removes_library || change.adds_library || change.adds_shared) {
		change.entries += count;
		change.text_size = sizeof(PRELOAD ":") + length_of(library) + length;
	}
	return change;
}

static char *const *apply(const struct change *change, char **entries, char *text)
{
	static char markers[2][2][sizeof(ADDED "PS")] = { { "", ADDED "-S" },
							  { ADDED "P-", ADDED "PS" } };
	bool changes_preloads = change->adds_library || change->removes_library;
	if (!changes_preloads && !change->adds_shared)
		return change->given;
	char **end = entries;
	for (char *const *entry = change->given; entry && *entry; entry++)
		if (!changes_preloads || !after(*entry, PRELOAD))
			*end++ = *entry;
	char *value = append(text, PRELOAD);
	if (change->adds_library) {
		value = append(value, library);
		if (change->preloads)
			append(append(value, ":"), change->preloads);
		*end++ = text;
	} else if (change->removes_library && *others_in(change->preloads)) {
		append(value, others_in(change->preloads) + 1);
		*end++ = text;
	}
	if (change->adds_shared)
		*end++ = shared_entry;
	if (!change->removes_library)
		*end++ = markers[change->adds_library][change->adds_shared];
	*end = NULL;
	return entries;
}

/* Declares `adjusted`, which lasts until the function returns. */
#define ADJUST(given)                                                       \
	struct change change = plan(given);                                 \
	char **entries = __builtin_alloca(change.entries * sizeof(char *)); \
	char *text = __builtin_alloca(change.text_size + sizeof(PRELOAD));  \
	char *const *adjusted = apply(&change, entries, text)

HOOK int execve(const char *path, char *const argv[], char *const environment[])
{
	ADJUST(environment);
	return next.execve(path, argv, adjusted);
}

HOOK int execvpe(const char *file, char *const argv[], char *const environment[])
{
	ADJUST(environment);
	return next.execvpe(file, argv, adjusted);
}

HOOK int fexecve(int fd, char *const argv[], char *const environment[])
{
	ADJUST(environment);
	return next.fexecve(fd, argv, adjusted);
}

HOOK int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		     const posix_spawnattr_t *attributes, char *const argv[],
		     char *const environment[])
{
	ADJUST(environment);
	return next.posix_spawn(pid, path, actions, attributes, argv, adjusted);
}

HOOK int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
		      const posix_spawnattr_t *attributes, char *const argv[],
		      char *const environment[])
{
	ADJUST(environment);
	return next.posix_spawnp(pid, file, actions, attributes, argv, adjusted);
}

/* These two go to another preloaded library's function of the same name, if they can. */
#define EXEC_WITH_ENVIRON(name, with_environment)                                         \
	HOOK int name(const char *path, char *const argv[])                               \
	{                                                                                 \
		ADJUST(environ);                                                          \
		return adjusted == environ ? next.name(path, argv)                        \
					   : next.with_environment(path, argv, adjusted); \
	}

EXEC_WITH_ENVIRON(execv, execve)
EXEC_WITH_ENVIRON(execvp, execvpe)

/* Declares `argv`, and leaves `words` after its NULL. */
#define GATHER(first)                                                      \
	va_list words;                                                     \
	size_t count = 1;                                                  \
	va_start(words, first);                                            \
	for (const char *word = first; word; word = va_arg(words, char *)) \
		count++;                                                   \
	va_end(words);                                                     \
	char **argv = __builtin_alloca(count * sizeof(char *));            \
	argv[0] = (char *)(first);                                         \
	va_start(words, first);                                            \
	for (size_t i = 1; i < count; i++)                                 \
	argv[i] = va_arg(words, char *)

HOOK int execl(const char *path, const char *first, ...)
{
	GATHER(first);
	va_end(words);
	return execv(path, argv);
}

HOOK int execlp(const char *file, const char *first, ...)
{
	GATHER(first);
	va_end(words);
	return execvp(file, argv);
}

HOOK int execle(const char *path, const char *first, ...)
{
	GATHER(first);
	char *const *environment = va_arg(words, char *const *);
	va_end(words);
	return execve(path, argv, environment);
}
