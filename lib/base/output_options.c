#include "lib/base/output_options.h"

#include <fnmatch.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

static bool stat_input(const char *path, struct stat *status)
{
	return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static bool leads_to(const char *path, const struct stat *file)
{
	struct stat status;
	return stat_input(path, &status) && ep_is_same_file(&status, file);
}

/* The parts of perf's directory are data, data.N and what is in kcore_dir. */
static bool is_part_of(const char *directory, const struct stat *file)
{
	EP_AUTO_FREE char *kcore_dir = ep_format("%s/kcore_dir", directory);
	const char *const parts[][2] = { { directory, "data" },
					 { directory, "data.[0-9]*" },
					 { kcore_dir, "*" } };
	bool found = false;
	for (size_t i = 0; i < EP_ARRAY_LEN(parts); i++) {
		EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
		ep_list_directory(&names, "%s", parts[i][0]);
		ep_vec_for(name, &names) {
			EP_AUTO_FREE char *path = ep_format("%s/%s", parts[i][0], *name);
			found |= fnmatch(parts[i][1], *name, 0) == 0 && leads_to(path, file);
		}
	}
	return found;
}

static bool is_on_path(const char *program, const struct stat *file)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec folders = { 0 };
	ep_text_split(&folders, strchr(program, '/') ? "" : getenv("PATH") ?: "", ':');
	ep_vec_for(folder, &folders) {
		EP_AUTO_FREE char *path = ep_format("%s/%s", *folder, program);
		if (access(path, X_OK) == 0)
			return leads_to(path, file);
	}
	return false;
}

static bool has_piece(const char *word, const char *separators, const struct stat *file)
{
	EP_AUTO_FREE char *copy = ep_strdup(word);
	for (char *rest = copy, *piece; (piece = strsep(&rest, separators));)
		if (*piece && leads_to(piece, file))
			return true;
	return false;
}

/* The word may be a path, an option with its value, or a script in any language. */
static bool mentions(const char *word, const struct stat *file)
{
	const char *equals = strchr(word, '=');
	return leads_to(word, file) || (equals && leads_to(equals + 1, file)) ||
	       has_piece(word, "'\"", file) || has_piece(word, " \t\n'\"`<>|&;(){}=,@", file);
}

bool ep_command_is_given(char *const *command, const struct stat *file)
{
	if (leads_to("-", file) ||
	    (strchr(*command, '/') ? leads_to(*command, file) : is_on_path(*command, file)))
		return true;
	for (char *const *word = command + 1; *word; word++)
		if (mentions(*word, file))
			return true;
	return false;
}

int ep_output_spare_inputs(const struct ep_output_options *options, const struct stat *target,
			   bool is_direct, struct ep_error *err)
{
	const char *name = strcmp(options->path, "-") == 0 ? "standard output" : options->path;
	if (options->command && !is_direct && ep_command_is_given(options->command, target))
		return ep_fail(err, EP_ERR_USAGE, 0, "give -o another name",
			       "writing to %s would replace a file that the command is given",
			       name);
	for (size_t i = 0; options->inputs && i < options->inputs->count; i++) {
		const char *input = options->inputs->items[i];
		bool is_input = leads_to(input, target);
		if (is_input && options->may_replace_input && options->inputs->count == 1 &&
		    !is_direct)
			return 1;
		if (is_input || is_part_of(input, target))
			return ep_fail(err, EP_ERR_USAGE, 0, "choose another output",
				       "writing to %s would %s the recording", name,
				       is_direct ? "damage" : "replace");
	}
	return 0;
}

static mode_t allowed_by(const char *path, gid_t group)
{
	struct stat status;
	if (!stat_input(path, &status)) /* Reading it will fail. */
		return 0666;
	if (S_ISREG(status.st_mode))
		return ep_mode_for_group(&status, group);
	if (!S_ISDIR(status.st_mode)) /* Nothing tells how private the pipe's source was. */
		return 0600;
	EP_AUTO_FREE char *data = ep_format("%s/data", path);
	mode_t mode = ep_mode_for_group(&status, group);
	return stat(data, &status) == 0 ? mode & ep_mode_for_group(&status, group) : mode;
}

mode_t ep_output_widest_mode(const struct ep_output_options *options, gid_t group)
{
	mode_t mode = options->is_private ? 0600 : 0666;
	for (size_t i = 0; options->inputs && i < options->inputs->count; i++)
		mode &= allowed_by(options->inputs->items[i], group);
	/* Nobody new may read it either. */
	struct stat old;
	if (lstat(options->path, &old) == 0 && S_ISREG(old.st_mode))
		mode &= ep_mode_for_group(&old, group) | S_IRWXU;
	return mode | S_IRUSR | (options->kind == EP_OUTPUT_LOG ? S_IWUSR : 0);
}
