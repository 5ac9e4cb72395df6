#include "record/store/existing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/symbol/dsos.h"
#include "record/events/system.h"
#include "record/store/bpf.h"

#define MAX_MAPS_SIZE (256 * EP_MIB)

/* What any of the events asks for. */
struct wishes {
	bool kernel, bpf, data_mappings, namespaces, cgroups;
};

struct survey {
	struct ep_record_builder builder;
	struct wishes wishes;
	size_t unreadable; /* Processes. */
};

static struct survey begin_survey(const struct ep_evlist *evlist, ep_buffer *out)
{
	struct survey survey = { .builder = { out, &evlist->evsels.items[0]->attr } };
	ep_vec_for(evsel, &evlist->evsels) {
		const struct perf_event_attr *attr = &(*evsel)->attr;
		survey.wishes.kernel |= !attr->exclude_kernel;
		survey.wishes.bpf |= attr->ksymbol;
		survey.wishes.data_mappings |= attr->mmap_data;
		survey.wishes.namespaces |= attr->namespaces;
		survey.wishes.cgroups |= attr->cgroup;
	}
	return survey;
}

static void add_kernel_mapping(void *builder, const struct ep_mmap_record *found)
{
	struct ep_mmap_record mapping = *found;
	mapping.pid = UINT32_MAX;
	mapping.kernel = mapping.executable = true;
	ep_build_mmap2(builder, &mapping);
}

/* A cgroup's ID is its directory's inode number. path is "" for the root. */
static void add_cgroups(struct survey *survey, const char *mount, const char *path)
{
	EP_AUTO_FREE char *whole = ep_format("%s%s", mount, path);
	DIR *directory = opendir(whole);
	struct stat status;
	if (!directory)
		return;
	if (fstat(dirfd(directory), &status) == 0)
		ep_build_cgroup(&survey->builder,
				&(struct ep_cgroup_record){ status.st_ino, *path ? path : "/" });
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;
		EP_AUTO_FREE char *child = ep_format("%s/%s", path, entry->d_name);
		add_cgroups(survey, mount, child);
	}
	closedir(directory);
}

void ep_existing_system(const struct ep_evlist *evlist, ep_buffer *out)
{
	struct survey survey = begin_survey(evlist, out);
	if (survey.wishes.kernel)
		ep_kernel_mappings(add_kernel_mapping, &survey.builder);
	if (survey.wishes.kernel && survey.wishes.bpf)
		ep_existing_bpf_programs(&survey.builder);
	EP_AUTO_FREE char *mount = survey.wishes.cgroups ? ep_cgroup_mount(&ep_this_system) : NULL;
	if (mount)
		add_cgroups(&survey, mount, "");
}

bool ep_parse_maps_line(const char *line, struct ep_mmap_record *mapping)
{
	*mapping = (struct ep_mmap_record){ 0 };
	uint64_t end;
	char access[5];
	int length;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 "%n",
		   &mapping->start, &end, access, &mapping->offset, &mapping->major,
		   &mapping->minor, &mapping->inode, &length) != 7 ||
	    strlen(access) != 4)
		return false;
	const char *path = line + length + strspn(line + length, " ");
	bool anonymous = !*path || strncmp(path, "[anon:", strlen("[anon:")) == 0;
	mapping->path = anonymous ? "//anon" : path;
	mapping->offset = anonymous ? mapping->start : mapping->offset; /* As the kernel has it. */
	mapping->length = end - mapping->start;
	mapping->executable = access[2] == 'x';
	mapping->protection = (access[0] == 'r' ? PROT_READ : 0) |
			      (access[1] == 'w' ? PROT_WRITE : 0) |
			      (mapping->executable ? PROT_EXEC : 0);
	mapping->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	return true;
}

/* False if this thread shows none but another may: a leader can end before its threads do. */
static bool add_mappings(struct survey *survey, struct ep_thread_id thread)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/task/%d/maps", thread.pid, thread.tid);
	EP_AUTO_FREE char *maps = ep_read_file(path, MAX_MAPS_SIZE, NULL);
	if (!maps && (errno == EACCES || errno == EPERM))
		return ++survey->unreadable;
	if (!maps || !*maps)
		return false;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		struct ep_mmap_record mapping;
		if (!ep_parse_maps_line(line, &mapping) ||
		    !(mapping.executable || survey->wishes.data_mappings))
			continue;
		mapping.pid = mapping.tid = (uint32_t)thread.pid;
		ep_build_mmap2(&survey->builder, &mapping);
	}
	return true;
}

