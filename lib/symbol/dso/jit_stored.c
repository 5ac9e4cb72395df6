/* The generated code of a finished recording, named from a perf map or a jitdump that came later.
 */
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/dso/jit.h"
#include "lib/symbol/dso/jit_file.h"

struct stored_jit {
	struct ep_dso dso;
	struct ep_jit_file file;
};

/* A frame has no time, so an address that held several pieces of code has no name. */
static const struct ep_jit_code *code_at(const struct ep_dso *dso, uint64_t inner_address)
{
	return ep_jit_table_find(&((const struct stored_jit *)dso)->file.log.table,
				 ep_jit_sampled_address(inner_address), 0);
}

static bool stored_function(struct ep_dso *dso, uint64_t inner_address, struct ep_symbol *symbol)
{
	const struct ep_jit_code *code = code_at(dso, inner_address);
	if (code)
		*symbol = ep_jit_symbol(code, inner_address);
	return code;
}

static void stored_lines(struct ep_dso *dso, const uint64_t *addresses, size_t count,
			 ep_lines_callback *callback, void *context)
{
	for (size_t i = 0; i < count; i++) {
		const struct ep_jit_code *code = code_at(dso, addresses[i]);
		const struct ep_jit_line *line =
			code ? ep_jit_code_line(code, ep_jit_sampled_address(addresses[i])) : NULL;
		if (line)
			callback(context, i, &(struct ep_srcline){ NULL, line->file, line->line },
				 1);
	}
}

static void stored_destroy(struct ep_dso *dso)
{
	ep_jit_file_free(&((struct stored_jit *)dso)->file);
}

/* One that is older than the recording is another process's. */
static bool open_in(struct stored_jit *jit, const char *directory, const char *pid)
{
	for (int is_map = 0; is_map < 2; is_map++) {
		struct ep_jit_file *file = &jit->file;
		struct stat status;
		free(file->path);
		file->path = is_map ? ep_format("%s/perf-%s.map", directory, pid)
				    : ep_format("%s/jit-%s.dump", directory, pid);
		file->parse = is_map ? ep_perf_map_parse : ep_jitdump_parse;
		file->fd = ep_open_regular(AT_FDCWD, file->path, O_NOFOLLOW);
		if (file->fd >= 0 && fstat(file->fd, &status) == 0 &&
		    ep_modified_ns(&status) + EP_NS_PER_SECOND >=
			    jit->dso.set->options.recorded_at_ns)
			return true;
		ep_close(&file->fd);
	}
	return false;
}

struct ep_dso *ep_jit_for_stored(struct ep_dsos *set, const struct ep_dso_info *stored)
{
	static const struct ep_dso_ops ops = { .function = stored_function,
					       .lines = stored_lines,
					       .destroy = stored_destroy };
	struct stored_jit *jit = ep_dso_new(set, sizeof(*jit), &ops, stored);
	jit->file.fd = -1;
	const char *digits = stored->path + strcspn(stored->path, "0123456789");
	EP_AUTO_FREE char *pid = ep_format("%lu", strtoul(digits, NULL, 10));
	const struct ep_symbol_paths *paths = &set->search.paths;
	bool found = false;
	ep_vec_for(directory, &paths->debug_dirs)
		found = found || open_in(jit, *directory, pid);
	EP_AUTO_FREE char *tmp = ep_format("%s/tmp", paths->symfs ?: "");
	found = found || open_in(jit, ".", pid) ||
		((paths->symfs || !set->other_host) && open_in(jit, tmp, pid));
	if (!found) {
		EP_AUTO_FREE char *problem = ep_format(
			"no perf-%s.map or jit-%s.dump of its time is in a --debug-dir, here or in "
			"/tmp",
			pid, pid);
		ep_dso_set_problem(&jit->dso, problem, NULL);
		return &jit->dso;
	}
	ep_jit_file_read_on(&jit->file);
	ep_close(&jit->file.fd);
	if (jit->file.log.fault)
		ep_note(set->options.notes, "%s %s", jit->file.path, jit->file.log.fault);
	ep_dso_set_unchecked(&jit->dso, jit->file.path);
	return &jit->dso;
}
