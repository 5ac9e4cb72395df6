#include "lib/symbol/search/paths.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* A mistyped path would otherwise only show as names that stay missing. */
static int check_path(const char *path, bool directory, struct ep_error *err)
{
	struct stat status;
	if (stat(path, &status) < 0 || access(path, directory ? X_OK : R_OK) < 0)
		return ep_fail(err, EP_ERR_USAGE, errno, NULL, "cannot use %s", path);
	if (directory ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "%s is not a %s", path,
			       directory ? "directory" : "regular file");
	return 0;
}

static int set_directory(void *field, const char *text, const struct ep_option *option,
			 struct ep_error *err)
{
	return check_path(text, true, err) < 0 ? -1 : ep_set_string(field, text, option, err);
}

int ep_set_directories(void *field, const char *text, const struct ep_option *option,
		       struct ep_error *err)
{
	return check_path(text, true, err) < 0 ? -1 : ep_set_append(field, text, option, err);
}

static int set_file(void *field, const char *text, const struct ep_option *option,
		    struct ep_error *err)
{
	return check_path(text, false, err) < 0 ? -1 : ep_set_string(field, text, option, err);
}

#define FIELD(name) offsetof(struct ep_symbol_paths, name)

const struct ep_option ep_symbol_path_option_table[] = {
	{ 0, "symfs", "DIR", set_directory, FIELD(symfs),
	  "look for binaries under DIR, a copy of the recorded machine's root" },
	{ 0, "debug-dir", "DIR", ep_set_directories, FIELD(debug_dirs),
	  "look for debug files and unstripped binaries anywhere in DIR; may be repeated" },
	{ 0, "kallsyms", "FILE", set_file, FIELD(kallsyms),
	  "take kernel names from this copy of the recorded machine's /proc/kallsyms" },
	{ 0 },
};
