#include "record/store/ledger.h"

#include "lib/event/counts.h"

struct thread {
	uint32_t tid;
	char name[EP_COMM_SIZE];
};

struct process {
	EP_VEC(struct thread) threads;
	EP_VEC(struct ep_mmap_record) mappings; /* Oldest first. They own their paths. */
};

struct ep_ledger {
	struct ep_map processes;		   /* By pid. */
	EP_VEC(struct ep_ksymbol_record) ksymbols; /* They own their names, */
	EP_VEC(struct ep_cgroup_record) cgroups;   /* and these their paths. */
};

struct ep_ledger *ep_ledger_new(void)
{
	return ep_new(struct ep_ledger);
}

static void free_process(struct process *process)
{
	if (!process)
		return;
	ep_vec_for(mapping, &process->mappings)
		free((char *)mapping->path);
	ep_vec_free(&process->mappings);
	ep_vec_free(&process->threads);
	free(process);
}

void ep_ledger_free(struct ep_ledger *ledger)
{
	if (!ledger)
		return;
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&ledger->processes, &position, &entry);)
		free_process((struct process *)(uintptr_t)entry.value);
	ep_map_free(&ledger->processes);
	ep_vec_for(ksymbol, &ledger->ksymbols)
		free((char *)ksymbol->name);
	ep_vec_free(&ledger->ksymbols);
	ep_vec_for(cgroup, &ledger->cgroups)
		free((char *)cgroup->path);
	ep_vec_free(&ledger->cgroups);
	free(ledger);
}

static void forget_process(struct ep_ledger *ledger, uint32_t pid)
{
	free_process(ep_map_get_pointer(&ledger->processes, pid));
	ep_map_remove(&ledger->processes, pid);
}

static struct process *process_for(struct ep_ledger *ledger, uint32_t pid)
{
	uint64_t *slot = ep_map_at(&ledger->processes, pid);
	if (!*slot)
		*slot = (uintptr_t)ep_new(struct process);
	return (struct process *)(uintptr_t)*slot;
}

/* process may be NULL. */
static struct thread *find_thread(const struct process *process, uint32_t tid)
{
	for (size_t i = process ? process->threads.count : 0; i--;)
		if (process->threads.items[i].tid == tid)
			return &process->threads.items[i];
	return NULL;
}

static void set_thread(struct process *process, struct thread thread)
{
	struct thread *known = find_thread(process, thread.tid);
	if (known)
		*known = thread;
	else
		ep_vec_push(&process->threads, thread);
}

/* Those that it only overlaps are kept: replayed in order, they are cut as they were before. */
static void add_mapping(struct process *process, struct ep_mmap_record mapping)
{
	size_t kept = 0;
	ep_vec_for(old, &process->mappings) {
		if (old->start >= mapping.start &&
		    old->start + old->length <= mapping.start + mapping.length)
			free((char *)old->path);
		else
			process->mappings.items[kept++] = *old;
	}
	process->mappings.count = kept;
	mapping.path = ep_strdup(mapping.path);
	ep_vec_push(&process->mappings, mapping);
}

static void add_fork(struct ep_ledger *ledger, const struct ep_task_record *task, bool copies_maps)
{
	bool new_process = task->pid != task->parent_pid;
	if (new_process)
		forget_process(ledger, task->pid);
	const struct process *parent = ep_map_get_pointer(&ledger->processes, task->parent_pid);
	const struct thread *creator = find_thread(parent, task->parent_tid);
	struct thread thread = creator ? *creator : (struct thread){ 0 };
	thread.tid = task->tid;
	struct process *process = process_for(ledger, task->pid);
	set_thread(process, thread);
	if (!new_process || !copies_maps || !parent)
		return;
	ep_vec_for(mapping, &parent->mappings) {
		struct ep_mmap_record *copy = ep_vec_push(&process->mappings, *mapping);
		copy->pid = copy->tid = task->pid;
		copy->path = ep_strdup(mapping->path);
	}
}

static void add_exit(struct ep_ledger *ledger, const struct ep_task_record *task)
{
	struct process *process = ep_map_get_pointer(&ledger->processes, task->pid);
	struct thread *thread = find_thread(process, task->tid);
	if (!thread)
		return;
	*thread = process->threads.items[--process->threads.count];
	if (!process->threads.count)
		forget_process(ledger, task->pid);
}

static void add_comm(struct ep_ledger *ledger, const struct ep_comm_record *comm)
{
	if (comm->exec)
		forget_process(ledger, comm->pid);
	struct thread thread = { comm->tid };
	memcpy(thread.name, comm->name, strnlen(comm->name, sizeof(thread.name) - 1));
	set_thread(process_for(ledger, comm->pid), thread);
}

static void add_ksymbol(struct ep_ledger *ledger, struct ep_ksymbol_record ksymbol)
{
	ep_vec_for(known, &ledger->ksymbols) {
		if (known->address == ksymbol.address) {
			free((char *)known->name);
			*known = ledger->ksymbols.items[--ledger->ksymbols.count];
			break;
		}
	}
	if (!ksymbol.removed)
		ep_vec_push(&ledger->ksymbols, ksymbol)->name = ep_strdup(ksymbol.name);
}

void ep_ledger_add(struct ep_ledger *ledger, const struct ep_record *record)
{
	struct ep_mmap_record mapping;
	struct ep_task_record task;
	struct ep_comm_record comm;
	struct ep_ksymbol_record ksymbol;
	struct ep_cgroup_record cgroup;
	uint32_t type = record->type;
	if ((type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) &&
	    ep_parse_mmap(record, &mapping))
		add_mapping(process_for(ledger, mapping.pid), mapping);
	else if (type == PERF_RECORD_FORK && ep_parse_task(record, &task))
		add_fork(ledger, &task, !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
	else if (type == PERF_RECORD_EXIT && ep_parse_task(record, &task))
		add_exit(ledger, &task);
	else if (type == PERF_RECORD_COMM && ep_parse_comm(record, &comm))
		add_comm(ledger, &comm);
	else if (type == PERF_RECORD_KSYMBOL && ep_parse_ksymbol(record, &ksymbol))
		add_ksymbol(ledger, ksymbol);
	else if (type == PERF_RECORD_CGROUP && ep_parse_cgroup(record, &cgroup))
		ep_vec_push(&ledger->cgroups, { cgroup.id, ep_strdup(cgroup.path) });
}

static void replay_process(uint32_t pid, const struct process *process,
			   const struct ep_record_builder *builder)
{
	ep_vec_for(thread, &process->threads) {
		if (thread->tid != pid)
			ep_build_task(builder, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
				      &(struct ep_task_record){ pid, pid, thread->tid, pid });
		if (thread->name[0])
			ep_build_comm(builder,
				      &(struct ep_comm_record){ pid, thread->tid, thread->name });
	}
	ep_vec_for(mapping, &process->mappings)
		ep_build_mmap2(builder, mapping);
}

void ep_ledger_replay(const struct ep_ledger *ledger, const struct ep_record_builder *builder)
{
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&ledger->processes, &position, &entry);)
		replay_process((uint32_t)entry.key, (struct process *)(uintptr_t)entry.value,
			       builder);
	ep_vec_for(ksymbol, &ledger->ksymbols)
		ep_build_ksymbol(builder, ksymbol);
	ep_vec_for(cgroup, &ledger->cgroups)
		ep_build_cgroup(builder, cgroup);
}
