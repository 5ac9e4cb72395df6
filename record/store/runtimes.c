#include "record/store/runtimes.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/process/procfs.h"

#define SAMPLES_PER_LOOK 8
#define LEAST_SAMPLES 40 /* Less is an interpreter's start, or too little to judge. */
#define LEAST_SHARE 0.25
#define ANSWER_TIMEOUT_MS 20000
#define POLL_MS 10
#define FILE_TIME_SLACK_NS (2 * EP_NS_PER_SECOND)

static struct ep_runtime_process *process_of(const struct ep_runtime_watch *watch, uint32_t pid)
{
	uint64_t number = ep_map_get(&watch->process_numbers, pid);
	return number ? &watch->processes.items[number - 1] : NULL;
}

static void see_mapping(struct ep_runtime_watch *watch, const struct ep_mmap_record *mapping)
{
	struct ep_runtime_process *process = process_of(watch, mapping->pid);
	int runtime = ep_runtime_of_file(mapping->path);
	const char *name = ep_basename(mapping->path);
	if (process && !process->dump_directory && fnmatch("jit-*.dump", name, 0) == 0)
		process->dump_directory =
			ep_format("%.*s", (int)(name - mapping->path), mapping->path);
	if (runtime < 0)
		return;
	*ep_map_at(&watch->runtime_by_pid, mapping->pid) = (uint64_t)runtime + 1;
	if ((process && process->runtime == runtime) || !(watch->chosen >> runtime & 1) ||
	    !ep_runtimes[runtime]->compiler)
		return;
	ep_vec_push(&watch->processes, { mapping->pid, runtime });
	*ep_map_at(&watch->process_numbers, mapping->pid) = watch->processes.count;
}

static void end_process(struct ep_runtime_watch *watch, uint32_t pid)
{
	struct ep_runtime_process *process = process_of(watch, pid);
	if (process)
		process->has_ended = true;
	ep_map_remove(&watch->process_numbers, pid);
	ep_map_remove(&watch->runtime_by_pid, pid);
}

void ep_runtime_watch_record(struct ep_runtime_watch *watch, const struct ep_record *record)
{
	struct ep_mmap_record mapping;
	struct ep_task_record task;
	struct ep_comm_record comm;
	bool is_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
	if (record->type == PERF_RECORD_MMAP2 && ep_parse_mmap(record, &mapping)) {
		see_mapping(watch, &mapping);
	} else if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) && comm.exec) {
		end_process(watch, comm.pid);
	} else if (is_task && ep_parse_task(record, &task) && task.pid == task.tid) {
		uint64_t inherited = ep_map_get(&watch->runtime_by_pid, task.parent_pid);
		end_process(watch, task.pid);
		if (record->type == PERF_RECORD_FORK && inherited)
			*ep_map_at(&watch->runtime_by_pid, task.pid) = inherited;
	}
}

/* A program may hold an interpreter and hardly use it. */
static bool runs_in(const struct ep_catalog *catalog, uint32_t node, int runtime)
{
	for (; !ep_node_is_root(node); node = catalog->nodes.items[node].parent) {
		const struct ep_object *object =
			ep_frame_object(catalog, ep_node_frame(catalog, node));
		if (object->kind == EP_OBJECT_JIT ||
		    ep_runtime_of_file(ep_catalog_string(catalog, object->name)) == runtime)
			return true;
	}
	return false;
}

void ep_runtime_watch_sample(struct ep_runtime_watch *watch, const struct ep_catalog *catalog,
			     const struct ep_sample *sample)
{
	if (watch->samples++ % SAMPLES_PER_LOOK)
		return;
	int runtime = (int)ep_map_get(&watch->runtime_by_pid, sample->pid) - 1;
	if (runtime >= 0 && runs_in(catalog, sample->stack, runtime))
		watch->samples_in[runtime] += SAMPLES_PER_LOOK;
}

void ep_runtime_watch_names(struct ep_runtime_watch *watch, const struct ep_catalog *catalog)
{
	ep_vec_for(object, &catalog->objects)
		watch->lacks_names |= object->kind == EP_OBJECT_JIT && object->problem;
}

