#include "lib/resolve/machine.h"

#include <time.h>

/* Each child gets a copy. The kernel's names have 15 bytes, and Android's are package names. */
#define MAX_COMM_LENGTH 255

static struct ep_process *new_process(struct ep_machine *machine, uint32_t pid)
{
	struct ep_process *process = ep_new(struct ep_process);
	process->pid = pid;
	ep_map_set_pointer(&machine->processes, pid, process);
	return process;
}

static void remove_thread(struct ep_machine *machine, uint32_t tid)
{
	struct ep_thread *thread = ep_map_get_pointer(&machine->threads, tid);
	if (!thread)
		return;
	struct ep_process *process = thread->process;
	if (!--process->threads) {
		if (ep_map_get_pointer(&machine->processes, process->pid) == process) {
			ep_map_remove(&machine->processes, process->pid);
			ep_dsos_forget_process(machine->dsos, process->pid);
		}
		ep_space_free(&process->space);
		free(process);
	}
	ep_map_remove(&machine->threads, tid);
	free(thread->comm);
	free(thread);
}

static struct ep_thread *add_thread(struct ep_machine *machine, struct ep_process *process,
				    uint32_t tid)
{
	process->threads++; /* First, so that replacing its only thread does not free it. */
	remove_thread(machine, tid);
	struct ep_thread *thread = ep_new(struct ep_thread);
	thread->tid = tid;
	const char *coming = ep_map_get_pointer(&machine->coming_comms, tid);
	thread->comm = !tid	? ep_strdup("swapper")
		       : coming ? ep_strdup(coming)
				: ep_format(":%d", (int32_t)tid);
	thread->named = !tid;
	thread->process = process;
	ep_map_set_pointer(&machine->threads, tid, thread);
	return thread;
}

static struct ep_process *find_process(struct ep_machine *machine, uint32_t pid)
{
	struct ep_process *process = ep_map_get_pointer(&machine->processes, pid);
	return process ? process : new_process(machine, pid);
}

struct ep_thread *ep_machine_thread(struct ep_machine *machine, uint32_t pid, uint32_t tid)
{
	struct ep_thread *thread = ep_map_get_pointer(&machine->threads, tid);
	if (thread && thread->process->pid == pid)
		return thread;
	return add_thread(machine, find_process(machine, pid), tid);
}

/* Takes over the name. */
static void rename_thread(struct ep_thread *thread, char *comm)
{
	free(thread->comm);
	thread->comm = comm;
	thread->named = true;
	thread->comm_generation = 0;
}

void ep_machine_expect_comm(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_comm_record comm;
	if (ep_parse_comm(record, &comm) && !ep_map_get(&machine->coming_comms, comm.tid))
		ep_map_set_pointer(&machine->coming_comms, comm.tid,
				   ep_strndup(comm.name, MAX_COMM_LENGTH));
}

static bool apply_comm(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_comm_record comm;
	if (!ep_parse_comm(record, &comm))
		return false;
	struct ep_thread *thread = ep_machine_thread(machine, comm.pid, comm.tid);
	rename_thread(thread, ep_strndup(comm.name, MAX_COMM_LENGTH));
	free(ep_map_get_pointer(&machine->coming_comms, comm.tid));
	ep_map_remove(&machine->coming_comms, comm.tid);
	if (comm.exec) {
		thread->exit_number = 0; /* A thread that calls exec takes its dead leader's tid. */
		ep_space_free(&thread->process->space);
		ep_dsos_forget_process(machine->dsos, comm.pid);
	}
	return true;
}

static bool apply_fork(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task))
		return false;
	const struct ep_thread *parent = ep_map_get_pointer(&machine->threads, task.parent_tid);
	if (parent && parent->process->pid != task.parent_pid)
		parent = NULL;
	char *comm = parent && parent->named ? ep_strdup(parent->comm) : NULL;

	/* A record that a recorder made up describes a process that has mappings of its own. */
	bool made_up = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	bool is_new_process = task.pid != task.parent_pid && task.pid == task.tid && !made_up;
	struct ep_process *process =
		is_new_process ? new_process(machine, task.pid) : find_process(machine, task.pid);
	if (is_new_process) {
		ep_dsos_forget_process(machine->dsos, task.pid);
		const struct ep_process *from =
			ep_map_get_pointer(&machine->processes, task.parent_pid);
		if (from)
			process->space = ep_space_copy(&from->space);
	}
	struct ep_thread *thread = add_thread(machine, process, task.tid);
	if (comm)
		rename_thread(thread, comm);
	return true;
}

