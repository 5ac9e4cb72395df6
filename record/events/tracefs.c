#include "record/events/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/process/procfs.h"

#define ACCESS_REMEDY "run as root, or let your group read tracefs (its gid= and mode= options)"

char *ep_tracefs_find(const struct ep_system *system, struct ep_error *err)
{
	EP_AUTO_FREE char *mount = ep_system_find_mount(system, "tracefs", NULL);
	EP_AUTO_FREE char *debugfs = mount ? NULL : ep_system_find_mount(system, "debugfs", NULL);
	EP_AUTO_FREE char *directory = mount	 ? ep_format("%s/events", mount)
				       : debugfs ? ep_format("%s/tracing/events", debugfs)
						 : NULL;
	if (directory && faccessat(AT_FDCWD, directory, R_OK | X_OK, AT_EACCESS) == 0)
		return ep_strdup(directory);
	if (mount)
		ep_fail(err, EP_ERR_PERMISSION, errno, ACCESS_REMEDY,
			"cannot read the tracepoints in %s", directory);
	else
		ep_fail(err, EP_ERR_NOT_FOUND, 0,
			"run 'sudo mount -t tracefs nodev " EP_USUAL_TRACEFS "'",
			"tracepoints need tracefs, which is not mounted");
	return NULL;
}

static void match_in_system(const char *directory, const char *system, const char *glob,
			    ep_string_vec *names)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec events = { 0 };
	ep_list_directory(&events, "%s/%s", directory, system);
	ep_vec_for(event, &events) {
		if (fnmatch(glob, *event, FNM_CASEFOLD) != 0)
			continue;
		/* Control files stand beside the events, and some of ftrace's own have no ID. */
		EP_AUTO_FREE char *id = ep_format("%s/%s/%s/id", directory, system, *event);
		if (access(id, F_OK) == 0 || errno == EACCES)
			ep_vec_push(names, ep_format("%s:%s", system, *event));
	}
}

void ep_tracefs_match(const char *directory, const char *system_glob, const char *event_glob,
		      ep_string_vec *names)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec systems = { 0 };
	ep_list_directory(&systems, "%s", directory);
	ep_vec_for(system, &systems)
		if (fnmatch(system_glob, *system, FNM_CASEFOLD) == 0)
			match_in_system(directory, *system, event_glob, names);
}

int ep_tracefs_describe(const char *directory, const char *name, struct ep_evsel *evsel,
			struct ep_error *err)
{
	int system_length = (int)strcspn(name, ":");
	EP_AUTO_FREE char *path =
		ep_format("%s/%.*s/%s", directory, system_length, name, name + system_length + 1);
	EP_AUTO_FREE char *format_path = ep_format("%s/format", path);
	long id = ep_read_number(-1, "%s/id", path);
	if (id >= 0)
		evsel->tracepoint_format = ep_read_file(format_path, EP_MIB, NULL);
	if (!evsel->tracepoint_format)
		return ep_fail(err, EP_ERR_PERMISSION, errno, ACCESS_REMEDY, "cannot read %s",
			       path);
	evsel->attr.type = PERF_TYPE_TRACEPOINT;
	evsel->attr.config = (uint64_t)id;
	return 0;
}

bool ep_tracepoint_fires_in_user_mode(const char *name)
{
	return ep_starts_with(name, "syscalls:") || ep_starts_with(name, "uprobes:") ||
	       ep_starts_with(name, "probe_") || ep_starts_with(name, "sdt_");
}

void ep_tracepoint_fields(const char *format, ep_string_vec *fields)
{
	/* Each is declared as in C: "field:char comm[16];". */
	for (const char *at = format; (at = strstr(at, "field:"));) {
		const char *end = strchrnul(at, ';'), *name = end;
		while (name > at && name[-1] != ' ')
			name--;
		ep_vec_push(fields, ep_strndup(name, strcspn(name, "[;")));
		at = end;
	}
}
