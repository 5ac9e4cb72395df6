#include "lib/resolve/machine.h"

#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/symbol/kernel/kallsyms.h"

/* Each child gets a copy. The kernel's names have 15 bytes, and Android's are package names. */
#define MAX_COMM_LENGTH 255
/* For how long after its EXIT record a process may be sampled with a user stack. */
#define EXIT_GRACE_NS (50 * EP_NS_PER_MS)

static struct ep_process *new_process(struct ep_machine *machine, uint32_t pid)
{
	struct ep_process *process = ep_new(struct ep_process);
	process->pid = pid;
	ep_map_set_pointer(&machine->processes, pid, process);
	return process;
}

static void unmap_all(struct ep_process *process)
{
	process->program_start = process->program_end = 0;
	ep_space_free(&process->space);
	ep_space_free(&process->data);
}

static void forget_program(struct ep_machine *machine, uint32_t pid)
{
	if (machine->dsos)
		ep_dsos_forget_process(machine->dsos, pid);
}

static void remove_thread(struct ep_machine *machine, uint32_t tid)
{
	struct ep_thread *thread = ep_map_get_pointer(&machine->threads, tid);
	if (!thread)
		return;
	struct ep_process *process = thread->process;
	process->live_threads -= !thread->exit_number;
	if (!--process->threads) {
		if (ep_map_get_pointer(&machine->processes, process->pid) == process) {
			ep_map_remove(&machine->processes, process->pid);
			forget_program(machine, process->pid);
		}
		unmap_all(process);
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
	process->live_threads++;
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

/* A thread that calls exec takes its dead leader's tid, and no record tells that its own is gone.
 */
static void leave_only(struct ep_machine *machine, struct ep_thread *leader)
{
	leader->process->live_threads += leader->exit_number != 0;
	leader->exit_number = 0;
	if (leader->process->live_threads == 1)
		return;
	ep_u32_vec others = { 0 };
	ep_map_for(const struct ep_thread, thread, &machine->threads)
		if (thread != leader && thread->process == leader->process && !thread->exit_number)
			ep_vec_push(&others, thread->tid);
	ep_vec_for(tid, &others)
		remove_thread(machine, *tid);
	ep_vec_free(&others);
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
		leave_only(machine, thread);
		unmap_all(thread->process);
		forget_program(machine, comm.pid);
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
		forget_program(machine, task.pid);
		const struct ep_process *from =
			ep_map_get_pointer(&machine->processes, task.parent_pid);
		if (from) {
			process->program_start = from->program_start;
			process->program_end = from->program_end;
			process->space = ep_space_copy(&from->space);
			process->data = ep_space_copy(&from->data);
		}
	}
	struct ep_thread *thread = add_thread(machine, process, task.tid);
	if (comm)
		rename_thread(thread, comm);
	return true;
}

void ep_machine_unmap_ended(struct ep_machine *machine, uint64_t now)
{
	for (; machine->unmapped_exits < machine->exits; machine->unmapped_exits++) {
		uint64_t number = machine->unmapped_exits + 1;
		const struct ep_thread *thread = ep_map_get_pointer(
			&machine->threads, machine->exited[number % EP_REMEMBERED_EXITS]);
		if (!thread || thread->exit_number != number || thread->process->live_threads)
			continue;
		if (thread->exit_time + EXIT_GRACE_NS > now)
			return;
		unmap_all(thread->process);
		if (ep_map_get_pointer(&machine->processes, thread->process->pid) ==
		    thread->process)
			forget_program(machine, thread->process->pid);
	}
}

static bool apply_exit(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task))
		return false;
	struct ep_thread *thread = ep_map_get_pointer(&machine->threads, task.tid);
	if (!thread)
		return true;
	thread->process->live_threads -= !thread->exit_number;
	thread->exit_time = task.time;
	thread->exit_number = ++machine->exits;
	uint32_t *slot = &machine->exited[machine->exits % EP_REMEMBERED_EXITS];
	const struct ep_thread *oldest = ep_map_get_pointer(&machine->threads, *slot);
	if (oldest && oldest->exit_number &&
	    oldest->exit_number + EP_REMEMBERED_EXITS == machine->exits)
		remove_thread(machine, *slot);
	*slot = task.tid;
	if (machine->unmaps_ended)
		ep_machine_unmap_ended(machine, thread->exit_time);
	return true;
}

