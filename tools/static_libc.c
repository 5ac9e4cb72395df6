/* In a static program, glibc's dlopen() and getpwnam() load libraries that must be of the very
 * version it was linked with. `make static` puts these in their place. */
#include <pwd.h>
#include <stdio.h>
#include <string.h>

void *static_dlopen(const char *name, int flags) __asm__("__wrap_dlopen");
const char *static_dlerror(void) __asm__("__wrap_dlerror");
struct passwd *static_getpwnam(const char *name) __asm__("__wrap_getpwnam");

void *static_dlopen(const char *name, int flags)
{
	return NULL;
}

const char *static_dlerror(void)
{
	return "a static evprof loads no libraries";
}

struct passwd *static_getpwnam(const char *name)
{
	FILE *users = fopen("/etc/passwd", "re");
	if (!users)
		return NULL;
	struct passwd *entry;
	while ((entry = fgetpwent(users)) && strcmp(entry->pw_name, name) != 0)
		;
	fclose(users);
	return entry;
}