static bool apply_exit(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task))
		return false;
	struct ep_thread *thread = ep_map_get_pointer(&machine->threads, task.tid);
	if (!thread)
		return true;
	thread->exit_number = ++machine->exits;
	uint32_t *slot = &machine->exited[machine->exits % EP_REMEMBERED_EXITS];
	const struct ep_thread *oldest = ep_map_get_pointer(&machine->threads, *slot);
	if (oldest && oldest->exit_number &&
	    oldest->exit_number + EP_REMEMBERED_EXITS == machine->exits)
		remove_thread(machine, *slot);
	*slot = task.tid;
	return true;
}

static void map(struct ep_machine *machine, struct ep_space *space, struct ep_mapping mapping)
{
	ep_space_map(space, mapping);
	space->version = ++machine->last_version;
}

bool ep_mapping_holds_code(const struct ep_record *record, const struct ep_mmap_record *mmap)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mmap->executable && mode != PERF_RECORD_MISC_GUEST_KERNEL &&
	       mode != PERF_RECORD_MISC_GUEST_USER;
}

struct ep_dso *ep_machine_mapped_dso(struct ep_machine *machine, const struct ep_record *record,
				     struct ep_mmap_record *mmap)
{
	const struct ep_evsel *evsel = ep_record_evsel(machine->evlist, record);
	if (evsel && evsel->attr.use_clockid && evsel->attr.clockid == CLOCK_MONOTONIC)
		mmap->monotonic_ns = ep_record_time(machine->evlist, record);
	return ep_dsos_for_mapping(machine->dsos, mmap);
}

static bool apply_mmap(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_mmap_record mmap;
	if (!ep_parse_mmap(record, &mmap))
		return false;
	if (!ep_mapping_holds_code(record, &mmap))
		return true;
	struct ep_mapping mapping = { mmap.start, ep_add_saturating(mmap.start, mmap.length),
				      mmap.offset, ep_machine_mapped_dso(machine, record, &mmap) };
	if (!mmap.kernel) {
		map(machine, &ep_machine_thread(machine, mmap.pid, mmap.tid)->process->space,
		    mapping);
	} else if (ep_dso_info(mapping.dso)->kind != EP_OBJECT_KERNEL) {
		map(machine, &machine->modules, mapping);
	} else {
		if (!mapping.end) /* Its addresses were hidden from the recorder. */
			mapping.end = UINT64_MAX;
		machine->kernel = mapping;
		machine->modules.version = ++machine->last_version;
	}
	return true;
}

static bool apply_ksymbol(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_ksymbol_record ksymbol;
	if (!ep_parse_ksymbol(record, &ksymbol))
		return false;
	struct ep_dso *dso = ksymbol.removed ? NULL : ep_dsos_for_ksymbol(machine->dsos, &ksymbol);
	map(machine, &machine->modules,
	    (struct ep_mapping){ ksymbol.address,
				 ep_add_saturating(ksymbol.address, ksymbol.length), 0, dso });
	return true;
}

bool ep_machine_apply(struct ep_machine *machine, const struct ep_record *record)
{
	switch (record->type) {
	case PERF_RECORD_COMM:
		return apply_comm(machine, record);
	case PERF_RECORD_FORK:
		return apply_fork(machine, record);
	case PERF_RECORD_EXIT:
		return apply_exit(machine, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(machine, record);
	case PERF_RECORD_KSYMBOL:
		return apply_ksymbol(machine, record);
	default:
		return true;
	}
}

const struct ep_mapping *ep_machine_find_kernel(const struct ep_machine *machine, uint64_t address)
{
	const struct ep_mapping *module = ep_space_find(&machine->modules, address);
	if (module && module->dso)
		return module;
	return address >= machine->kernel.start && address < machine->kernel.end ? &machine->kernel
										 : NULL;
}

void ep_machine_free(struct ep_machine *machine)
{
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&machine->threads, &position, &entry);) {
		struct ep_thread *thread = (struct ep_thread *)(uintptr_t)entry.value;
		if (!--thread->process->threads) {
			ep_space_free(&thread->process->space);
			free(thread->process);
		}
		free(thread->comm);
		free(thread);
	}
	position = 0;
	for (struct ep_map_slot entry; ep_map_next(&machine->coming_comms, &position, &entry);)
		free((char *)(uintptr_t)entry.value);
	ep_map_free(&machine->coming_comms);
	ep_map_free(&machine->threads);
	ep_map_free(&machine->processes);
	ep_space_free(&machine->modules);
}