static struct ep_origin *origin_of(const struct ep_machine *machine, const struct ep_record *record)
{
	return machine->keeps_records ? ep_origin_new(record) : NULL;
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
	if (!machine->dsos)
		return NULL;
	const struct ep_evsel *evsel = ep_record_evsel(machine->evlist, record);
	if (evsel && evsel->attr.use_clockid && evsel->attr.clockid == CLOCK_MONOTONIC)
		mmap->monotonic_ns = ep_record_time(machine->evlist, record);
	return ep_dsos_for_mapping(machine->dsos, mmap);
}

bool ep_machine_confirm(struct ep_machine *machine, const struct ep_mmap_record *mmap)
{
	struct ep_space *space = &ep_machine_thread(machine, mmap->pid, mmap->tid)->process->space;
	const struct ep_mapping *known = ep_space_find(space, mmap->start);
	if (known && known->dso &&
	    ep_dso_is_mapped_by(known->dso, mmap, known->offset + (mmap->start - known->start)))
		return true;
	map(machine, space, (struct ep_mapping){ mmap->start, mmap->start + mmap->length });
	return false;
}

/* An executable is never unloaded. Anonymous memory in its place is a copy of its code, as when
 * that is moved to huge pages, so the executable's mapping stays. */
static void map_code(struct ep_machine *machine, struct ep_process *process,
		     struct ep_mapping mapping)
{
	enum ep_object_kind kind = mapping.dso ? ep_dso_info(mapping.dso)->kind : EP_OBJECT_UNKNOWN;
	if (!process->space.root && kind == EP_OBJECT_FILE) {
		process->program_start = mapping.start;
		process->program_end = mapping.end;
	}
	if (kind != EP_OBJECT_JIT || mapping.start >= process->program_end ||
	    mapping.end <= process->program_start) {
		map(machine, &process->space, mapping);
		return;
	}
	struct ep_mapping below = mapping, above = mapping;
	below.end = process->program_start;
	above.start = process->program_end;
	above.origin = mapping.origin ? ep_origin_new(&mapping.origin->record) : NULL;
	if (below.start < below.end)
		map(machine, &process->space, below);
	else
		free(below.origin);
	if (above.start < above.end)
		map(machine, &process->space, above);
	else
		free(above.origin);
}

