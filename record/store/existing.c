#include "record/store/existing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/symbol/kernel/running_kernel.h"
#include "record/events/system.h"
#include "record/process/command_lines.h"
#include "record/store/bpf.h"

/* What any of the events asks for. */
struct wanted {
	bool kernel, bpf, data_mappings, namespaces, cgroups, argv;
};

struct scan {
	struct ep_record_builder builder;
	struct wanted wanted;
	size_t unreadable; /* Processes. */
};

static struct scan begin_scan(const struct ep_evlist *evlist, ep_buffer *out)
{
	struct scan scan = { .builder = { out, &evlist->evsels.items[0]->attr } };
	ep_vec_for(evsel, &evlist->evsels) {
		const struct perf_event_attr *attr = &(*evsel)->attr;
		scan.wanted.kernel |= !attr->exclude_kernel;
		scan.wanted.bpf |= attr->ksymbol;
		scan.wanted.data_mappings |= attr->mmap_data;
		scan.wanted.namespaces |= attr->namespaces;
		scan.wanted.cgroups |= attr->cgroup;
	}
	return scan;
}

static void add_kernel_mapping(void *builder, const struct ep_mmap_record *found)
{
	struct ep_mmap_record mapping = *found;
	mapping.pid = UINT32_MAX;
	mapping.kernel = mapping.executable = true;
	ep_build_mmap2(builder, &mapping);
}

/* A cgroup's ID is its directory's inode number. path is "" for the root. */
static void add_cgroups(struct scan *scan, const char *mount, const char *path)
{
	EP_AUTO_FREE char *whole = ep_format("%s%s", mount, path);
	DIR *directory = opendir(whole);
	struct stat status;
	if (!directory)
		return;
	if (fstat(dirfd(directory), &status) == 0)
		ep_build_cgroup(&scan->builder,
				&(struct ep_cgroup_record){ status.st_ino, *path ? path : "/" });
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;
		EP_AUTO_FREE char *child = ep_format("%s/%s", path, entry->d_name);
		add_cgroups(scan, mount, child);
	}
	closedir(directory);
}

void ep_existing_system(const struct ep_evlist *evlist, ep_buffer *out)
{
	struct scan scan = begin_scan(evlist, out);
	if (scan.wanted.kernel)
		ep_kernel_mappings(add_kernel_mapping, &scan.builder);
	if (scan.wanted.kernel && scan.wanted.bpf)
		ep_existing_bpf_programs(&scan.builder);
	EP_AUTO_FREE char *mount = scan.wanted.cgroups ? ep_cgroup_mount(&ep_this_system) : NULL;
	if (mount)
		add_cgroups(&scan, mount, "");
}

/* False if this thread shows none but another may: a leader can end before its threads do. */
static bool add_mappings(struct scan *scan, struct ep_thread_id thread)
{
	EP_AUTO_FREE char *maps = ep_read_maps(thread);
	if (!maps && (errno == EACCES || errno == EPERM))
		return ++scan->unreadable;
	if (!maps || !*maps)
		return false;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		struct ep_mmap_record mapping;
		if (!ep_parse_maps_line(line, &mapping) ||
		    !(mapping.executable || scan->wanted.data_mappings))
			continue;
		mapping.pid = (uint32_t)thread.pid;
		mapping.tid = (uint32_t)thread.tid;
		ep_build_mmap2(&scan->builder, &mapping);
	}
	return true;
}

static void add_namespaces(struct scan *scan, struct ep_thread_id thread)
{
	static const char *const kinds[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	ep_buffer *out = scan->builder.out;
	size_t start = ep_build_begin(&scan->builder, PERF_RECORD_NAMESPACES, 0);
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
	ep_build_end(&scan->builder, start);
}

static void add_thread(struct scan *scan, struct ep_thread_id thread)
{
	struct ep_thread_stat status;
	if (!ep_thread_stat_read(thread, &status))
		return;
	uint32_t pid = (uint32_t)thread.pid, tid = (uint32_t)thread.tid;
	uint32_t parent = tid == pid ? (uint32_t)status.parent : pid;
	ep_build_task(&scan->builder, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
		      &(struct ep_task_record){ pid, parent, tid, parent });
	ep_build_comm(&scan->builder, &(struct ep_comm_record){ pid, tid, status.name });
	if (scan->wanted.namespaces)
		add_namespaces(scan, thread);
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

static void add_process(struct scan *scan, pid_t pid)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	bool mapped = false;
	for (struct ep_thread_id thread = { pid }; (thread.tid = next_id(threads));) {
		add_thread(scan, thread);
		mapped = mapped || add_mappings(scan, thread);
	}
	struct ep_record_builder builder = scan->builder;
	builder.trailer.pid = builder.trailer.tid = (uint32_t)pid;
	if (scan->wanted.argv)
		ep_command_line_record(&builder, (uint32_t)pid);
}

void ep_existing_tasks(const struct ep_evlist *evlist, const struct ep_target *target,
		       bool with_argv, ep_buffer *out, struct ep_notes *notes)
{
	struct scan scan = begin_scan(evlist, out);
	scan.wanted.argv = with_argv;
	if (target->cpu_wide) {
		ep_build_comm(&scan.builder, &(struct ep_comm_record){ .name = "swapper" });
		DIR *processes = opendir("/proc");
		for (pid_t pid; (pid = next_id(processes));)
			add_process(&scan, pid);
	}
	EP_CLEANUP(ep_map_free) struct ep_map done = { 0 };
	ep_vec_for(thread, &target->threads)
		if (!(*ep_map_at(&done, (uint64_t)thread->pid))++)
			add_process(&scan, thread->pid);
	if (scan.unreadable)
		ep_note(notes,
			"the mappings of %zu running process%s could not be read, so samples there "
			"have no names; reading them takes the right to trace (CAP_SYS_PTRACE)",
			scan.unreadable, scan.unreadable == 1 ? "" : "es");
}