ep_runtime_set ep_runtime_watch_missed(const struct ep_runtime_watch *watch)
{
	ep_runtime_set missed = 0;
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (watch->samples_in[i] >= LEAST_SAMPLES &&
		    (double)watch->samples_in[i] >= LEAST_SHARE * (double)watch->samples &&
		    (ep_runtimes[i]->interpreter || watch->lacks_names))
			missed |= 1u << i;
	return missed & ~watch->chosen;
}

/* Returns why it failed, or NULL. */
static const char *run_quietly(char *const *argv)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t signals;
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_init(&signals);
	posix_spawnattr_setflags(&signals, POSIX_SPAWN_SETSIGMASK); /* To an empty one. */
	pid_t pid;
	int status = posix_spawnp(&pid, argv[0], &files, &signals, argv, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&signals);
	if (status)
		return "is not in PATH";
	for (int waited = 0; waitpid(pid, &status, WNOHANG) == 0; waited += POLL_MS) {
		if (waited >= ANSWER_TIMEOUT_MS)
			kill(pid, SIGKILL);
		usleep(POLL_MS * 1000);
	}
	return status ? "failed" : NULL;
}

/* jcmd knocks with SIGQUIT, which ends a process that does not catch it. */
static bool catches_quit(uint32_t pid)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%u/status", pid);
	return strtoull(ep_status_value(status, "SigCgt") ?: "", NULL, 16) >> (SIGQUIT - 1) & 1;
}

void ep_runtime_watch_ask(struct ep_runtime_watch *watch, struct ep_notes *notes)
{
	ep_vec_for(process, &watch->processes) {
		const struct ep_compiler *compiler = ep_runtimes[process->runtime]->compiler;
		if (process->has_ended || !compiler->map_program || !catches_quit(process->pid))
			continue;
		EP_AUTO_FREE char *pid = ep_format("%u", process->pid);
		EP_AUTO_FREE char *map = ep_format("/tmp/perf-%s.map", pid);
		process->had_map |= !process->was_asked && access(map, F_OK) == 0;
		process->was_asked = true;
		const char *argv[] = { compiler->map_program, pid, compiler->map_request, NULL };
		const char *fault = run_quietly((char *const *)argv);
		if (fault)
			ep_note(notes,
				"process %s could not be asked for its names, as %s %s; run '%s %s "
				"%s' as its user, then 'evprof symbolize'",
				pid, argv[0], fault, argv[0], pid, argv[2]);
	}
}

static void remove_output(const struct ep_runtime_watch *watch, const char *directory,
			  const char *pattern)
{
	DIR *listing = directory ? opendir(directory) : NULL;
	if (!listing)
		return;
	struct stat status;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (fnmatch(pattern, entry->d_name, 0) == 0 &&
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode) &&
		    ep_modified_ns(&status) + FILE_TIME_SLACK_NS >= watch->started_wall_ns)
			unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
}

void ep_runtime_watch_remove_files(const struct ep_runtime_watch *watch, struct ep_notes *notes)
{
	ep_vec_for(process, &watch->processes) {
		const struct ep_compiler *compiler = ep_runtimes[process->runtime]->compiler;
		bool was_made_to = watch->made_to_write >> process->runtime & 1;
		if (!was_made_to && (!process->was_asked || process->had_map))
			continue;
		for (const struct ep_runtime_output *file = compiler->outputs; file->before;
		     file++) {
			EP_AUTO_FREE char *pattern =
				ep_format("%s%u%s", file->before, process->pid, file->after);
			remove_output(watch, file->directory ?: process->dump_directory, pattern);
		}
		if (was_made_to && process->was_asked && !process->has_ended)
			ep_note(notes, "process %u runs on, and will leave /tmp/perf-%u.map",
				process->pid, process->pid);
	}
}

void ep_runtime_watch_free(struct ep_runtime_watch *watch)
{
	ep_vec_for(process, &watch->processes)
		free(process->dump_directory);
	ep_vec_free(&watch->processes);
	ep_map_free(&watch->process_numbers);
	ep_map_free(&watch->runtime_by_pid);
}