static bool apply_mmap(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_mmap_record mmap;
	if (!ep_parse_mmap(record, &mmap))
		return false;
	bool is_code = ep_mapping_holds_code(record, &mmap);
	if (!is_code && (mmap.executable || mmap.kernel || !machine->keeps_records))
		return true;
	struct ep_mapping mapping = { mmap.start, ep_add_saturating(mmap.start, mmap.length),
				      mmap.offset,
				      is_code ? ep_machine_mapped_dso(machine, record, &mmap)
					      : NULL,
				      origin_of(machine, record) };
	if (!mmap.kernel) {
		struct ep_process *process =
			ep_machine_thread(machine, mmap.pid, mmap.tid)->process;
		if (is_code)
			map_code(machine, process, mapping);
		else
			map(machine, &process->data, mapping);
	} else if (mapping.dso ? ep_dso_info(mapping.dso)->kind != EP_OBJECT_KERNEL
			       : !ep_starts_with(mmap.path, EP_KERNEL_NAME)) {
		map(machine, &machine->modules, mapping);
	} else {
		free(machine->kernel.origin);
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
	struct ep_mapping mapping = { ksymbol.address,
				      ep_add_saturating(ksymbol.address, ksymbol.length) };
	if (!ksymbol.removed) {
		mapping.dso = machine->dsos ? ep_dsos_for_ksymbol(machine->dsos, &ksymbol) : NULL;
		mapping.origin = origin_of(machine, record);
	}
	map(machine, &machine->modules, mapping);
	return true;
}

static void apply_cgroup(struct ep_machine *machine, const struct ep_record *record)
{
	struct ep_cgroup_record cgroup;
	if (!machine->keeps_records || !ep_parse_cgroup(record, &cgroup))
		return;
	free(ep_map_get_pointer(&machine->cgroups, cgroup.id));
	ep_map_set_pointer(&machine->cgroups, cgroup.id, ep_origin_new(record));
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
	case PERF_RECORD_CGROUP:
		apply_cgroup(machine, record);
		return true;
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

/* A process's mapping is described as what is left of it, and as that process's own. */
static void describe_mapping(const struct ep_mapping *mapping, uint32_t pid,
			     const struct ep_record_builder *builder)
{
	struct ep_ksymbol_record ksymbol;
	struct ep_mmap_record mmap;
	if (!mapping->origin)
		return;
	const struct ep_record *record = &mapping->origin->record;
	if (record->type == PERF_RECORD_KSYMBOL) {
		if (ep_parse_ksymbol(record, &ksymbol))
			ep_build_ksymbol(builder, &ksymbol);
	} else if (ep_parse_mmap(record, &mmap)) {
		if (!mmap.kernel) {
			mmap.pid = mmap.tid = pid;
			mmap.start = mapping->start;
			mmap.length = mapping->end - mapping->start;
			mmap.offset = mapping->offset;
		}
		ep_build_mmap2(builder, &mmap);
	}
}

void ep_machine_describe(const struct ep_machine *machine, ep_buffer *records)
{
	const struct ep_record_builder *builder =
		&(struct ep_record_builder){ records, &machine->evlist->evsels.items[0]->attr };
	describe_mapping(&machine->kernel, 0, builder);
	ep_space_for(mapping, &machine->modules)
		describe_mapping(mapping, 0, builder);
	struct ep_cgroup_record cgroup;
	ep_map_for(const struct ep_origin, origin, &machine->cgroups)
		if (ep_parse_cgroup(&origin->record, &cgroup))
			ep_build_cgroup(builder, &cgroup);

	EP_CLEANUP(ep_map_free) struct ep_map described = { 0 }; /* By pid. */
	ep_map_for(const struct ep_thread, thread, &machine->threads) {
		uint32_t pid = thread->process->pid;
		if (thread->exit_number)
			continue;
		if (thread->tid != pid)
			ep_build_task(builder, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
				      &(struct ep_task_record){ pid, pid, thread->tid, pid });
		if (thread->named)
			ep_build_comm(builder,
				      &(struct ep_comm_record){ pid, thread->tid, thread->comm });
		if ((*ep_map_at(&described, pid))++)
			continue;
		ep_space_for(mapping, &thread->process->data)
			describe_mapping(mapping, pid, builder);
		ep_space_for(mapping, &thread->process->space)
			describe_mapping(mapping, pid, builder);
	}
}

void ep_machine_free(struct ep_machine *machine)
{
	ep_map_for(struct ep_thread, thread, &machine->threads) {
		if (!--thread->process->threads) {
			unmap_all(thread->process);
			free(thread->process);
		}
		free(thread->comm);
		free(thread);
	}
	ep_map_for(char, comm, &machine->coming_comms)
		free(comm);
	ep_map_for(struct ep_origin, cgroup, &machine->cgroups)
		free(cgroup);
	free(machine->kernel.origin);
	ep_map_free(&machine->cgroups);
	ep_map_free(&machine->coming_comms);
	ep_map_free(&machine->threads);
	ep_map_free(&machine->processes);
	ep_space_free(&machine->modules);
}
