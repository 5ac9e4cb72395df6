#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/store/stages/stages.h"

#define SAMPLES_PER_LOOK 8
#define LEAST_SAMPLES 40 /* Fewer may be just an interpreter's start-up. */
#define LEAST_SHARE 0.25
#define FILE_TIME_SLACK_NS (2 * EP_NS_PER_SECOND)

struct process {
	uint32_t pid;
	int runtime;
	char *dump_directory;	      /* NULL if it has no jitdump. */
	struct ep_map_writer *writer; /* NULL unless it can be asked for a map. */
};

struct runtimes {
	struct ep_stage stage;
	const struct ep_catalog *catalog;
	ep_runtime_set *missed;
	uint64_t started_wall_ns;
	EP_VEC(struct process) processes; /* Those of the runtimes of --runtime. */
	struct ep_map process_numbers;	  /* 1 + the index, by pid. */
	struct ep_map runtime_by_pid;	  /* 1 + the index, for every live process. */
	uint64_t samples, samples_in[EP_RUNTIME_COUNT];
	bool lacks_names; /* For some generated code. */
};

static struct process *process_of(const struct runtimes *watch, uint32_t pid)
{
	uint64_t number = ep_map_get(&watch->process_numbers, pid);
	return number ? &watch->processes.items[number - 1] : NULL;
}

static void see_mapping(struct runtimes *watch, const struct ep_mmap_record *mapping)
{
	struct process *process = process_of(watch, mapping->pid);
	int runtime = ep_runtime_of_file(mapping->path);
	const char *name = ep_basename(mapping->path);
	if (process && !process->dump_directory && fnmatch("jit-*.dump", name, 0) == 0)
		process->dump_directory =
			ep_format("%.*s", (int)(name - mapping->path), mapping->path);
	if (runtime < 0)
		return;
	*ep_map_at(&watch->runtime_by_pid, mapping->pid) = (uint64_t)runtime + 1;
	const struct ep_store_context *context = watch->stage.context;
	const struct ep_compiler *compiler = ep_runtimes[runtime]->compiler;
	if ((process && process->runtime == runtime) || !(context->runtimes >> runtime & 1) ||
	    !compiler)
		return;
	ep_vec_push(&watch->processes, { mapping->pid, runtime,
					 .writer = ep_map_requests_add(context->map_requests,
								       mapping->pid, compiler) });
	*ep_map_at(&watch->process_numbers, mapping->pid) = watch->processes.count;
}

static void end_process(struct runtimes *watch, uint32_t pid)
{
	struct process *process = process_of(watch, pid);
	if (process && process->writer)
		process->writer->has_ended = true;
	ep_map_remove(&watch->process_numbers, pid);
	ep_map_remove(&watch->runtime_by_pid, pid);
}

static void see_record(struct runtimes *watch, const struct ep_record *record)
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

static void see_sample(struct runtimes *watch, const struct ep_sample *sample)
{
	if (watch->samples++ % SAMPLES_PER_LOOK)
		return;
	int runtime = (int)ep_map_get(&watch->runtime_by_pid, sample->pid) - 1;
	if (runtime >= 0 && runs_in(watch->catalog, sample->stack, runtime))
		watch->samples_in[runtime] += SAMPLES_PER_LOOK;
}

static void see_names(struct runtimes *watch)
{
	ep_vec_for(object, &watch->catalog->objects)
		watch->lacks_names |= object->kind == EP_OBJECT_JIT && object->problem;
	ep_map_requests_take_notes(watch->stage.context->map_requests, watch->stage.context->notes);
}

static ep_runtime_set find_missed(const struct runtimes *watch)
{
	const struct ep_store_context *context = watch->stage.context;
	ep_runtime_set missed = 0;
	for (int i = 0; i < EP_RUNTIME_COUNT; i++)
		if (watch->samples_in[i] >= LEAST_SAMPLES &&
		    (double)watch->samples_in[i] >= LEAST_SHARE * (double)watch->samples &&
		    (ep_runtimes[i]->interpreter || watch->lacks_names))
			missed |= 1u << i;
	if (context->abilities & EP_SOURCE_READS_INTERPRETERS)
		missed &= ~ep_interpreted_runtimes();
	return missed & ~context->runtimes;
}

static void remove_output(const struct runtimes *watch, const char *directory, const char *pattern)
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

static void remove_files(const struct runtimes *watch)
{
	const struct ep_store_context *context = watch->stage.context;
	ep_vec_for(process, &watch->processes) {
		const struct ep_compiler *compiler = ep_runtimes[process->runtime]->compiler;
		bool was_made_to = context->made_to_write >> process->runtime & 1;
		bool was_asked = process->writer && process->writer->was_asked;
		if (!was_made_to && (!was_asked || process->writer->had_map))
			continue;
		for (const struct ep_runtime_output *file = compiler->outputs; file->before;
		     file++) {
			EP_AUTO_FREE char *pattern =
				ep_format("%s%u%s", file->before, process->pid, file->after);
			remove_output(watch, file->directory ?: process->dump_directory, pattern);
		}
		if (was_made_to && was_asked && !process->writer->has_ended)
			ep_note(context->notes,
				"process %u runs on, and will leave /tmp/perf-%u.map", process->pid,
				process->pid);
	}
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct runtimes *watch = (struct runtimes *)stage;
	if (message->kind == EP_STAGE_SAMPLE && !message->interval) {
		see_sample(watch, message->sample);
	} else if (message->kind == EP_STAGE_RECORD) {
		see_record(watch, &message->record);
	} else if (message->kind == EP_STAGE_NAME_FRAMES) {
		see_names(watch);
	} else if (message->kind == EP_STAGE_END_RECORDING) {
		*watch->missed = find_missed(watch);
		remove_files(watch);
	}
	ep_stage_pass(stage, message);
}

static void destroy(struct ep_stage *stage)
{
	struct runtimes *watch = (struct runtimes *)stage;
	ep_vec_for(process, &watch->processes)
		free(process->dump_directory);
	ep_vec_free(&watch->processes);
	ep_map_free(&watch->process_numbers);
	ep_map_free(&watch->runtime_by_pid);
}

struct ep_stage *ep_runtime_stage_new(const struct ep_store_context *context,
				      const struct ep_catalog *catalog, ep_runtime_set *missed)
{
	struct runtimes *watch = ep_new(struct runtimes);
	*watch = (struct runtimes){
		{ take, destroy, context }, catalog, missed, ep_clock_ns(CLOCK_REALTIME)
	};
	return &watch->stage;
}