struct thread_status {
	char name[16];
	char state;
	int parent;
};

static bool read_status(struct ep_thread_id thread, struct thread_status *status)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%d/task/%d/stat", thread.pid, thread.tid);
	/* The name is in parentheses, and may hold any byte, those too. */
	const char *open = line ? strchr(line, '(') : NULL,
		   *close = open ? strrchr(open, ')') : NULL;
	if (!close || sscanf(close, ") %c %d", &status->state, &status->parent) != 2)
		return false;
	snprintf(status->name, sizeof(status->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

bool ep_thread_is_blocked(struct ep_thread_id thread)
{
	struct thread_status status;
	return read_status(thread, &status) && !strchr("RZX", status.state);
}

static void add_namespaces(struct survey *survey, struct ep_thread_id thread)
{
	static const char *const kinds[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	ep_buffer *out = survey->builder.out;
	size_t start = ep_build_begin(&survey->builder, PERF_RECORD_NAMESPACES, 0);
	ep_buffer_u32(out, (uint32_t)thread.pid);
	ep_buffer_u32(out, (uint32_t)thread.tid);
	ep_buffer_u64(out, EP_ARRAY_LEN(kinds));
	for (size_t i = 0; i < EP_ARRAY_LEN(kinds); i++) {
		EP_AUTO_FREE char *path =
			ep_format("/proc/%d/task/%d/ns/%s", thread.pid, thread.tid, kinds[i]);
		struct stat status;
		bool known = stat(path, &status) == 0;
		ep_buffer_u64(out, known ? status.st_dev : 0);
		ep_buffer_u64(out, known ? status.st_ino : 0);
	}
	ep_build_end(&survey->builder, start);
}

static void add_thread(struct survey *survey, struct ep_thread_id thread)
{
	struct thread_status status;
	if (!read_status(thread, &status))
		return;
	uint32_t pid = (uint32_t)thread.pid, tid = (uint32_t)thread.tid;
	uint32_t parent = tid == pid ? (uint32_t)status.parent : pid;
	ep_build_task(&survey->builder, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
		      &(struct ep_task_record){ pid, parent, tid, parent });
	ep_build_comm(&survey->builder, &(struct ep_comm_record){ pid, tid, status.name });
	if (survey->wishes.namespaces)
		add_namespaces(survey, thread);
}

/* The next entry that is a number, or 0 at the end, where it closes the directory. */
static pid_t next_id(DIR *directory)
{
	if (!directory)
		return 0;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	closedir(directory);
	return 0;
}

static void add_process(struct survey *survey, pid_t pid)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	bool mapped = false;
	for (struct ep_thread_id thread = { pid }; (thread.tid = next_id(threads));) {
		add_thread(survey, thread);
		mapped = mapped || add_mappings(survey, thread);
	}
}

void ep_existing_tasks(const struct ep_evlist *evlist, const struct ep_target *target,
		       ep_buffer *out, struct ep_notes *notes)
{
	struct survey survey = begin_survey(evlist, out);
	if (target->cpu_wide) {
		ep_build_comm(&survey.builder, &(struct ep_comm_record){ .name = "swapper" });
		DIR *processes = opendir("/proc");
		for (pid_t pid; (pid = next_id(processes));)
			add_process(&survey, pid);
	}
	EP_CLEANUP(ep_map_free) struct ep_map done = { 0 };
	ep_vec_for(thread, &target->threads)
		if (!(*ep_map_at(&done, (uint64_t)thread->pid))++)
			add_process(&survey, thread->pid);
	if (survey.unreadable)
		ep_note(notes,
			"the mappings of %zu running process%s could not be read, so samples there "
			"have no names; reading them takes the right to trace (CAP_SYS_PTRACE)",
			survey.unreadable, survey.unreadable == 1 ? "" : "es");
}
